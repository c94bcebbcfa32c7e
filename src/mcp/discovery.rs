//! Finds a server's authorization server, and registers errand there, as MCP's specification gives it.

use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata, OAuthClientConfig};
use url::{Host, Url};

use crate::{
    domain::{ClientCredentials, Fault, Name, OAuthClient, Service, TokenDialect, is_local, text},
    oauth::AuthorizationServer,
    protocol::AuthorizationOrder,
};

#[derive(Debug, thiserror::Error)]
enum DiscoveryError {
    #[error("{0}. Check its address, and try again")]
    Library(#[from] AuthError),
    #[error("it does not say where to sign in. If it takes a token, add it again with --header")]
    NotOffered,
    #[error(
        "it does not let errand register itself ({0}). Register an OAuth client there with the redirect address {redirect}, and give its --client-id",
        redirect = AuthorizationOrder::REDIRECT
    )]
    NotRegistered(String),
    #[error("{0} is not an https address, so tokens are not sent to it")]
    Insecure(String),
}

/// With no `client`, it registers one for `redirect`. `scopes` add to those that the server asks for.
pub async fn discover(
    name: &Name,
    server: &Url,
    client: Option<ClientCredentials>,
    scopes: Vec<String>,
    redirect: &Url,
) -> Result<AuthorizationServer, Fault> {
    resolve(server, client, scopes, redirect).await.map_err(|error| {
        let why = text::shorten(&text::one_line(&error.to_string()), 700);
        Service::Mcp(name.clone()).fault(format!("Cannot sign in to {name}: {why}."))
    })
}

async fn resolve(
    server: &Url,
    client: Option<ClientCredentials>,
    more_scopes: Vec<String>,
    redirect: &Url,
) -> Result<AuthorizationServer, DiscoveryError> {
    secure(server.as_str())?;
    // A company's server and its single sign-on are often at private addresses. Loopback stays out of a remote server's reach.
    let mut manager = AuthorizationManager::new_allowing_private_addresses(server.as_str()).await?;
    let found = manager.resolve_metadata().await?;
    let metadata = found.metadata;
    let (authorization_url, token_url) = (secure(&metadata.authorization_endpoint)?, secure(&metadata.token_endpoint)?);
    manager.set_metadata(metadata.clone());
    let mut scopes = manager.select_initial_scopes(&[]).await;
    scopes.extend(more_scopes);
    scopes.sort();
    scopes.dedup();
    let is_users_own = client.is_some();
    let credentials = match client {
        Some(client) => {
            manager.configure_client(OAuthClientConfig::new(&client.id, redirect.as_str()))?;
            client
        }
        None => {
            let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
            let registered =
                manager.register_client("errand", redirect.as_str(), &scopes).await.map_err(|error| match error {
                    // The oldest protocol has fixed paths in place of discovery, and they are not there either.
                    _ if !found.source.is_discovered() => DiscoveryError::NotOffered,
                    AuthError::RegistrationFailed(why) => DiscoveryError::NotRegistered(text::shorten(&why, 200)),
                    error => error.into(),
                })?;
            ClientCredentials { id: registered.client_id, secret: registered.client_secret.map(Into::into) }
        }
    };
    // rmcp gives the server's own name for itself only within a link. Making one also checks that PKCE is supported.
    let link = secure(&manager.get_authorization_url(&[]).await?)?;
    let resource = link.query_pairs().find(|(name, _)| name == "resource").map(|(_, resource)| resource.into_owned());
    let dialect = dialect_of(&metadata);
    let announced = metadata.additional_fields.get("authorization_response_iss_parameter_supported");
    Ok(AuthorizationServer {
        client: OAuthClient { credentials, is_users_own, token_url, dialect, resource, scopes },
        authorization_url,
        always_names_issuer: announced.is_some_and(|value| *value == true),
        issuer: metadata.issuer,
    })
}

fn secure(address: &str) -> Result<Url, DiscoveryError> {
    let is_secure = |url: &Url| url.scheme() == "https" || url.scheme() == "http" && is_private(url);
    // A path or a query may hold a key.
    let origin = || address.split_inclusive('/').take(3).flat_map(|part| part.split('?').next()).collect();
    address.parse().ok().filter(is_secure).ok_or_else(|| DiscoveryError::Insecure(origin()))
}

/// 100.64.0.0/10 is where private overlay networks have their addresses.
fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_private() || matches!(ip.octets(), [100, 64..128, ..]),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        _ => is_local(url),
    }
}

fn dialect_of(metadata: &AuthorizationMetadata) -> TokenDialect {
    let methods =
        metadata.additional_fields.get("token_endpoint_auth_methods_supported").and_then(|all| all.as_array());
    let takes = |method: &str| methods.is_some_and(|methods| methods.iter().any(|each| each == method));
    if takes("client_secret_post") && !takes("client_secret_basic") {
        TokenDialect::SecretInBody
    } else {
        TokenDialect::Standard
    }
}

#[cfg(test)]
#[test]
fn tokens_cross_the_internet_only_by_https() {
    let allowed =
        ["https://a.example/t", "http://localhost:1/t", "http://10.0.0.2/t", "http://[::1]/t", "http://nas/t"];
    assert!(allowed.iter().all(|address| secure(address).is_ok()));
    let refused = ["http://a.example/t", "http://203.0.113.9/t", "http://[2001:db8::1]/t", "file:///t"];
    assert!(refused.iter().all(|address| secure(address).is_err()));
}

//! The site guard: which documents a run may open.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::domain::{Abilities, Fault, FaultKind, Grant, Grants, Host, text::shorten};

/// Compared without case, extension, dashes or underscores.
#[rustfmt::skip]
const SENSITIVE: &[&str] = &[
    "login", "logon", "signin", "wplogin", "settings", "admin", "administrator", "wpadmin", "account", "accounts",
    "myaccount", "accountsettings", "payment", "payments", "paymentmethods", "billing", "oauth", "oauth2",
    "2fa", "mfa", "twofactor", "twofactorauth", "twofactorauthentication",
];

/// Allows a document, or says what would have to be granted.
pub fn admit(grants: &Grants, address: &str) -> Result<(), Fault> {
    let url = admit_host(grants, address)?;
    let Some(route) = sensitive_route(&url) else { return Ok(()) };
    let wanted = segments(&Grants::route(&url));
    let reaches = |granted: Vec<String>| wanted.starts_with(&granted) && granted.iter().any(|part| is_sensitive(part));
    if grants.paths.iter().map(|path| segments(path)).any(reaches) {
        return Ok(());
    }
    let why = format!("Blocked {}: it is a sensitive page.", without_query(address));
    Err(Fault::needs(Grant::Path(route), &why))
}

/// The scheme and host part of [`admit`].
pub fn admit_host(grants: &Grants, address: &str) -> Result<Url, Fault> {
    let web = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some((host, url)) = web.and_then(|url| Some((Host::of(&url)?, url))) else {
        let address = shorten(address, 80);
        return Err(FaultKind::Blocked.because(format!("Blocked {address}: a script can open only http and https.")));
    };
    if grants.covers_host(&url) {
        return Ok(url);
    }
    let why = format!("Blocked {}: {host} is not a granted host.", without_query(address));
    Err(Fault::needs(Grant::Host(host), &why))
}

/// What a script lacks, of the grants that its source shows it to need. `page` is the task's address.
pub fn missing_grants(abilities: &Abilities, page: Option<&Url>, granted: &Grants) -> Vec<Grant> {
    let mut grants = page.map_or_else(|| granted.clone(), |page| granted.with_address(page));
    let (mut missing, mut current) = (Vec::new(), page.cloned());
    for address in &abilities.uses.addresses {
        let Ok(url) = Url::options().base_url(current.as_ref()).parse(address) else {
            let route = Url::parse(&format!("http://localhost{address}")).ok().as_ref().and_then(sensitive_route);
            missing.extend(
                route.map(Grant::Path).filter(|grant| !missing.contains(grant)).into_iter().collect::<Vec<_>>(),
            );
            continue;
        };
        // The host, and then the path.
        for _ in 0..2 {
            let grant = admit(&grants, url.as_str()).err().and_then(|fault| fault.grant);
            grants = grants.with(grant.as_slice());
            missing.extend(grant);
        }
        current = Some(url);
    }
    let secrets = abilities.secrets.iter().filter_map(|name| name.parse().ok());
    missing.extend(secrets.filter(|name| !grants.secrets.contains(name)).map(Grant::Secret));
    missing
}

/// The path up to its first sensitive segment, if it has one.
pub fn sensitive_route(url: &Url) -> Option<String> {
    let parts = segments(&Grants::route(url));
    let first = parts.iter().position(|part| is_sensitive(part))?;
    Some(format!("/{}", parts[..=first].join("/")))
}

/// Whether an address is that of a sign-in page.
pub fn is_sign_in(address: &str) -> bool {
    let signs_in = |part: &String| matches!(stem(part).as_str(), "login" | "logon" | "signin" | "wplogin" | "oauth");
    Url::parse(address).is_ok_and(|url| segments(&Grants::route(&url)).iter().any(signs_in))
}

/// A query can hold tokens, so it stays out of messages and logs.
pub fn without_query(address: &str) -> String {
    shorten(address.split('?').next().unwrap_or_default(), 200)
}

/// A path as the most lenient server would read it.
fn segments(path: &str) -> Vec<String> {
    let mut path = path.to_owned();
    for _ in 0..3 {
        path = percent_decode_str(&path).decode_utf8_lossy().into_owned();
    }
    let mut parts = Vec::new();
    for part in path.to_lowercase().split(['/', '\\']) {
        match part.split(';').next().unwrap_or_default().trim() {
            "" | "." => {}
            // Servers disagree on an encoded "..", so it may hide nothing and match no grant.
            ".." => parts.insert(0, "..".to_owned()),
            part => parts.push(part.to_owned()),
        }
    }
    parts
}

fn stem(segment: &str) -> String {
    segment.split('.').next().unwrap_or_default().replace(['-', '_'], "")
}

fn is_sensitive(segment: &str) -> bool {
    SENSITIVE.contains(&stem(segment).as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants(start: &str) -> Grants {
        Grants::default().with_address(&Url::parse(start).unwrap())
    }

    #[test]
    fn sensitive_pages_are_found_however_they_are_spelled() {
        let grants = grants("https://a.test/");
        for path in ["/Login.php", "/x/%61dmin/", "/%2561dmin", "/a%2Fsettings", "/sign-in;v=1", "/#/billing", "/2FA"] {
            let fault = admit(&grants, &format!("https://a.test{path}")).unwrap_err();
            let mut more = grants.clone();
            more.add(fault.grant.unwrap());
            assert_eq!(admit(&more, &format!("https://a.test{path}")), Ok(()), "{path}");
        }
        for path in ["/blog/accounting", "/administrators", "/?next=/login", "/docs#settings"] {
            assert_eq!(admit(&grants, &format!("https://a.test{path}")), Ok(()), "{path}");
        }
    }

    #[test]
    fn a_granted_path_covers_only_what_is_below_it() {
        let grants = grants("https://a.test/account/orders");
        assert!(admit(&grants, "https://a.test/account/orders/7").is_ok());
        assert!(admit(&grants, "https://a.test/account/close").is_err());
        assert!(admit(&grants, "https://a.test/account/orders/..%2Fclose").is_err());
    }

    #[test]
    fn only_the_web_can_be_opened() {
        for address in ["file:///etc/passwd", "data:text/html,x", "javascript:1", "view-source:https://a.test/"] {
            assert_eq!(admit(&grants("https://a.test"), address).unwrap_err().grant, None);
        }
    }
}

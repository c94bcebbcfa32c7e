//! One run's requests: the guard on every redirect, its cookies, its headers and its password.

use std::{
    collections::{BTreeMap, BTreeSet},
    error::Error,
    io::ErrorKind,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use reqwest::{
    Client, StatusCode,
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use sha2::{Digest, Sha256};
use url::Url;

use super::{HttpClients, cookies::CookieJar};
use crate::{
    domain::{Cookie, Fault, FaultKind, KnownAnswer, WaitOutcome},
    page::{NetworkError, Response, Setup},
    policy::security::guard::{self, without_query},
};

const MOST_REDIRECTS: usize = 20;
/// After decompression. The browser takes anything larger.
const LARGEST_BODY_MB: u64 = 16;
/// What a browser asks for, so that a site that offers several forms gives both the same.
const ACCEPT: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";
/// Browsers refuse the ports of mail, chat and other services, which could take a request for commands.
const UNSAFE_HIGH_PORTS: &[u16] = &[
    1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
];
const WEB_LOW_PORTS: &[u16] = &[80, 81, 443];

pub struct HttpVisit {
    client: Client,
    setup: Setup,
    jar: CookieJar,
    /// The addresses that were asked for, and those that were blocked, without their queries.
    pub visited: BTreeSet<String>,
    pub blocked: BTreeSet<String>,
    /// That of the latest request.
    pub network_error: Option<NetworkError>,
}

#[derive(Clone)]
pub struct Answer {
    pub response: Response,
    /// With its fragment.
    pub url: Url,
    pub body: Arc<[u8]>,
    pub known: KnownAnswer,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.response.headers.get(name).map_or("", String::as_str)
    }
}

impl HttpVisit {
    pub async fn open(clients: &HttpClients, setup: Setup, cookies: Vec<Cookie>) -> Result<Self, Fault> {
        let (visited, blocked, network_error) = Default::default();
        let client = clients.client_for(&setup).await?;
        Ok(Self { client, setup, jar: CookieJar(cookies), visited, blocked, network_error })
    }

    pub fn cookies(&self) -> &[Cookie] {
        &self.jar.0
    }

    /// With `known`, the answer may be 304 and have no body.
    pub async fn get(&mut self, address: &str, known: Option<&KnownAnswer>, timeout_ms: u64) -> Result<Answer, Fault> {
        let url = Url::parse(address).map_err(|_| crate::page::not_an_address(address))?;
        self.network_error = None;
        let answer = tokio::time::timeout(Duration::from_millis(timeout_ms), self.follow(url, address, known)).await;
        answer.unwrap_or_else(|_| {
            self.network_error = Some(NetworkError::NoAnswer);
            let why = format!("Timeout {timeout_ms}ms exceeded: waiting for the site to answer.");
            Err(Fault { wait: Some(WaitOutcome::TimedOut), ..FaultKind::Wait.because(why) })
        })
    }

    async fn follow(&mut self, mut url: Url, address: &str, known: Option<&KnownAnswer>) -> Result<Answer, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            self.admit(&url)?;
            let mut response = self.send(&url, known, false).await?;
            if response.status() == StatusCode::UNAUTHORIZED && self.login_for(&url).is_some() {
                let challenge = text_of(response.headers(), &header::WWW_AUTHENTICATE).to_lowercase();
                if !challenge.starts_with("basic") {
                    return Err(Fault::needs_browser(
                        "the site asks for another kind of HTTP authentication than Basic",
                    ));
                }
                response = self.send(&url, known, true).await?;
            }
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let location = text_of(response.headers(), &header::LOCATION);
            if !is_redirect || location.is_empty() {
                return self.receive(response, url, address).await;
            }
            let mut next = url.join(&location).map_err(|_| self.unreachable(&url, "a redirect to no address"))?;
            if next.fragment().is_none() {
                next.set_fragment(url.fragment());
            }
            url = next;
        }
        Err(self.unreachable(&url, "too many redirects"))
    }

    fn admit(&mut self, url: &Url) -> Result<(), Fault> {
        if let Err(fault) = guard::admit(&self.setup.grants, url.as_str()) {
            self.blocked.insert(without_query(url.as_str()));
            return Err(fault);
        }
        let is_unsafe = |port: &u16| *port < 1024 && !WEB_LOW_PORTS.contains(port) || UNSAFE_HIGH_PORTS.contains(port);
        if let Some(port) = url.port().filter(is_unsafe) {
            return Err(Fault::needs_browser(format!("port {port} may belong to another service than the web")));
        }
        self.visited.insert(without_query(url.as_str()));
        Ok(())
    }

    /// The password goes only to its own site, and only once that has asked for it.
    fn login_for(&self, url: &Url) -> Option<(&str, &str)> {
        let (user, secret) = self.setup.credentials.site.as_ref().filter(|(_, secret)| secret.site.covers(url))?;
        Some((user, secret.value.expose()))
    }

    async fn send(
        &mut self,
        url: &Url,
        known: Option<&KnownAnswer>,
        signs_in: bool,
    ) -> Result<reqwest::Response, Fault> {
        let (options, cookies) = (&self.setup.options, self.jar.header_for(url, Timestamp::now()));
        let known = known.filter(|known| Some(known.url.as_str()) == url.as_str().split('#').next());
        let usual = [
            ("accept", Some(ACCEPT)),
            ("accept-language", options.locale.as_deref()),
            ("cookie", Some(cookies.as_str()).filter(|cookies| !cookies.is_empty())),
            ("if-none-match", known.and_then(|known| known.etag.as_deref())),
            ("if-modified-since", known.and_then(|known| known.last_modified.as_deref())),
        ];
        let own = options.headers.iter().map(|(name, value)| (name.as_str(), Some(value.as_str())));
        let mut headers = HeaderMap::new();
        for (name, value) in usual.into_iter().chain(own) {
            if let (Ok(name), Some(Ok(value))) = (HeaderName::try_from(name), value.map(HeaderValue::try_from)) {
                headers.insert(name, value);
            }
        }
        let mut request = self.client.get(url.clone()).headers(headers);
        if let Some((user, password)) = self.login_for(url).filter(|_| signs_in) {
            request = request.basic_auth(user, Some(password));
        }
        let response = request.send().await.map_err(|error| self.failed(url, &error))?;
        for cookie in response.headers().get_all(header::SET_COOKIE) {
            self.jar.store(&String::from_utf8_lossy(cookie.as_bytes()), url, Timestamp::now());
        }
        Ok(response)
    }

    async fn receive(&mut self, mut response: reqwest::Response, url: Url, address: &str) -> Result<Answer, Fault> {
        let all = response.headers();
        let names = all.keys().filter(|name| *name != header::SET_COOKIE);
        let headers: BTreeMap<String, String> = names.map(|name| (name.to_string(), text_of(all, name))).collect();
        // The client takes this header away when it decompresses.
        if let Some(coding) = headers.get("content-encoding").filter(|coding| *coding != "identity") {
            return Err(Fault::needs_browser(format!("the answer is compressed with {coding}")));
        }
        let (most_mb, mut body) = (self.setup.download_mb.unwrap_or(u64::MAX).min(LARGEST_BODY_MB), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(&url, &error))? {
            if (body.len() + chunk.len()) as u64 > most_mb << 20 {
                return Err(Fault::needs_browser(format!("the answer is larger than {most_mb} MB")));
            }
            body.extend_from_slice(&chunk);
        }
        let (status, own_url) = (response.status().as_u16(), url.as_str().split('#').next().unwrap_or_default());
        let heading = format!("{own_url} {status} {:?}\n", headers.get("content-type"));
        let known = KnownAnswer {
            address: address.into(),
            url: own_url.into(),
            etag: headers.get("etag").cloned(),
            // It counts in seconds, so a page that was changed in the second of its answer may change again unseen.
            last_modified: headers
                .get("last-modified")
                .filter(|at| headers.get("date").is_some_and(|now| now != *at))
                .cloned(),
            digest: hex::encode(Sha256::new().chain_update(heading).chain_update(&body).finalize()),
        };
        let response = Response { status, url: own_url.into(), headers, body: Arc::default() };
        Ok(Answer { response, url, body: body.into(), known })
    }

    fn failed(&mut self, url: &Url, error: &reqwest::Error) -> Fault {
        // The outermost error names the whole address, whose query may hold a token.
        let causes: Vec<&dyn Error> = std::iter::successors(error.source(), |cause| (*cause).source()).collect();
        let mut kinds = std::iter::successors(error.source(), |cause| (*cause).source())
            .filter_map(|cause| Some(cause.downcast_ref::<std::io::Error>()?.kind()));
        let fault = self.unreachable(url, &causes.last().map_or_else(|| "no answer".into(), ToString::to_string));
        let is_silent = |kind| {
            use ErrorKind::{HostUnreachable, NetworkDown, NetworkUnreachable, TimedOut};
            matches!(kind, HostUnreachable | NetworkDown | NetworkUnreachable | TimedOut)
        };
        if kinds.any(is_silent) || causes.iter().any(|cause| cause.to_string().starts_with("dns error")) {
            self.network_error = Some(NetworkError::NoAnswer);
        }
        fault
    }

    fn unreachable(&mut self, url: &Url, why: &str) -> Fault {
        self.network_error = Some(NetworkError::Refused);
        let advice = if why.contains("certificate") {
            "Its certificate is not trusted. For a site of your own, use --accept-self-signed."
        } else {
            "The site may be down; check the address, or try again later."
        };
        FaultKind::Navigation.because(format!("Could not open {} ({why}). {advice}", without_query(url.as_str())))
    }
}

fn text_of(headers: &HeaderMap, name: &HeaderName) -> String {
    headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(", ")
}

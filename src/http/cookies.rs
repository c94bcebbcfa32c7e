//! One run's cookies, by RFC 6265 and in the form in which the browser and the vault keep them.

use jiff::Timestamp;
use url::Url;

use crate::domain::{Cookie, is_local};

const MOST_COOKIES: usize = 500;
const LONGEST_COOKIE: usize = 4096;

#[derive(Default)]
pub struct CookieJar(pub Vec<Cookie>);

/// What a run has done to a saved login's cookies.
pub struct CookieChange {
    pub before: Vec<Cookie>,
    pub after: Vec<Cookie>,
}

impl CookieChange {
    /// For a run whose result was wrong, perhaps because the site signed it out. It keeps only the new values of cookies
    /// that the site renews on every visit, as it has since `earlier`, because their old values are spent.
    pub fn only_renewals(self, earlier: &[Cookie]) -> Self {
        let kept = |old: &Cookie| {
            let is_renewed = earlier.iter().any(|first| first.is_same_slot(old) && first.value != old.value);
            self.after.iter().find(|new| is_renewed && new.is_same_slot(old)).unwrap_or(old).clone()
        };
        Self { after: self.before.iter().map(kept).collect(), before: self.before }
    }
}

impl CookieJar {
    /// The value of the Cookie header, which is empty if there are none.
    pub fn header_for(&self, url: &Url, now: Timestamp) -> String {
        let is_secure = url.scheme() == "https" || is_local(url);
        let is_for = |cookie: &&Cookie| {
            let below = url.path().strip_prefix(&cookie.path);
            covers(&cookie.domain, url)
                && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || cookie.path.ends_with('/'))
                && (is_secure || !cookie.secure)
                && !cookie.has_expired(now)
        };
        let mut own: Vec<&Cookie> = self.0.iter().filter(is_for).collect();
        own.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
        own.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value.expose())).collect::<Vec<_>>().join("; ")
    }

    /// Takes a Set-Cookie header. One that a browser would refuse is dropped.
    pub fn store(&mut self, header: &str, url: &Url, now: Timestamp) -> Option<()> {
        let given = cookie::Cookie::parse(header).ok().filter(|_| header.len() <= LONGEST_COOKIE)?;
        let host = url.host_str()?;
        // A leading dot stands for "and its subdomains".
        let domain = match given.domain().map(str::to_lowercase).filter(|_| url.domain().is_some()) {
            Some(domain) if psl::domain_str(&domain).is_some() => format!(".{domain}"),
            Some(suffix) if suffix != host => return None,
            _ => host.into(),
        };
        let is_secure = given.secure() == Some(true);
        (covers(&domain, url) && (!is_secure || url.scheme() == "https" || is_local(url))).then_some(())?;
        let folder = url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty());
        let path = given.path().filter(|path| path.starts_with('/')).or(folder).unwrap_or("/");
        let by_age = given.max_age().map(|age| now.as_second().saturating_add(age.whole_seconds()));
        let expires = by_age.or(given.expires_datetime().map(|time| time.unix_timestamp()));
        self.0.retain(|old| (old.name.as_str(), &old.domain, old.path.as_str()) != (given.name(), &domain, path));
        (expires.is_none_or(|time| time > now.as_second()) && self.0.len() < MOST_COOKIES).then_some(())?;
        self.0.push(Cookie {
            name: given.name().into(),
            value: given.value().to_owned().into(),
            domain,
            path: path.into(),
            expires: expires.map_or(-1.0, |time| time as f64),
            http_only: given.http_only() == Some(true),
            secure: is_secure,
            same_site: given.same_site().map(|rule| rule.to_string()),
        });
        Some(())
    }
}

fn covers(domain: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == domain.trim_start_matches('.') || domain.starts_with('.') && host.ends_with(domain)
}

#[cfg(test)]
#[test]
fn a_cookie_goes_only_where_a_browser_would_send_it() {
    let (mut jar, now) = (CookieJar::default(), Timestamp::constant(1_800_000_000, 0));
    for header in [
        "own=1",
        "shared=2; Domain=shop.co.uk; Path=/",
        "safe=3; Secure; Path=/",
        "suffix=4; Domain=co.uk; Path=/",
        "foreign=5; Domain=other.co.uk; Path=/",
        "gone=6; Path=/",
        "gone=; Path=/; Expires=Thu, 01-Jan-1970 00:00:00 GMT",
    ] {
        jar.store(header, &"https://www.shop.co.uk/cart/view".parse().unwrap(), now);
    }
    for (address, sent) in [
        ("https://www.shop.co.uk/cart/x", "own=1; shared=2; safe=3"),
        ("http://www.shop.co.uk/cartoon", "shared=2"),
        ("https://a.www.shop.co.uk/cart", "shared=2"),
        ("https://other.co.uk/", ""),
        ("https://evilshop.co.uk/", ""),
    ] {
        assert_eq!(jar.header_for(&address.parse().unwrap(), now), sent, "{address}");
    }
}

//! Reads a login from another tool's export. Errors never quote the file, which is all secrets.

use serde::Deserialize;

use crate::domain::{Cookie, Secret, SiteData};

#[derive(Deserialize)]
struct StorageState {
    cookies: Vec<Cookie>,
    #[serde(default)]
    origins: Vec<Origin>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    origin: String,
    #[serde(default)]
    local_storage: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    value: Secret,
}

pub fn parse(text: &str) -> Result<SiteData, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(SiteData { cookies: cookies_txt(text)?, ..SiteData::default() });
    }
    let state: StorageState = serde_json::from_str(text).map_err(|error| {
        let said = error.to_string();
        if said.starts_with("missing field") {
            said
        } else {
            format!("it is cut off or of another shape, at line {}", error.line())
        }
    })?;
    let items = |origin: Origin| {
        (origin.origin, origin.local_storage.into_iter().map(|item| (item.name, item.value)).collect())
    };
    Ok(SiteData { cookies: state.cookies, storage: state.origins.into_iter().map(items).collect() })
}

fn cookies_txt(text: &str) -> Result<Vec<Cookie>, String> {
    let lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with("#HttpOnly_")));
    lines
        .map(|(line, number)| {
            cookie(line).ok_or_else(|| format!("line {number} is not seven fields with tabs between"))
        })
        .collect()
}

fn cookie(line: &str) -> Option<Cookie> {
    let http_only = line.starts_with("#HttpOnly_");
    let mut fields = line.trim_start_matches("#HttpOnly_").splitn(7, '\t');
    let [domain, subdomains, path, secure, expires, name] = std::array::from_fn(|_| fields.next());
    let is_true = |field: Option<&str>| field.is_some_and(|field| field.eq_ignore_ascii_case("true"));
    Some(Cookie {
        name: name?.into(),
        value: fields.next().unwrap_or_default().to_owned().into(),
        domain: format!("{}{}", if is_true(subdomains) { "." } else { "" }, domain?.trim_start_matches('.')),
        path: path?.into(),
        expires: expires
            .filter(|field| !field.is_empty())
            .map_or(Some(0.0), |field| field.parse().ok().filter(|time: &f64| time.is_finite()))?,
        http_only,
        secure: is_true(secure),
        same_site: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_formats_give_the_same_cookie() {
        let netscape = "# Netscape HTTP Cookie File\n\n#HttpOnly_a.test\tTRUE\t/\tFALSE\t0\tsid\ts3\n";
        let state = r#"{"cookies": [{"name": "sid", "value": "s3", "domain": ".a.test", "path": "/", "httpOnly": true, "x": 1}]}"#;
        assert_eq!(parse(netscape).unwrap(), parse(state).unwrap());
    }

    #[test]
    fn errors_name_the_place_and_quote_nothing() {
        assert_eq!(parse("# x\nsid=s3").unwrap_err(), "line 2 is not seven fields with tabs between");
        assert!(!parse(r#"{"cookies": "sid=s3"}"#).unwrap_err().contains("s3"));
    }
}

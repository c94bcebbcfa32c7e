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
        .filter(|(line, _)| !line.starts_with("```"))
        .filter(|(line, _)| !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with("#HttpOnly_")));
    lines.map(|(line, number)| cookie(line).map_err(|why| format!("line {number} {why}"))).collect()
}

/// The error completes "line 3 …". A cookie that no browser would send is one, or it would be missed only later.
fn cookie(line: &str) -> Result<Cookie, &'static str> {
    let http_only = line.starts_with("#HttpOnly_");
    let mut fields: Vec<&str> = line.trim_start_matches("#HttpOnly_").split('\t').map(str::trim).collect();
    // Spreadsheets pad a line with tabs, and editors take away the one before an empty value.
    while fields.len() > 6 && fields.pop_if(|field| field.is_empty()).is_some() {}
    if fields.len() == 6 {
        fields.push("");
    }
    let [domain, subdomains, path, secure, expires, name, value] = fields[..] else {
        return Err("is not seven fields with tabs between");
    };
    let flag =
        |field: &str| field.to_lowercase().parse().map_err(|_| "lacks TRUE or FALSE in its second or fourth field");
    let (for_subdomains, secure): (bool, bool) = (flag(subdomains)?, flag(secure)?);
    let expires =
        if expires.is_empty() { Some(0.0) } else { expires.parse().ok().filter(|time: &f64| time.is_finite()) };
    if name.contains('=') || [name, value].iter().any(|text| text.contains(|c: char| c.is_control() || c == ';')) {
        return Err("has a character in its name or value that a cookie cannot have");
    } else if !path.starts_with('/') {
        return Err("has a path that does not begin with /");
    }
    Ok(Cookie {
        name: name.into(),
        value: value.to_owned().into(),
        domain: format!("{}{}", if for_subdomains { "." } else { "" }, domain.trim_start_matches('.').to_lowercase()),
        path: path.into(),
        expires: expires.ok_or("has an expiry that is not a number of seconds")?,
        http_only,
        secure,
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
        assert_eq!(parse(&netscape.replace("s3\n", "s3 \t\t\n\t\t\n")).unwrap(), parse(state).unwrap());
    }

    #[test]
    fn errors_name_the_place_and_quote_nothing() {
        assert_eq!(parse("# x\nsid=s3").unwrap_err(), "line 2 is not seven fields with tabs between");
        assert!(parse("Cookies\t\t\t\t\t\t").unwrap_err().starts_with("line 1 lacks TRUE"));
        assert!(parse("a.test\tTRUE\t/\tFALSE\t0\tsid\ts3\0").unwrap_err().starts_with("line 1 has a character"));
        assert!(!parse(r#"{"cookies": "sid=s3"}"#).unwrap_err().contains("s3"));
    }
}

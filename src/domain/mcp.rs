//! An MCP server whose tools errand uses. It is kept in the vault, since its variables and headers are often keys.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fault, FaultKind, Name, Secret, SiteSecret, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpServer {
    Program {
        program: String,
        arguments: Vec<String>,
        variables: BTreeMap<String, Secret>,
        folder: PathBuf,
    },
    /// In a header, `{{NAME}}` stands for that secret.
    Http {
        url: Url,
        headers: BTreeMap<String, Secret>,
    },
}

impl McpServer {
    /// Between a server's name and that of its tool.
    pub const JOINT: &str = "__";
    /// The most that every provider takes.
    const LONGEST_NAME: usize = 64;

    /// Each of `headers` is like "Authorization: Bearer {{token}}".
    pub fn http(address: &str, headers: &[String]) -> Result<Self, Fault> {
        let header = |line: &String| {
            let bad = || Fault::usage("A header is written like \"Authorization: Bearer {{token}}\".");
            let (name, value) = line.split_once(':').filter(|(name, _)| !name.trim().is_empty()).ok_or_else(bad)?;
            Ok((name.trim().to_owned(), value.trim().to_owned().into()))
        };
        let headers = headers.iter().map(header).collect::<Result<_, Fault>>()?;
        Ok(Self::Http { url: super::parse_address(address)?, headers })
    }

    pub fn unknown(name: &Name) -> Fault {
        FaultKind::NotFound.because(format!("There is no server named {name}. `errand mcp ls` lists them."))
    }

    /// None for a server that OAuth does not apply to.
    pub fn sign_in_address(&self) -> Option<&Url> {
        match self {
            Self::Http { url, headers } if !headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) => {
                Some(url)
            }
            _ => None,
        }
    }

    pub fn prefix(server: &Name) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        format!("{}{}", server.as_str().chars().take(32).map(plain).collect::<String>(), Self::JOINT)
    }

    pub fn owns(server: &Name, tool: &str) -> bool {
        tool.starts_with(&Self::prefix(server))
    }

    /// One that has to be altered ends in a digest, so that no two become the same.
    pub fn tool_name(server: &Name, tool: &str) -> String {
        let plain = tool.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'), "_");
        let name = format!("{}{plain}", Self::prefix(server));
        if plain == tool && name.len() <= Self::LONGEST_NAME {
            return name;
        }
        format!("{}_{}", &name[..name.len().min(Self::LONGEST_NAME - 7)], &text::checksum(tool)[..6])
    }

    /// Nothing of it that may be a key.
    pub fn in_words(&self) -> String {
        match self {
            Self::Program { program, .. } => program.clone(),
            Self::Http { url, .. } => url.origin().ascii_serialization(),
        }
    }

    /// A secret goes to its own site only.
    pub fn with_secrets<'a>(&self, secret: impl Fn(&Name) -> Result<&'a SiteSecret, Fault>) -> Result<Self, Fault> {
        let Self::Http { url, headers } = self else { return Ok(self.clone()) };
        let fill = |template: &str| {
            let (mut value, mut rest) = (String::new(), template);
            while let Some((before, (name, after))) =
                rest.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
            {
                let SiteSecret { site, value: hidden } = secret(&name.trim().parse()?)?;
                if !site.covers(url) {
                    return Err(FaultKind::Blocked.because(format!(
                        "The secret {name} is for {site}, and is not sent to {}. Save one for that site.",
                        self.in_words()
                    )));
                }
                value.extend([before, hidden.expose()]);
                rest = after;
            }
            Ok(Secret::from(value + rest))
        };
        let headers = headers.iter().map(|(name, value)| Ok((name.clone(), fill(value.expose())?)));
        Ok(Self::Http { url: url.clone(), headers: headers.collect::<Result<_, Fault>>()? })
    }
}

#[cfg(test)]
#[test]
fn tool_names_are_plain_short_and_distinct() {
    let server = Name::from_words("files");
    let names =
        ["read", "a.b", "a_b", "a/b", &"x".repeat(80), &"x".repeat(81)].map(|tool| McpServer::tool_name(&server, tool));
    assert_eq!(names[0], "files__read");
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    assert!(names.iter().all(|name| text::pattern("^files__[a-z0-9_]{1,57}$").is_match(name)), "{names:?}");
}

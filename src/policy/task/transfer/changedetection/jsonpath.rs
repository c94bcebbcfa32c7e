//! JSONPath, written as a jq filter.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::domain::text::pattern;

static SEGMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(\.{0,2})(?:([\w@][\w@-]*|\*|`len`|"[^"]*"|'[^']*')|\[((?:"[^"]*"|'[^']*'|\[[^\]]*\]|[^\]])*)\])"#)
});
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| pattern(r"^@?(.*?)\s*(?:(==|=~|!=|<=|>=|<|>|=)\s*(.+))?$"));
static SLICE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:-?\d+)?:(?:-?\d+)?$"));

/// None for a path with arithmetic, sorting or other extensions. Like JSONPath, it gives nothing for what is not there.
pub fn to_jq(path: &str) -> Option<String> {
    let (mut rest, mut stages) = (path.trim().trim_start_matches('$'), Vec::new());
    while !rest.is_empty() {
        let found = SEGMENT.captures(rest)?;
        stages.extend((&found[1] == "..").then(|| "..".to_owned()));
        stages.push(match (found.get(2), found.get(3)) {
            (Some(name), _) => member(name.as_str())?,
            (_, inner) => bracket(inner?.as_str().trim())?,
        });
        rest = &rest[found[0].len()..];
    }
    Some(if stages.is_empty() { ".".into() } else { format!("{}|values", stages.join("|")) })
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

fn member(name: &str) -> Option<String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    match name {
        "" => None,
        "*" => Some(".[]?".into()),
        "`len`" => Some("length".into()),
        _ if is_plain => Some(format!(".{name}?")),
        _ => Some(format!(".[{}]?", json!(unquoted(name)))),
    }
}

fn bracket(inner: &str) -> Option<String> {
    if let Some(test) = inner.strip_prefix('?').map(str::trim) {
        let test = test.strip_prefix('(').and_then(|test| test.strip_suffix(')')).unwrap_or(test);
        let all = test.split('&').filter(|part| !part.is_empty()).map(comparison).collect::<Option<Vec<_>>>()?;
        return (!test.contains("||")).then(|| format!(".[]?|select({})", all.join(" and ")));
    } else if inner == "*" {
        // What is no list counts as a list of itself.
        return Some("(arrays[], objects, scalars)".into());
    } else if SLICE.is_match(inner) {
        return Some(if inner == ":" { ".[]?".into() } else { format!("arrays|.[{inner}]|.[]") });
    }
    let one = |part: &str| match part.trim().parse::<i64>() {
        Ok(index) => Some(format!(".[{index}]?")),
        Err(_) if part.trim().starts_with(['"', '\'']) || part.trim().chars().all(char::is_alphanumeric) => {
            member(part.trim())
        }
        Err(_) => None,
    };
    Some(format!("({})", inner.split(',').map(one).collect::<Option<Vec<_>>>()?.join(", ")))
}

fn comparison(test: &str) -> Option<String> {
    let found = COMPARISON.captures(test.trim())?;
    let field = to_jq(&found[1])?;
    let Some((operator, literal)) = found.get(2).zip(found.get(3)) else { return Some(format!("any({field}; true)")) };
    let value = serde_json::from_str(literal.as_str()).unwrap_or_else(|_| json!(unquoted(literal.as_str())));
    let check = match operator.as_str() {
        _ if literal.as_str().starts_with(['@', '$']) => return None,
        "=~" => format!("strings|test({value})"),
        "=" | "==" if !value.is_number() => format!(". == {value}"),
        operator if value.is_number() => {
            format!("(tonumber? // empty) {} {value}", if operator == "=" { "==" } else { operator })
        }
        operator => format!(". {operator} {value}"),
    };
    Some(format!("any({field}; {check})"))
}

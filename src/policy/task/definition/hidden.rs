//! Keeps secrets out of a task's file, and puts the stored ones back when the file is read.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::domain::{Fault, text};

/// Stands in a file for a value that stays in errand's home.
pub const HIDDEN: &str = "(hidden)";

/// Any other header may be a token.
const PUBLIC_HEADERS: [&str; 5] = ["accept", "accept-language", "cache-control", "dnt", "user-agent"];

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        "(?:token|secret|password|passwd|passphrase|apikey|accesskey|sessid|sessionid)s?$|\
         ^(?:key|pass|pwd?|pin|auth|authorization|sig|signature|session|sid|jwt|credentials?|cookie)$",
    )
});
static LOGIN: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"://[^/?#\s]+@"));
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"([?&;#])([\w.%\[\]-]+)=[^&#\s]+"));

fn is_secret_name(name: &str) -> bool {
    text::words(name).iter().any(|word| SECRET_NAME.is_match(word))
}

/// Whether the placeholder is anywhere in the value.
pub fn is_in(value: &Value) -> bool {
    value.to_string().contains(HIDDEN)
}

/// The value of the field `key`, as a file may have it.
pub fn hide(key: &str, value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| hide(key, item)).collect(),
        Value::Object(inputs) => {
            let input = |(name, value): (&String, &Value)| {
                (name.clone(), if is_secret_name(name) && value != "" { HIDDEN.into() } else { hide("", value) })
            };
            Value::Object(inputs.iter().map(input).collect())
        }
        Value::String(header) if key == "header" => match header.split_once(':') {
            Some((name, _)) if !PUBLIC_HEADERS.contains(&name.to_lowercase().as_str()) => {
                format!("{name}: {HIDDEN}").into()
            }
            _ => value.clone(),
        },
        Value::String(text) if ["url", "request", "proxy"].contains(&key) || text.contains("://") => {
            hide_in_addresses(text).into()
        }
        other => other.clone(),
    }
}

fn hide_in_addresses(text: &str) -> String {
    // A proxy's address may have a password, but no user.
    let text = LOGIN.replace_all(text, format!("://:{HIDDEN}@"));
    let parameter = |found: &Captures| {
        if is_secret_name(&found[2]) { format!("{}{}={HIDDEN}", &found[1], &found[2]) } else { found[0].into() }
    };
    PARAMETER.replace_all(&text, parameter).into()
}

/// A file's value, with each placeholder replaced from `stored`. One that stands for nothing here stays.
pub fn reveal(key: &str, value: &Value, stored: &Value) -> Result<Value, Fault> {
    if !is_in(value) {
        return Ok(value.clone());
    }
    if let (Value::Object(inputs), Value::Object(known)) = (value, stored) {
        let input = |(name, value): (&String, &Value)| {
            let revealed = match known.get(name) {
                Some(known) if value == HIDDEN => known.clone(),
                known => reveal("", value, known.unwrap_or(&Value::Null))?,
            };
            Ok((name.clone(), revealed))
        };
        return inputs.iter().map(input).collect::<Result<_, _>>().map(Value::Object);
    }
    let items = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let (mut wanted, mut unused) = (items(value), items(stored));
    unused.retain(|item| hide(key, item) != *item && !wanted.contains(item));
    for item in &mut wanted {
        if let Some(at) = unused.iter().position(|known| hide(key, known) == *item) {
            *item = unused.remove(at);
        }
    }
    // Guessing could send a secret to another place, and not guessing would lose it.
    if wanted.iter().any(is_in) && !unused.is_empty() {
        return Err(Fault::usage(format!(
            "The text around {HIDDEN} has changed, so errand cannot tell what it stands for. Change this with \
             `errand set`, and export again."
        )));
    }
    Ok(if value.is_array() { wanted.into() } else { wanted.into_iter().next().unwrap_or_default() })
}

//! Reads the URLs by which Apprise names a service, such as `tgram://TOKEN/CHAT`, as channels.

mod mail;
mod parts;
mod services;

use parts::Parts;

use super::{Channel, Fault, text};

/// Options that only change how a message looks, or how Apprise itself works.
#[rustfmt::skip]
const IGNORED_OPTIONS: &[&str] = &[
    "album", "avatar", "avatar_url", "batch", "blocks", "botname", "content", "cto", "detect", "discovery", "emojis",
    "fields", "footer", "footer_logo", "format", "hsreq", "image", "mdv", "overflow", "preview", "retry", "rto", "store",
    "timestamp", "tts", "tz", "url_title", "v", "version", "wait",
];

/// Why errand does not itself send to a URL. Neither quotes the URL, which is a secret.
enum Unsupported {
    Malformed(&'static str),
    /// It asks for something that only Apprise does.
    NeedsApprise(String),
}

type Reader = fn(&mut Parts) -> Result<Vec<Channel>, Unsupported>;

impl Channel {
    /// What errand cannot do as the URL asks becomes `Channel::Apprise`, so that no part of it is dropped unseen.
    pub fn from_url(url: &str) -> Result<Self, Fault> {
        let url = url.trim();
        let is_scheme = |word: &str| !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric());
        let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).ok_or_else(|| {
            Fault::usage("That is not a channel's URL. Give one like tgram://BOT_TOKEN/CHAT_ID or ntfy://my-topic.")
        })?;
        if text::pattern(r"(?-u)[\s,]\w+://").is_match(rest) {
            return Err(Fault::usage("That is several URLs. Add each as a channel of its own."));
        }
        if rest.contains("{{") || rest.contains("{%") {
            return Err(Fault::usage("The URL has a {{placeholder}}, which errand does not fill. Write its value."));
        }
        let scheme = scheme.to_lowercase();
        let by_apprise = |reason| Self::Apprise { url: url.to_owned().into(), reason, program: None };
        let (read, form): (Reader, _) = match scheme.as_str() {
            "tgram" => (services::telegram, "BOT_TOKEN/CHAT_ID"),
            "matrix" | "matrixs" => (services::matrix, "TOKEN@HOST/#ROOM"),
            "gotify" | "gotifys" => (services::gotify, "HOST/TOKEN"),
            "pover" => (services::pushover, "USER_KEY@APP_TOKEN"),
            "ntfy" | "ntfys" => (services::ntfy, "HOST/TOPIC"),
            "discord" => (services::discord, "WEBHOOK_ID/WEBHOOK_TOKEN"),
            "slack" => (services::slack, "TOKEN_A/TOKEN_B/TOKEN_C"),
            "json" | "jsons" => (services::json, "HOST/PATH"),
            "mailto" | "mailtos" => (mail::read, "USER:PASSWORD@DOMAIN?smtp=SERVER&to=ADDRESS"),
            "http" | "https" => return from_web_address(url),
            "get" | "gets" | "post" | "posts" | "put" | "puts" | "patch" | "patchs" | "delete" | "deletes" => {
                return Err(Fault::usage(format!(
                    "{scheme}:// is changedetection.io's own. Use jsons://HOST/PATH or --webhook, which post JSON."
                )));
            }
            _ => return Ok(by_apprise(format!("errand does not itself send to {scheme}://"))),
        };
        match read_whole(read, Parts::new(&scheme, rest)) {
            Ok(mut channels) if channels.len() == 1 => Ok(channels.remove(0)),
            Ok(channels) => Ok(Self::Several { channels }),
            Err(Unsupported::NeedsApprise(reason)) => Ok(by_apprise(reason)),
            Err(Unsupported::Malformed(why)) => {
                Err(Fault::usage(format!("That URL cannot be used: {why}. Give one like {scheme}://{form}.")))
            }
        }
    }
}

fn read_whole(read: Reader, mut parts: Parts) -> Result<Vec<Channel>, Unsupported> {
    let channels = read(&mut parts)?;
    if parts.take_switch("verify") == Some(false) && parts.is_secure() {
        return Err(Unsupported::NeedsApprise("errand always checks certificates, and the URL has verify=no".into()));
    }
    match parts.options.keys().find(|key| !IGNORED_OPTIONS.contains(&key.as_str())) {
        Some(key) => Err(Unsupported::NeedsApprise(format!("errand does not know the option {key:?}"))),
        None => Ok(channels),
    }
}

/// The address that a service itself hands out.
fn from_web_address(address: &str) -> Result<Channel, Fault> {
    let url = url::Url::parse(address).ok();
    let kind = match url.as_ref().and_then(|url| url.host_str()) {
        Some("hooks.slack.com") => "slack",
        Some("discord.com" | "discordapp.com") => "discord",
        Some("ntfy.sh") => "ntfy",
        _ => {
            return Err(Fault::usage(
                "A web address does not say which service it is. Give its kind too (webhook, ntfy, slack or discord, \
                 as in --webhook URL), or a URL like gotifys://HOST/TOKEN.",
            ));
        }
    };
    Channel::posting(kind, address, None)
}

#[cfg(test)]
#[test]
fn urls_mean_what_they_mean_to_apprise() {
    for (url, parts) in [
        ("tgram://bot12%3Aab-c/-100:7/news/?silent=yes", r#""12:ab-c" "-100" "topic":7 "@news" "silent":true"#),
        (
            "matrixs://syt_a@m.test:8448/#a:b.test/c?format=html",
            r##"https://m.test:8448/ "token":"syt_a" "#a:b.test" "#c""##,
        ),
        ("matrix://ada:p%40ss@m.test?to=!id", r#""user":"ada","password":"p@ss" "!id""#),
        ("gotifys://g.test/sub/A.b?priority=high", r#""https://g.test/sub" "A.b" "priority":8"#),
        ("pover://uKey@aToken/pad?priority=-1&sound=bike", r#""aToken" "user":"uKey" ["pad"] "priority":-1"#),
        ("ntfy://My_Topic", r#""https://ntfy.sh/My_Topic""#),
        ("ntfys://tk_a@n.test/t?priority=max&tags=a", r#""https://n.test/t?priority=5&tags=a" "tk_a""#),
        ("ntfy://u:p@n.test:81/t", r#""http://u:p@n.test:81/t""#),
        ("discord://bot@1/Ab_c?thread=5&avatar_url=x", "https://discord.com/api/webhooks/1/Ab_c?thread_id=5"),
        ("slack://T1/B2/Cc/#shop", r##""https://hooks.slack.com/services/T1/B2/Cc" "#shop""##),
        ("https://hooks.slack.com/services/T1/B2/Cc", r#""kind":"slack""#),
        ("mailto://ada:pw@gmail.com", r#""to":"ada@gmail.com" smtp://ada%40gmail%2Ecom@smtp.gmail.com:587"#),
        ("mailtos://x.test:465?user=a@x.test&pass=p&smtp=m.test&to=b@y.test", r#""b@y.test" smtps:// @m.test:465 "p""#),
        ("mailto://ada:pw@x.test", "apprise encrypted"),
        ("gotifys://g.test/A?verify=no", "apprise certificates"),
        ("pover://u@t?key=00", "apprise option"),
        ("slack://xoxb-1/#shop", "apprise"),
    ] {
        let channel = serde_json::json!(Channel::from_url(url).unwrap()).to_string();
        assert!(parts.split(' ').all(|part| channel.contains(part)), "{url}: {channel}");
    }
    for url in ["ntfy://a, ntfy://b", "json://h/{{watch_uuid}}", "posts://h/", "ntfy://", "gotify://h/t?priority=11"] {
        assert!(Channel::from_url(url).is_err(), "{url}");
    }
}

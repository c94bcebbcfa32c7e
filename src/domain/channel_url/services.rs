//! What the parts of a URL mean to each service that is reached over HTTP. Each target is one channel.

use url::Url;

use super::{
    Unsupported::{self, Malformed, NeedsApprise},
    parts::Parts,
};
use crate::domain::{Channel, Gotify, JsonPost, Matrix, MatrixLogin, Pushover, Secret, Telegram, text};

type Channels = Result<Vec<Channel>, Unsupported>;

pub fn telegram(parts: &mut Parts) -> Channels {
    let token = text::pattern(r"(?-u)^(?i:bot)?(\d+:[\w-]+)$").captures(&parts.host).map(|found| found[1].to_owned());
    let token = Secret::from(token.ok_or(Malformed("a bot's token is digits, a colon and letters"))?);
    let server = hosted(parts, "https://api.telegram.org")?;
    let (topic, silent) = (parts.take("topic").or(parts.take("thread")), parts.take_switch("silent") == Some(true));
    let targets = parts.take_targets();
    if targets.is_empty() {
        return Err(NeedsApprise("the URL names no chat, as tgram://BOT_TOKEN/CHAT_ID does".into()));
    }
    let form = text::pattern(r"(?-u)^(?:(?<id>-?\d+)|@?(?<name>[A-Za-z_][\w-]+))(?::(?<topic>\d+))?$");
    let channel = |target: &String| {
        let found = form.captures(target).ok_or(Malformed("a chat is a number or a @name"))?;
        let chat = found.name("id").map_or_else(|| format!("@{}", &found["name"]), |id| id.as_str().into());
        let topic = found.name("topic").map(|topic| topic.as_str()).or(topic.as_deref());
        let topic = topic.map(str::parse).transpose().map_err(|_| Malformed("a topic is a number"))?;
        Ok(Channel::Telegram(Telegram { server: server.clone(), token: token.clone(), chat, topic, silent }))
    };
    targets.iter().map(channel).collect()
}

pub fn matrix(parts: &mut Parts) -> Channels {
    let rooms = parts.take_targets();
    if parts.take("mode").is_some_and(|mode| mode != "off") {
        return Err(NeedsApprise("errand does not post to Matrix's webhook bridges".into()));
    } else if parts.take_switch("e2ee") == Some(true) {
        return Err(NeedsApprise("errand does not encrypt Matrix messages end to end".into()));
    } else if rooms.is_empty() || rooms.iter().any(|room| room.starts_with('@')) {
        return Err(NeedsApprise("the URL names no room, as matrixs://TOKEN@HOST/#ROOM does".into()));
    }
    let login = match (parts.take("token"), parts.user.clone(), parts.password.clone()) {
        (None, Some(user), Some(password)) => MatrixLogin::Password { user, password: password.into() },
        (Some(token), ..) | (_, Some(token), _) | (.., Some(token)) => MatrixLogin::Token(token.into()),
        _ => return Err(Malformed("it has no access token, and no user and password")),
    };
    let (server, notice) = (parts.address("")?, parts.take("msgtype").is_some_and(|kind| kind == "notice"));
    let discover = parts.take_switch("discovery").unwrap_or(parts.is_secure());
    let channel = |room: String| {
        let room = if room.starts_with(['#', '!']) { room } else { format!("#{room}") };
        Channel::Matrix(Matrix { server: server.clone(), discover, login: login.clone(), room, notice })
    };
    Ok(rooms.into_iter().map(channel).collect())
}

pub fn gotify(parts: &mut Parts) -> Channels {
    let mut path = parts.segments();
    let token = path.pop().ok_or(Malformed("it has no application token"))?.into();
    let priority = priority(parts, &[("l", 0), ("m", 3), ("n", 5), ("h", 8), ("e", 10)], 0..=10)?;
    Ok(vec![Channel::Gotify(Gotify { server: parts.address(&path.join("/"))?, token, priority })])
}

pub fn pushover(parts: &mut Parts) -> Channels {
    let user = parts.user.clone().filter(|_| !parts.host.is_empty());
    let user = user.ok_or(Malformed("it needs both the user's key and the application's token"))?;
    let devices = parts.take_targets();
    if devices.iter().any(|device| device.starts_with('#')) {
        return Err(NeedsApprise("errand takes a Pushover group's key only in place of the user's".into()));
    }
    let mut seconds = |option| {
        parts
            .take(option)
            .map(|value| value.parse())
            .transpose()
            .map_err(|_| Malformed("a time is a number of seconds"))
    };
    let (retry_s, expire_s) = (seconds("interval")?.or(seconds("retry")?), seconds("expire")?);
    Ok(vec![Channel::Pushover(Pushover {
        server: hosted(parts, "https://api.pushover.net")?,
        token: parts.host.clone().into(),
        user: user.into(),
        devices,
        priority: priority(parts, &[("l", -2), ("m", -1), ("n", 0), ("h", 1), ("e", 2)], -2..=2)?,
        sound: parts.take("sound"),
        link: parts.take("url"),
        retry_s,
        expire_s,
    })])
}

pub fn ntfy(parts: &mut Parts) -> Channels {
    let mut topics = parts.take_targets();
    let is_hosted = parts.take("mode").map_or(topics.is_empty(), |mode| mode == "cloud");
    if is_hosted {
        topics.splice(..0, Some(parts.host.clone()).filter(|host| host != "ntfy.sh"));
        (parts.scheme, parts.host) = ("ntfys".into(), "ntfy.sh".into());
    }
    let is_topic = text::pattern(r"(?-u)^[A-Za-z0-9_-]{1,64}$");
    if topics.is_empty() || !topics.iter().all(|topic| is_topic.is_match(topic)) {
        return Err(Malformed("it names no topic, which is letters, digits, - and _"));
    }
    let looks_like_token = parts.password.is_none() && parts.user.as_ref().is_some_and(|user| user.starts_with("tk_"));
    let has_token = parts.take("auth").map_or(looks_like_token, |auth| auth == "token");
    let mut token = parts.take("token");
    if has_token || token.is_some() {
        token = token.or(parts.password.take()).or(parts.user.take());
    }
    let words = [("mi", 1), ("l", 2), ("mo", 2), ("n", 3), ("d", 3), ("h", 4), ("e", 5), ("ma", 5), ("u", 5)];
    let mut query = Vec::from_iter(priority(parts, &words, 1..=5)?.map(|level| ("priority", level.to_string())));
    query.extend(parts.take("xtags").map(|tags| ("tags", tags)));
    query.extend(
        ["tags", "click", "email", "delay", "actions"].into_iter().filter_map(|key| Some((key, parts.take(key)?))),
    );
    let channel = |topic: &String| {
        let topic = if token.is_some() { parts.address(topic)? } else { parts.address_with_login(topic)? };
        Ok(Channel::Ntfy { topic: with_query(topic, query.clone()), token: token.clone().map(Secret::from) })
    };
    topics.iter().map(channel).collect()
}

pub fn discord(parts: &mut Parts) -> Channels {
    let token = parts.segments().into_iter().next().filter(|_| !parts.host.is_empty());
    let token = token.ok_or(Malformed("it needs the webhook's id and its token"))?;
    let url = below("https://discord.com/api/webhooks", &[parts.host.clone(), token])?;
    Ok(vec![Channel::Discord { url: with_query(url, parts.take("thread").map(|thread| ("thread_id", thread))) }])
}

pub fn slack(parts: &mut Parts) -> Channels {
    if parts.host.starts_with("xo") || parts.options.contains_key("token") || parts.options.contains_key("mode") {
        return Err(NeedsApprise("errand posts to Slack only by an incoming webhook".into()));
    }
    let all: Vec<String> = [parts.host.clone()].into_iter().chain(parts.take_targets()).collect();
    let (tokens, rooms) = all.split_at_checked(3).ok_or(Malformed("a webhook has three tokens"))?;
    let url = below("https://hooks.slack.com/services", tokens)?;
    if rooms.iter().any(|room| room.contains(':') || room.rfind('@') > Some(0)) {
        return Err(NeedsApprise("errand does not post to Slack's threads or look up mail addresses".into()));
    }
    let room = |room: &String| match room.strip_prefix('+') {
        Some(id) => Some(id.to_owned()),
        None => Some(if room.starts_with(['#', '@']) { room.clone() } else { format!("#{room}") }),
    };
    let rooms = if rooms.is_empty() { vec![None] } else { rooms.iter().map(room).collect() };
    Ok(rooms.into_iter().map(|room| Channel::Slack { url: url.clone(), room }).collect())
}

pub fn json(parts: &mut Parts) -> Channels {
    if parts.take("method").is_some_and(|method| !method.eq_ignore_ascii_case("post")) {
        return Err(NeedsApprise("errand sends JSON only by POST".into()));
    }
    let url = with_query(parts.address_with_login(&parts.path)?, parts.take_marked('-'));
    let headers = parts.take_marked('+').into_iter().map(|(name, value)| (name, value.into())).collect();
    Ok(vec![Channel::Json(JsonPost { url, headers, fields: parts.take_marked(':') })])
}

/// A hosted service's address, unless `server=` names a relay or a server of the user's own.
fn hosted(parts: &mut Parts, usual: &str) -> Result<Url, Unsupported> {
    let url = Url::parse(parts.take("server").as_deref().unwrap_or(usual)).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Malformed("server= is not a web address"))
}

fn below(base: &str, segments: &[String]) -> Result<Url, Unsupported> {
    Url::parse(&format!("{base}/{}", segments.join("/"))).map_err(|_| Malformed("its tokens cannot be read"))
}

fn with_query(mut url: Url, pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> Url {
    for (key, value) in pairs {
        url.query_pairs_mut().append_pair(key.as_ref(), &value);
    }
    url
}

/// `priority=` on the service's own scale. It is a number, or a word that is known by its start.
fn priority(
    parts: &mut Parts,
    words: &[(&str, i8)],
    scale: std::ops::RangeInclusive<i8>,
) -> Result<Option<i8>, Unsupported> {
    let Some(given) = parts.take("priority").map(|word| word.to_lowercase()) else { return Ok(None) };
    let named = words.iter().find(|(start, _)| given.starts_with(start)).map(|(_, level)| *level);
    let level = named.or(given.parse().ok()).filter(|level| scale.contains(level));
    level.map(Some).ok_or(Malformed("its priority is not low, moderate, normal, high or emergency"))
}

//! `mailto://` and `mailtos://`, where the host is the domain of the address and only by default the server.

use std::net::IpAddr;

use url::Url;

use super::{
    Unsupported::{self, Malformed, NeedsApprise},
    parts::{Parts, encode},
};
use crate::domain::{Channel, text};

/// The domains whose server goes without saying, that server, and whether it wants the whole address as the user.
const PROVIDERS: &[(&str, &str, Mode, bool)] = &[
    (r"gmail\.com", "smtp.gmail.com", Mode::StartTls, true),
    (r"(hotmail|live|outlook)\.com(\.au)?", "smtp-mail.outlook.com", Mode::StartTls, true),
    (r"(smtp\.)?office365\.com", "smtp.office365.com", Mode::StartTls, false),
    (r"yahoo\.(com|ca)", "smtp.mail.yahoo.com", Mode::Tls, true),
    (r"fastmail\.[a-z.]+", "smtp.fastmail.com", Mode::Tls, true),
    (r"gmx\.(com|net|de|at|ch|fr)", "mail.gmx.com", Mode::StartTls, true),
    (r"zoho(mail)?\.com", "smtp.zoho.com", Mode::StartTls, true),
    (r"yandex\.[a-z]+", "smtp.yandex.ru", Mode::Tls, false),
    (r"sendgrid\.(com|net)", "smtp.sendgrid.net", Mode::Tls, false),
    (r"163\.com", "smtp.163.com", Mode::Tls, true),
    (r"(qq|foxmail)\.com", "smtp.qq.com", Mode::StartTls, true),
    (r"comcast\.net", "smtp.comcast.net", Mode::Tls, true),
];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    StartTls,
    Tls,
}

pub fn read(parts: &mut Parts) -> Result<Vec<Channel>, Unsupported> {
    let (given_server, given_mode) = (parts.take("smtp"), parts.take("mode").map(|mode| mode.to_lowercase()));
    let (from, name, mut recipients) = (parts.take("from"), parts.take("name"), parts.take_targets());
    let (domain, port) = parts.host_and_port();
    let provider =
        PROVIDERS.iter().find(|(domains, ..)| text::pattern(&format!("(?i)^(?:{domains})$")).is_match(domain));
    let provider = provider.filter(|_| given_server.is_none());
    let mode = match (given_mode.as_deref(), provider) {
        (Some("ssl"), _) => Mode::Tls,
        (Some("starttls"), _) => Mode::StartTls,
        (Some("insecure"), _) => Mode::Plain,
        (Some(_), _) => return Err(Malformed("its mode is not ssl, starttls or insecure")),
        (None, Some((_, _, mode, _))) => *mode,
        (None, None) if port == Some("465") => Mode::Tls,
        (None, None) if parts.is_secure() => Mode::StartTls,
        (None, None) => Mode::Plain,
    };

    let own =
        parts.user.as_ref().map(|user| if user.contains('@') { user.clone() } else { format!("{user}@{domain}") });
    let from = from.or(own.clone()).ok_or(Malformed("it has no user and no from="))?;
    // What is no address is the sender's name.
    let (name, from) = match (from.contains('@'), own.clone()) {
        (false, Some(own)) => (Some(from), own),
        _ => (name, from),
    };
    if recipients.is_empty() {
        recipients.push(from.clone());
    }
    let from = name.map_or(from.clone(), |name| format!("\"{}\" <{from}>", name.replace(['"', '\\'], "")));

    let user = if provider.is_some_and(|(.., wants_address)| *wants_address) { own } else { parts.user.clone() };
    let login = user.filter(|_| parts.password.is_some()).map(|user| encode(&user) + "@").unwrap_or_default();
    let host = given_server.as_deref().or(provider.map(|(_, server, ..)| *server)).unwrap_or(domain);
    let (scheme, usual_port) = match mode {
        Mode::Plain => ("smtp", "25"),
        Mode::StartTls => ("smtp", "587"),
        Mode::Tls => ("smtps", "465"),
    };
    let unreadable = |_| Malformed("its server or port cannot be read");
    let server = Url::parse(&format!("{scheme}://{login}{host}:{}", port.unwrap_or(usual_port))).map_err(unreadable)?;
    let is_loopback =
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if mode == Mode::Plain && !is_loopback {
        return Err(NeedsApprise("errand sends mail to another machine only encrypted, as mailtos:// asks".into()));
    }
    let password = parts.password.clone().map(Into::into);
    let channel = |to| Channel::Email { to, from: from.clone(), server: server.clone(), password: password.clone() };
    Ok(recipients.into_iter().map(channel).collect())
}

//! Alerts by SMTP.

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Attachment, Mailbox, MultiPart, SinglePart, header::ContentType},
    transport::smtp::{
        authentication::Credentials,
        client::{Tls, TlsParameters},
    },
};
use url::{Host, Url};

use super::{LONGEST_BODY, SendError, explained, fit, html};
use crate::domain::{Alert, Fault, Secret, text};

pub fn validate(to: &str, from: &str) -> Result<(), Fault> {
    match [to, from].into_iter().find(|address| address.parse::<Mailbox>().is_err()) {
        Some(bad) => Err(Fault::usage(format!("{bad:?} is not a mail address. Give one like ada@example.com."))),
        None => Ok(()),
    }
}

pub async fn send(
    to: &str,
    from: &str,
    server: &Url,
    password: Option<&Secret>,
    alert: &Alert,
    picture: Option<Vec<u8>>,
) -> Result<(), SendError> {
    let attempt = async {
        let subject =
            format!("{}: {}", alert.notification.title, alert.notification.body.lines().next().unwrap_or_default());
        let head = Message::builder().from(from.parse()?).to(to.parse()?).message_id(None);
        let head = head.subject(text::shorten(&text::one_line(&subject), 120));
        let words = fit(&alert.text(), LONGEST_BODY);
        let with_diff =
            (!alert.diff.is_empty()).then(|| MultiPart::alternative_plain_html(words.clone(), html::with_diff(alert)));
        let jpeg = ContentType::parse("image/jpeg")?;
        let file = picture.map(|picture| Attachment::new("page.jpg".into()).body(picture, jpeg));
        let message = match (with_diff, file) {
            (Some(both), Some(file)) => head.multipart(MultiPart::mixed().multipart(both).singlepart(file))?,
            (Some(both), None) => head.multipart(both)?,
            (None, Some(file)) => {
                head.multipart(MultiPart::mixed().singlepart(SinglePart::plain(words)).singlepart(file))?
            }
            (None, None) => head.singlepart(SinglePart::plain(words))?,
        };
        transport(server, password)?.send(message).await?;
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>(())
    };
    attempt.await.map_err(|error| {
        let code = error.downcast_ref().and_then(lettre::transport::smtp::Error::status);
        match code {
            Some(code) => SendError::Smtp(code.into(), text::shorten(&text::one_line(&error.to_string()), 200)),
            None => explained(&*error),
        }
    })
}

/// Nothing goes unencrypted but to this machine.
fn transport(
    server: &Url,
    password: Option<&Secret>,
) -> Result<AsyncSmtpTransport<Tokio1Executor>, lettre::transport::smtp::Error> {
    let host = server.host_str().unwrap_or_default();
    let is_local = match Host::parse(host) {
        Ok(Host::Ipv4(address)) => address.is_loopback(),
        Ok(Host::Ipv6(address)) => address.is_loopback(),
        _ => host == "localhost",
    };
    let host = host.trim_matches(['[', ']']);
    let (tls, usual_port) = match server.scheme() {
        "smtps" => (Tls::Wrapper(TlsParameters::new(host.into())?), 465),
        _ if is_local => (Tls::None, 25),
        _ => (Tls::Required(TlsParameters::new(host.into())?), 587),
    };
    let builder = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host)
        .port(server.port().unwrap_or(usual_port))
        .tls(tls);
    let user = percent_encoding::percent_decode_str(server.username()).decode_utf8_lossy();
    Ok(match password {
        Some(password) => builder.credentials(Credentials::new(user.into(), password.expose().into())).build(),
        None => builder.build(),
    })
}

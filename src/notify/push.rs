//! Gotify and Pushover.

use reqwest::multipart::{Form, Part};
use serde_json::json;

use super::{
    LONGEST_BODY, SendError, fit_units, fit_with_link,
    http::{below, deliver, exchange, is_settled, post},
    short_title,
};
use crate::domain::{Alert, Gotify, Priority, Pushover};

/// In characters.
const PUSHOVER_MESSAGE: usize = 1024;
const PUSHOVER_LINK: usize = 512;
const PUSHOVER_PICTURE_BYTES: usize = 5 << 20;
const EMERGENCY: i8 = 2;

/// An alert's priority on a service's scale. The channel's own stands for normal, and a raised one is never below it.
pub fn level(priority: Priority, own: Option<i8>, [low, normal, high, urgent]: [i8; 4]) -> i8 {
    match priority {
        Priority::Low => low.min(own.unwrap_or(low)),
        Priority::Normal => own.unwrap_or(normal),
        Priority::High => high.max(own.unwrap_or(high)),
        Priority::Urgent => urgent.max(own.unwrap_or(urgent)),
    }
}

/// Gotify takes no picture but by its public address.
pub async fn gotify(gotify: &Gotify, alert: &Alert) -> Result<(), SendError> {
    let mut extras = json!({"client::display": {"contentType": "text/plain"}});
    if let Some(page) = &alert.url {
        extras["client::notification"] = json!({"click": {"url": page}});
    }
    let message = json!({
        "title": short_title(alert), "message": fit_with_link(alert, LONGEST_BODY - 1, char::len_utf8),
        "priority": level(alert.priority, gotify.priority, [2, 5, 8, 10]), "extras": extras,
    });
    let request = post(below(&gotify.server, &["message"]), None)?.header("X-Gotify-Key", gotify.token.expose());
    match exchange(request.json(&message)).await?.get("id") {
        Some(_) => Ok(()),
        None => Err(SendError::Setup("its answer is not Gotify's. Check the URL's host and path".into())),
    }
}

pub async fn pushover(account: &Pushover, alert: &Alert, picture: Option<Vec<u8>>) -> Result<(), SendError> {
    let priority = level(alert.priority, account.priority, [-1, 0, 1, EMERGENCY]);
    let link = account.link.clone().or(alert.url.as_ref().map(ToString::to_string));
    let mut fields = vec![
        ("token", account.token.expose().to_owned()),
        ("user", account.user.expose().to_owned()),
        ("title", short_title(alert)),
        ("message", fit_units(super::body_or_title(alert), PUSHOVER_MESSAGE, |_| 1)),
        ("priority", priority.to_string()),
        ("timestamp", alert.at.as_second().to_string()),
    ];
    fields.extend(link.filter(|link| link.chars().count() <= PUSHOVER_LINK).map(|link| ("url", link)));
    fields.extend(account.sound.clone().map(|sound| ("sound", sound)));
    fields.extend((!account.devices.is_empty()).then(|| ("device", account.devices.join(","))));
    if priority == EMERGENCY {
        fields.push(("retry", account.retry_s.unwrap_or(900).max(30).to_string()));
        fields.push(("expire", account.expire_s.unwrap_or(3600).min(10_800).to_string()));
    }
    let send = async |form: Form| {
        let form = fields.iter().fold(form, |form, (name, value)| form.text(*name, value.clone()));
        let mut sent = deliver(post(below(&account.server, &["1", "messages.json"]), None)?.multipart(form)).await;
        // Pushover asks for five seconds between tries. Its 429 means that the month's messages are used up.
        if let Err(SendError::Http { status, retry_after, .. }) = &mut sent {
            retry_after.get_or_insert(if *status == 429 { "3600" } else { "5" }.into());
        }
        sent
    };
    if let Some(picture) = picture.filter(|picture| picture.len() <= PUSHOVER_PICTURE_BYTES) {
        let file = Part::bytes(picture).file_name("page.jpg").mime_str("image/jpeg")?;
        let sent = send(Form::new().part("attachment", file)).await;
        if is_settled(&sent) {
            return sent;
        }
    }
    send(Form::new()).await
}

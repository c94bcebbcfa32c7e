//! Telegram's Bot API. No parse mode is set, so a page's text needs no escaping and cannot become markup.

use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::{
    SendError, fit_with_link,
    http::{below, deliver, is_settled, post},
    short_title,
};
use crate::domain::{Alert, Priority, Telegram};

/// In UTF-16 code units, as Telegram counts.
const LONGEST_TEXT: usize = 4096;
const LONGEST_CAPTION: usize = 1024;

pub async fn send(bot: &Telegram, alert: &Alert, picture: Option<Vec<u8>>) -> Result<(), SendError> {
    let mut sent = send_to(bot, &bot.chat, alert, picture.clone()).await;
    // A group gets a new id when it becomes a supergroup.
    if let Err(SendError::Http { answer, .. }) = &sent
        && let Some(chat) = answer["parameters"]["migrate_to_chat_id"].as_i64()
    {
        sent = send_to(bot, &chat.to_string(), alert, picture).await;
    }
    match sent {
        // Its 400 is not about this alert, which can go once the user has written to the bot.
        Err(SendError::Http { said, .. }) if said.contains("chat not found") => Err(SendError::Setup(
            "Telegram does not know that chat. Send the bot a message first, or add it to the group".into(),
        )),
        sent => sent,
    }
}

async fn send_to(bot: &Telegram, chat: &str, alert: &Alert, mut picture: Option<Vec<u8>>) -> Result<(), SendError> {
    let length = |text: &str| text.encode_utf16().count();
    let title = short_title(alert);
    let text = format!("{title}\n{}", fit_with_link(alert, LONGEST_TEXT - length(&title) - 1, char::len_utf16));
    let bold = json!([{"type": "bold", "offset": 0, "length": length(&title)}]);
    let call = |method| post(below(&bot.server, &[&format!("bot{}", bot.token.expose()), method]), None);
    let message = |mut fields: Value| {
        fields["chat_id"] = json!(chat);
        if let Some(topic) = bot.topic {
            fields["message_thread_id"] = json!(topic);
        }
        fields
    };
    let is_silent = alert.priority == Priority::Low || bot.silent && alert.priority == Priority::Normal;

    if let Some(picture) = picture.take_if(|_| length(&text) <= LONGEST_CAPTION) {
        let fields = message(json!({"caption": text, "caption_entities": bold, "disable_notification": is_silent}));
        let sent = deliver(call("sendPhoto")?.multipart(with_photo(&fields, picture))).await;
        if is_settled(&sent) {
            return sent;
        }
    }
    let fields = message(json!({
        "text": text, "entities": bold, "disable_notification": is_silent, "link_preview_options": {"is_disabled": true},
    }));
    deliver(call("sendMessage")?.json(&fields)).await?;
    if let Some(picture) = picture {
        // The words have arrived, and a retry for the picture's sake would repeat them.
        let form = with_photo(&message(json!({"disable_notification": true})), picture);
        let _ = deliver(call("sendPhoto")?.multipart(form)).await;
    }
    Ok(())
}

fn with_photo(fields: &Value, picture: Vec<u8>) -> Form {
    let form = Form::new().part("photo", Part::bytes(picture).file_name("page.jpg"));
    fields.as_object().into_iter().flatten().fold(form, |form, (name, value)| {
        form.text(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    })
}

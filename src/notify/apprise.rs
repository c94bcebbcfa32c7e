//! The `apprise` program, and receivers of the JSON that it posts.

use std::{io, process::Stdio};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    LONGEST_BODY, SEND_TIME, SendError, fit_with_link,
    http::{deliver, post},
    short_title,
};
use crate::domain::{Alert, Fault, JsonPost, NotificationKind, Secret, text};

/// The URL goes in the environment, since any user of the machine can read a command line.
fn command(program: Option<&str>, url: &Secret) -> Command {
    let mut command = Command::new(program.unwrap_or("apprise"));
    command.env("APPRISE_URLS", url.expose()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Has Apprise read the URL, and send nothing.
pub async fn check(program: Option<&str>, url: &Secret, reason: &str) -> Result<(), Fault> {
    let mut command = command(program, url);
    match tokio::time::timeout(SEND_TIME, command.args(["--dry-run", "--body=test"]).output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(()),
        Ok(Ok(_)) => Err(Fault::usage(format!(
            "That URL needs Apprise ({reason}), which does not accept it. `apprise --details` lists the forms that it knows."
        ))),
        Ok(Err(error)) => Err(Fault::usage(format!(
            "That URL needs Apprise: {reason}. The program apprise cannot be run ({}). Install it, as with `pipx install apprise`.",
            error.kind()
        ))),
        Err(_) => Err(SendError::Silent.into()),
    }
}

pub async fn run(program: Option<&str>, url: &Secret, alert: &Alert) -> Result<(), SendError> {
    let failed = |error: io::Error| SendError::Failed(format!("apprise cannot be run ({error})"));
    let mut command = command(program, url);
    command.args(["-v", "--input-format=text", "--notification-type", kind(alert)]);
    command.arg(format!("--title={}", short_title(alert)));
    if let Some(picture) = alert.picture.as_ref().filter(|picture| picture.exists()) {
        command.arg("--attach").arg(picture);
    }
    let mut child = command.spawn().map_err(failed)?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it has ended already, its status says why.
        let _ = stdin.write_all(fit_with_link(alert, LONGEST_BODY, char::len_utf8).as_bytes()).await;
    }
    let output = child.wait_with_output().await.map_err(failed)?;
    if output.status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let complaint = text::pattern("(?:WARNING|ERROR) - (.*)").captures(&log).map(|found| text::one_line(&found[1]));
    Err(SendError::Exit(format!("apprise ended with {}. {}", output.status, complaint.unwrap_or_default())))
}

pub async fn post_json(receiver: &JsonPost, alert: &Alert, picture: Option<Vec<u8>>) -> Result<(), SendError> {
    let attachment =
        |bytes| json!({"filename": "page.jpg", "base64": BASE64_STANDARD.encode(bytes), "mimetype": "image/jpeg"});
    let mut payload = serde_json::Map::from_iter([
        ("version".into(), json!("1.0")),
        ("title".into(), json!(short_title(alert))),
        ("message".into(), json!(fit_with_link(alert, LONGEST_BODY, char::len_utf8))),
        ("attachments".into(), picture.into_iter().map(attachment).collect()),
        ("type".into(), json!(kind(alert))),
    ]);
    for (name, given) in &receiver.fields {
        match payload.shift_remove(name) {
            Some(_) if given.is_empty() => None,
            Some(value) => payload.insert(given.clone(), value),
            None => payload.insert(name.clone(), json!(given)),
        };
    }
    let request = post(receiver.url.clone(), None)?;
    let request = receiver.headers.iter().fold(request, |request, (name, value)| request.header(name, value.expose()));
    deliver(request.json(&payload)).await
}

fn kind(alert: &Alert) -> &'static str {
    match alert.notification.kind {
        NotificationKind::Failure => "failure",
        NotificationKind::Recovery | NotificationKind::Healed => "success",
        NotificationKind::Question | NotificationKind::Approval => "warning",
        _ => "info",
    }
}

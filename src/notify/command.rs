//! Hands an alert to a program: as JSON on its stdin and in variables, and never as arguments that a page could shape.

use std::process::Stdio;

use tokio::{io::AsyncWriteExt, process::Command};

use super::{LONGEST_BODY, SendError, as_json, fit};
use crate::domain::{Alert, text};

pub async fn run(program: &str, arguments: &[String], alert: &Alert) -> Result<(), SendError> {
    let failed = |error: std::io::Error| SendError::Failed(format!("{program} cannot be run ({error})"));
    let mut payload = as_json(alert);
    payload["screenshot"] = serde_json::json!(alert.picture.as_ref().map(|file| file.to_string_lossy()));
    let mut command = Command::new(program);
    command.args(arguments).kill_on_drop(true).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    command
        .env("ERRAND_TITLE", text::one_line(&alert.notification.title))
        .env("ERRAND_BODY", fit(&alert.text(), LONGEST_BODY));
    let mut child = command.spawn().map_err(failed)?;
    let stdin = child.stdin.take();
    // A program that only reads the variables may close its stdin.
    let feed = async { stdin?.write_all(format!("{payload}\n").as_bytes()).await.ok() };
    let output = tokio::join!(feed, child.wait_with_output()).1.map_err(failed)?;
    let said = text::shorten(&text::one_line(&String::from_utf8_lossy(&output.stderr)), 200);
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| SendError::Failed(format!("{program} ended with {}. {said}", output.status)))
}

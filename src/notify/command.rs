//! Hands an alert to a program: as JSON on its stdin and in variables, and never as arguments that a page could shape.

use std::{io, os::unix::fs::FileExt, process::Stdio};

use tokio::process::Command;

use super::{LONGEST_BODY, SendError, as_json, fit};
use crate::domain::{Alert, text};

pub async fn run(program: &str, arguments: &[String], alert: &Alert) -> Result<(), SendError> {
    let failed = |error: io::Error| SendError::Failed(format!("{program} cannot be run ({error})"));
    let mut payload = as_json(alert);
    payload["screenshot"] = serde_json::json!(alert.picture.as_ref().map(|file| file.to_string_lossy()));
    // Files rather than pipes, which a child that the program leaves behind would hold open.
    let (input, errors) = (tempfile::tempfile().map_err(failed)?, tempfile::tempfile().map_err(failed)?);
    input.write_all_at(format!("{payload}\n").as_bytes(), 0).map_err(failed)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .kill_on_drop(true)
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(errors.try_clone().map_err(failed)?);
    command
        .env("ERRAND_TITLE", text::one_line(&alert.notification.title))
        .env("ERRAND_BODY", fit(&alert.text(), LONGEST_BODY));
    let status = command.status().await.map_err(failed)?;
    if status.success() {
        return Ok(());
    }
    let mut start = [0; 1024];
    let length = errors.read_at(&mut start, 0).unwrap_or(0);
    let said = text::shorten(&text::one_line(&String::from_utf8_lossy(&start[..length])), 200);
    Err(SendError::Exit(format!("{program} ended with {status}. {said}")))
}

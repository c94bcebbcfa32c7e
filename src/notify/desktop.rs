//! Desktop popups.
//!
//! Each is shown by a short-lived process. notify-rust takes its bus from the environment, which must be the
//! latest client's and not the daemon's, and it blocks for good on a bus that does not answer.

use std::{collections::BTreeMap, path::Path, process::Stdio, time::Duration};

use tokio::{io::AsyncWriteExt, process::Command};

use crate::domain::{
    Alert, Fault, FaultKind, Notification,
    text::{one_line, plain, shorten},
};

const ANSWER_TIME: Duration = Duration::from_secs(5);

/// Shows a popup through `program`, errand's own binary. With no alert, it only checks that it could.
pub async fn pop_up(program: &Path, desktop: BTreeMap<String, String>, alert: Option<&Alert>) -> Result<(), Fault> {
    let attempt = async {
        let mut command = Command::new(program);
        command.arg0("errand").arg("__popup").env_clear().envs(desktop).kill_on_drop(true);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(&serde_json::to_vec(&alert)?).await?;
        }
        child.wait_with_output().await
    };
    let why = match tokio::time::timeout(ANSWER_TIME, attempt).await {
        Ok(Ok(output)) if output.status.success() => return Ok(()),
        Ok(Ok(output)) => shorten(&one_line(&String::from_utf8_lossy(&output.stderr)), 100),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the bus does not answer".into(),
    };
    Err(FaultKind::Desktop.because(format!(
        "There is no desktop to show popups on ({why}). Notifications wait in `errand inbox`; to get popups, \
         run any errand command from your desktop."
    )))
}

/// The body of the hidden `__popup` command.
pub fn show_from_stdin() -> Result<(), Box<dyn std::error::Error>> {
    let alert: Option<Alert> = serde_json::from_reader(std::io::stdin().lock())?;
    #[cfg(target_os = "macos")]
    let reads_markup = false;
    #[cfg(not(target_os = "macos"))]
    let reads_markup = notify_rust::get_capabilities()?.iter().any(|capability| capability == "body-markup");
    if let Some(alert) = alert {
        let Notification { title, body, .. } = alert.notification;
        let mut body = shorten(&plain(&body), 600);
        if reads_markup {
            body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        }
        let mut popup = notify_rust::Notification::new();
        popup.appname("errand").summary(&one_line(&title)).body(&body);
        alert.picture.map(|file| popup.icon(&file.to_string_lossy()));
        #[cfg(not(target_os = "macos"))]
        {
            use notify_rust::Urgency;

            use crate::domain::Priority;
            popup.urgency(match alert.priority {
                Priority::Low => Urgency::Low,
                Priority::Normal | Priority::High => Urgency::Normal,
                Priority::Urgent => Urgency::Critical,
            });
        }
        popup.show()?;
    }
    Ok(())
}

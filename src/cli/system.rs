//! The commands about errand itself.

use std::{os::unix::process::CommandExt, path::Path};

use jiff::Timestamp;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    Shell,
    args::{DaemonVerb, ServiceVerb},
    output::{self, Output},
};
use crate::{
    daemon::{self, Daemon},
    domain::{Contact, Fault, FaultKind, text},
    protocol::{Finding, Health, PageSpec, request},
};

pub async fn outline(
    shell: &mut Shell,
    page: PageSpec,
    budget: Option<u32>,
    expand: Option<String>,
    find: Option<String>,
) -> Result<Output, Fault> {
    let view =
        shell.call(request::Outline { page, budget: budget.map(|tokens| tokens as usize), expand, find }).await?;
    view.flagged.iter().filter(|_| !shell.json).for_each(|finding| output::tell(finding));
    Ok(Output::new(&view, format!("url: {}\ntitle: {}\n{}", view.url, view.title, view.outline)))
}

pub async fn configure(shell: &mut Shell, key: Option<String>, mut value: Option<String>) -> Result<Output, Fault> {
    let Some(key) = key else {
        let file = shell.home.config_file();
        return Ok(Output::new(&json!({"file": file.to_string_lossy()}), file.display().to_string()));
    };
    if let Some(path) = value.as_mut().filter(|value| key == "browser" && value.contains('/')) {
        *path = std::path::absolute(&path).map_or_else(|_| path.clone(), |path| path.display().to_string());
    }
    if let Some((command, keys)) = key.strip_prefix("keys.").zip(value.as_ref()) {
        crate::tui::check_binding(command, keys)?;
    }
    if let Some(theme) = value.as_ref().filter(|_| key == "ui.theme") {
        crate::tui::check_theme(theme, &shell.home.themes())?;
    }
    let settings = shell.call(request::Configure { changes: vec![(key, value)] }).await?;
    Ok(Output::new(&settings, format!("Saved in {}.", settings.file.display())))
}

pub fn setting(shell: &Shell, key: &str) -> Result<Output, Fault> {
    let all: serde_json::Value =
        toml_edit::de::from_str(&crate::config::Config::text(&shell.home)?).unwrap_or_default();
    let unset = || FaultKind::NotFound.because(format!("{key} is not set. To set it, give a value too."));
    let value = key.split('.').try_fold(&all, |table, name| table.get(name)).ok_or_else(unset)?;
    Ok(Output::new(value, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
}

pub async fn network(shell: &mut Shell) -> Result<Output, Fault> {
    let contacts = shell.call(request::Network).await?;
    let row = |contact: &Contact| {
        [
            contact.kind.to_string(),
            contact.target.clone(),
            contact.count.to_string(),
            text::relative(contact.last_at, Timestamp::now()),
        ]
    };
    Ok(Output::new(
        &contacts,
        output::table(["kind", "target", "times", "last"], contacts.iter().map(row), "errand has contacted no one."),
    ))
}

pub async fn daemon(shell: &Shell, verb: DaemonVerb) -> Result<Output, Fault> {
    let stopped = |text: &str| Output::new(&json!({"running": false, "pid": null}), text.into());
    if let DaemonVerb::Run { stay } = verb {
        let daemon = Daemon::open(shell.home.clone(), stay).await?;
        for mut signals in
            [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].into_iter().flat_map(signal)
        {
            let stopper = daemon.stopper();
            tokio::spawn(async move { signals.recv().await.map(|()| stopper.cancel()) });
        }
        if daemon.serve().await {
            let error = std::process::Command::new(daemon::own_program())
                .arg0("errand")
                .args(std::env::args_os().skip(1))
                .exec();
            return Err(FaultKind::Daemon.because(format!("The daemon could not restart itself: {error}.")));
        }
        return Ok(stopped("The daemon has stopped."));
    }
    let Some((_, _, status)) = daemon::connect_if_running(&shell.home, daemon::environment()).await? else {
        return Ok(stopped("The daemon is not running. Any other command starts it."));
    };
    if matches!(verb, DaemonVerb::Status) {
        return Ok(Output::new(
            &status,
            format!("The daemon is running: errand {}, process {}.", status.version, status.pid),
        ));
    }
    daemon::stop(&shell.home).await?;
    Ok(stopped("The daemon has stopped. Schedules resume with the next errand command."))
}

pub async fn service(shell: &Shell, verb: ServiceVerb) -> Result<Output, Fault> {
    match verb {
        ServiceVerb::Install => daemon::service::install(&shell.home).await,
        ServiceVerb::Uninstall => daemon::service::uninstall(),
    }
    .map(Output::done)
}

pub async fn doctor(shell: &mut Shell) -> Result<Output, Fault> {
    let unreachable =
        |fault: Fault| vec![Finding { name: "daemon".into(), health: Health::Failed, detail: fault.message }];
    let findings = shell.call(request::Doctor).await.unwrap_or_else(unreachable);
    let line = |finding: &Finding| {
        format!("{:<7}{:<9}{}\n", format!("{:?}", finding.health).to_lowercase(), finding.name, finding.detail)
    };
    let failed =
        text::list(findings.iter().filter(|finding| finding.health == Health::Failed).map(|finding| &finding.name));
    let output =
        Output::new(&json!({"ok": failed.is_empty(), "checks": findings}), findings.iter().map(line).collect());
    Ok(if failed.is_empty() { output } else { output.failing(1, format!("fix the {failed} first.")) })
}

pub async fn back_up(shell: &mut Shell, file: &Path) -> Result<Output, Fault> {
    if file == "-" {
        return Err(Fault::usage("A backup goes to a file. Name one, such as errand.tar.gz."));
    }
    let file = crate::files::place_for_output(file)?;
    if file.exists() {
        shell.confirm(&format!("Replace {}?", file.display()))?;
    }
    shell.call(request::Backup { file: file.clone() }).await?;
    Ok(Output::done(format!(
        "Wrote {}. It holds your secrets and their key, so keep it as safe as them.",
        file.display()
    ))
    .with("file", &file))
}

pub async fn restore(shell: &Shell, file: &Path) -> Result<Output, Fault> {
    shell.confirm(&format!(
        "Replace all of errand's tasks, history, secrets, tokens and settings with those of {}?",
        file.display()
    ))?;
    let aside = daemon::restore(&shell.home, file).await?;
    let text = format!(
        "Restored, also any token or grant that you have revoked since. Schedules resume with the next errand command. What was here is in {}.",
        aside.display()
    );
    Ok(Output::done(text).with("replaced", &aside))
}

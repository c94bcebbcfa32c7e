//! `errand inbox`: what has been told, and what is told from now on, here or on another machine.

use std::{collections::BTreeSet, process::Stdio, time::Duration};

use clap::Args;
use jiff::Timestamp;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    time::sleep,
};

use super::{
    Shell,
    output::{self, Output},
    runs::local,
};
use crate::{
    config::write_private,
    daemon,
    domain::{Alert, Channel, Fault, FaultKind, Name, Notification, NotificationId, text},
    notify,
    protocol::{Event, request},
};

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Inbox {
    /// How many entries that you have already read to show; unread ones are always shown
    #[arg(long, short = 'n', default_value_t = 500, conflicts_with = "follow")]
    limit: usize,
    /// Keep printing alerts as they go out; with --json, one to a line
    #[arg(long, short)]
    follow: bool,
    /// Raise each as a popup on this desktop
    #[arg(long, requires = "follow")]
    desktop: bool,
    /// Follow the errand on another machine, reconnecting and catching up
    #[arg(long, value_name = "HOST", requires = "follow")]
    ssh: Option<String>,
    /// How errand is started there
    #[arg(
        long,
        value_name = "COMMAND",
        requires = "ssh",
        default_value = "PATH=$PATH:~/.cargo/bin:~/.local/bin errand"
    )]
    ssh_errand: String,
    /// Begin with the alerts that have gone out since this one
    #[arg(long, value_name = "ID", requires = "follow")]
    after: Option<NotificationId>,
    /// Say first where the stream begins, for the other end of --ssh
    #[arg(long, hide = true)]
    relayed: bool,
}

fn in_words(mark: char, at: Timestamp, Notification { title, body, .. }: &Notification) -> String {
    format!("{mark} {}  {}\n    {}\n", local(at), text::one_line(title), body.replace('\n', "\n    "))
}

pub async fn run(shell: &mut Shell, inbox: Inbox) -> Result<Output, Fault> {
    if inbox.desktop {
        notify::pop_up(&daemon::own_program(), daemon::environment().desktop(), None).await?;
    }
    match &inbox.ssh {
        Some(host) => return follow_remote(shell, &inbox, host).await,
        None if inbox.follow => return follow(shell, &inbox).await,
        None => {}
    }
    let mut entries = shell.call(request::Inbox { mark_read: true }).await?;
    let mut read = 0;
    entries.retain(|entry| {
        read += usize::from(entry.read);
        !entry.read || read <= inbox.limit
    });
    if let Some(older @ 1..) = read.checked_sub(inbox.limit) {
        output::tell(&format!(
            "{older} older entries that you have read are not shown. `errand inbox -n {read}` shows all."
        ));
    }
    // The newest comes last, next to the prompt.
    let mut text = String::new();
    for entry in entries.iter().rev() {
        text += &in_words(if entry.read { ' ' } else { '*' }, entry.at, &entry.notification);
    }
    // A channel that is down gives the same reason for many entries.
    let unread = entries.iter().filter(|entry| !entry.read);
    let reasons: BTreeSet<_> =
        unread.filter_map(|entry| entry.undelivered.as_ref()).flat_map(|why| why.lines()).collect();
    text.extend(reasons.iter().map(|why| format!("\n{why}")));
    Ok(Output::new(&entries, if entries.is_empty() && read == 0 { "The inbox is empty.".into() } else { text }))
}

async fn show(alert: &Alert, inbox: &Inbox, json: bool) {
    let line =
        if json { output::json_text(&serde_json::json!(alert)) } else { in_words('*', alert.at, &alert.notification) };
    if !output::say(&line) {
        std::process::exit(0);
    }
    if inbox.desktop && alert.goes_to(Channel::DESKTOP) {
        let shown = notify::pop_up(&daemon::own_program(), daemon::environment().desktop(), Some(alert)).await;
        shown.unwrap_or_else(|fault| output::tell(&fault.message));
    } else if !json && alert.goes_to(Channel::TERMINAL) {
        notify::terminal::ring(&alert.notification);
    }
}

async fn follow(shell: &mut Shell, inbox: &Inbox) -> Result<Output, Fault> {
    if inbox.relayed {
        // The other end holds stdin open, so its end is that of the connection.
        std::thread::spawn(|| {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            std::process::exit(0);
        });
    }
    let mut last = inbox.after;
    let (mut client, mut events) = daemon::connect(&shell.home, daemon::environment()).await?;
    loop {
        let subscribed = client.call(request::Subscribe { attended: false }).await;
        let mut alerts = subscribed.and(client.call(request::Alerts).await).unwrap_or_default();
        if last.is_none() {
            last = Some(alerts.last().map_or(0.into(), |alert| alert.id));
        }
        if inbox.relayed {
            output::say(&text::list(last));
        }
        loop {
            for alert in alerts.iter().filter(move |alert| Some(alert.id) > last) {
                show(alert, inbox, shell.json).await;
            }
            last = last.max(alerts.last().map(|alert| alert.id));
            alerts = match events.recv().await {
                Some(Event::Alert(alert)) => vec![*alert],
                Some(Event::Lagged) => client.call(request::Alerts).await.unwrap_or_default(),
                Some(_) => Vec::new(),
                None => break,
            };
        }
        // A daemon that the user has stopped is not started again from here.
        (client, events) = loop {
            sleep(Duration::from_millis(500)).await;
            if let Ok(Some((client, events, _))) = daemon::connect_if_running(&shell.home, daemon::environment()).await
            {
                break (client, events);
            }
        };
    }
}

/// The place in the stream is kept in a file, so that it also catches up after this machine has been off.
async fn follow_remote(shell: &Shell, inbox: &Inbox, host: &str) -> Result<Output, Fault> {
    shell.home.create()?;
    let bookmark =
        shell.home.data().join(format!("followed-{}-{}", Name::from_words(host), &text::checksum(host)[..8]));
    let mut last = inbox.after.or_else(|| std::fs::read_to_string(&bookmark).ok()?.trim().parse().ok());
    let mut pause = Duration::from_secs(1);
    loop {
        let after = last.map(|id| format!(" --after {id}")).unwrap_or_default();
        let mut ssh = tokio::process::Command::new("ssh");
        ssh.args(["-o", "ServerAliveInterval=15", "-o", "ConnectTimeout=20", "--", host]);
        ssh.arg(format!("{} inbox --follow --json --relayed{after}", inbox.ssh_errand));
        let spawned = ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let mut ssh =
            spawned.map_err(|error| Fault::usage(format!("ssh cannot be run ({error}). Install OpenSSH's client.")))?;
        let mut lines = ssh.stdout.take().map(|stdout| BufReader::new(stdout).lines());
        // Anything else is a login script's chatter.
        while let Some(Ok(Some(line))) =
            futures::future::OptionFuture::from(lines.as_mut().map(|lines| lines.next_line())).await
        {
            if let Ok(alert) = serde_json::from_str::<Alert>(&line) {
                show(&Alert { picture: None, ..alert.clone() }, inbox, shell.json).await;
                last = Some(alert.id);
            } else if let Ok(start) = line.parse() {
                (last, pause) = (Some(start), Duration::from_secs(1));
                output::tell(&format!("Following {host}."));
            }
            last.map(|id| write_private(&bookmark, id.to_string().as_bytes()))
                .transpose()
                .map_err(|error| shell.home.unusable(&error))?;
        }
        if matches!(ssh.wait().await.ok().and_then(|status| status.code()), Some(2 | 126 | 127)) {
            let why = format!(
                "errand could not be started on {host}. Install this version there, or give its path with --ssh-errand."
            );
            return Err(FaultKind::Daemon.because(why));
        }
        output::tell(&format!("No connection to {host}; trying again in {} s.", pause.as_secs()));
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

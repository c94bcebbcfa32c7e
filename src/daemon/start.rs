//! Reaches the daemon, starting one if there is none, as tmux does.

use std::{process::Stdio, time::Duration};

use tokio::{
    net::UnixStream,
    process::Child,
    time::{Instant, sleep, timeout},
};

use super::{
    Client, Events,
    socket::{request_socket, try_lock},
};
use crate::{
    config::Home,
    domain::{Fault, FaultKind, RunStatus},
    protocol::{Environment, Status, request},
};

const START_TIME: Duration = Duration::from_secs(60);
const IDLE_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);

fn stuck(home: &Home) -> Fault {
    FaultKind::Daemon.because(format!(
        "The daemon does not answer. See {}, and end the process `errand daemon run`.",
        home.log_file().display()
    ))
}

/// Any version will do here, so that an old daemon can be stopped.
pub async fn connect_if_running(
    home: &Home,
    environment: Environment,
) -> Result<Option<(Client, Events, Status)>, Fault> {
    let deadline = Instant::now() + START_TIME;
    let socket = loop {
        match UnixStream::connect(home.socket()).await {
            Ok(socket) => break socket,
            Err(_) if !request_socket(home) => return Ok(None),
            Err(_) if Instant::now() > deadline => return Err(stuck(home)),
            Err(_) => sleep(POLL * 10).await,
        }
    };
    if !super::is_own_user(&socket) {
        return Err(FaultKind::Daemon.because(format!(
            "{} belongs to another user. Set ERRAND_HOME to a folder of your own.",
            home.socket().display()
        )));
    }
    let (client, events) = Client::over(socket);
    let status = timeout(START_TIME, client.call(request::Hello { environment })).await.map_err(|_| stuck(home))?;
    // One that is just stopping hangs up.
    Ok(status.ok().map(|status| (client, events, status)))
}

pub async fn connect(home: &Home, environment: Environment) -> Result<(Client, Events), Fault> {
    let (mut deadline, mut child) = (Instant::now() + START_TIME, None::<Child>);
    while Instant::now() < deadline {
        if let Some((mut client, events, status)) = connect_if_running(home, environment.clone()).await? {
            if is_older(&status.version) && !status.stays && becomes_idle(&client).await {
                stop_older(home, &client).await?;
                deadline = Instant::now() + START_TIME;
                continue;
            }
            if status.version != crate::VERSION {
                let versions =
                    format!("The daemon is errand {}, and this is errand {}", status.version, crate::VERSION);
                return Err(FaultKind::Daemon.because(format!("{versions}. Run `errand daemon stop` and try again.")));
            }
            client.has_config_error = status.has_config_error;
            return Ok((client, events));
        }
        if let Some(ended) = child.take_if(|child| !matches!(child.try_wait(), Ok(None))) {
            // One that only lost the race for the lock is no failure.
            match startup_error(ended).await {
                Some(fault) if fault.kind == FaultKind::Daemon => {}
                fault => return Err(fault.unwrap_or_else(|| stuck(home))),
            }
        }
        if child.is_none() {
            home.create()?;
            if try_lock(home)?.is_some() {
                child = Some(spawn(home).map_err(|error| home.unusable(&error))?);
            }
        }
        sleep(POLL).await;
    }
    Err(stuck(home))
}

fn is_older(version: &str) -> bool {
    let numbers = |version: &str| version.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>();
    numbers(version) < numbers(crate::VERSION)
}

/// False if a run is still under way after a short wait. A daemon is never replaced in the middle of one.
async fn becomes_idle(client: &Client) -> bool {
    let deadline = Instant::now() + IDLE_WAIT;
    while Instant::now() < deadline {
        let runs = client.call(request::Runs { task: None, limit: 1000 }).await.unwrap_or_default();
        if runs.iter().all(|run| run.status != RunStatus::Running) {
            return true;
        }
        sleep(POLL * 40).await;
    }
    false
}

async fn stop_older(home: &Home, client: &Client) -> Result<(), Fault> {
    let deadline = Instant::now() + START_TIME;
    let _ = client.call(request::Stop).await;
    // Another client may start the new daemon at once, so the lock need never be seen free.
    while let Ok(Some((_, _, status))) = connect_if_running(home, super::environment()).await
        && is_older(&status.version)
    {
        if Instant::now() > deadline {
            return Err(stuck(home));
        }
        sleep(POLL).await;
    }
    Ok(())
}

async fn startup_error(child: Child) -> Option<Fault> {
    let mut said: serde_json::Value = serde_json::from_slice(&child.wait_with_output().await.ok()?.stdout).ok()?;
    serde_json::from_value(said["error"].take()).ok()
}

fn spawn(home: &Home) -> std::io::Result<Child> {
    // What the runtime prints when it aborts goes to the log too.
    let log = crate::logging::open(&home.log_file())?;
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command.args(["daemon", "run", "--json"]).current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
    if std::env::var_os(Home::VARIABLE).is_some_and(|folder| !folder.is_empty()) {
        command.env(Home::VARIABLE, home.data());
    }
    command.envs(super::environment().browser().map(|browser| (Environment::BROWSER, browser)));
    // Keys come with each client, and the browser must not inherit them.
    for name in Environment::model_variables() {
        command.env_remove(name);
    }
    // SAFETY: setsid is safe between fork and exec. A session of its own lets the daemon outlive the terminal.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }.spawn()
}

pub async fn stop(home: &Home) -> Result<(), Fault> {
    let Some((client, ..)) = connect_if_running(home, super::environment()).await? else { return Ok(()) };
    // It may be gone before it answers.
    let _ = client.call(request::Stop).await;
    let deadline = Instant::now() + START_TIME;
    while try_lock(home)?.is_none() {
        if Instant::now() > deadline {
            return Err(stuck(home));
        }
        sleep(POLL).await;
    }
    Ok(())
}

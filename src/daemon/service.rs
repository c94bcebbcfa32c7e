//! Has the system start the daemon: a systemd user unit, or a launchd agent.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use etcetera::BaseStrategy;

use crate::{
    config::{Home, write_private},
    domain::{Fault, FaultKind, text},
    protocol::{self, Environment},
};

const UNIT: &str = "errand.service";
const LABEL: &str = "errand.daemon";
/// A service gets next to none of the user's variables, and these decide where things are.
const KEPT_VARIABLES: [&str; 5] = ["PATH", "LANG", "XDG_CONFIG_HOME", "XDG_DATA_HOME", Environment::BROWSER];
const HAS_LAUNCHD: bool = cfg!(target_os = "macos");

fn file() -> Result<PathBuf, Fault> {
    let usual = etcetera::choose_base_strategy()
        .map_err(|_| FaultKind::Config.because("There is no home folder. Set HOME."))?;
    Ok(match HAS_LAUNCHD {
        true => usual.home_dir().join(format!("Library/LaunchAgents/{LABEL}.plist")),
        false => usual.config_dir().join("systemd/user").join(UNIT),
    })
}

/// Returns what was done, in words.
pub async fn install(home: &Home) -> Result<String, Fault> {
    let file = file()?;
    let failed = |error: std::io::Error| {
        FaultKind::Storage.because(format!("Cannot write {}: {error}. Check its folder.", file.display()))
    };
    let program = std::env::current_exe().map_err(failed)?;
    let own_home =
        std::env::var_os(Home::VARIABLE).map(|_| (Home::VARIABLE, home.data().to_string_lossy().into_owned()));
    let variables: Vec<_> =
        KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))).chain(own_home).collect();
    let definition = if HAS_LAUNCHD { agent(&program, &variables) } else { unit(&program, &variables) };
    file.parent()
        .map(std::fs::create_dir_all)
        .transpose()
        .and_then(|_| write_private(&file, definition.as_bytes()))
        .map_err(failed)?;
    let unstarted = |why: String| {
        FaultKind::Daemon.because(format!(
            "{} is written, but {why}. With no service manager, put `@reboot {} daemon run --stay` in your crontab.",
            file.display(),
            program.display()
        ))
    };
    let mut said = format!("errand now starts by itself, through {}.", file.display());
    if HAS_LAUNCHD {
        let _ = call("launchctl", &["bootout", &format!("{}/{LABEL}", launchd_domain())]);
        call("launchctl", &["bootstrap", &launchd_domain(), &file.to_string_lossy()]).map_err(unstarted)?;
    } else {
        call("systemctl", &["--user", "daemon-reload"]).map_err(unstarted)?;
        call("systemctl", &["--user", "enable", "--now", UNIT]).map_err(unstarted)?;
        if let Err(why) = call("loginctl", &["enable-linger"]) {
            said += &format!("\nIt stops when you log out, since {why}. Run `sudo loginctl enable-linger $USER`.");
        }
    }
    // The service waits for a daemon that a command has started, and takes over from it.
    if let Some((client, _, _)) =
        super::connect_if_running(home, super::environment()).await?.filter(|(.., status)| !status.stays)
    {
        let _ = client.call(protocol::request::Stop).await;
    }
    Ok(said)
}

pub fn uninstall() -> Result<String, Fault> {
    let file = file()?;
    if !file.exists() {
        return Ok("No service is installed.".into());
    }
    let _ = match HAS_LAUNCHD {
        true => call("launchctl", &["bootout", &format!("{}/{LABEL}", launchd_domain())]),
        false => call("systemctl", &["--user", "disable", "--now", UNIT]),
    };
    std::fs::remove_file(&file)
        .map_err(|error| FaultKind::Storage.because(format!("Cannot remove {}: {error}.", file.display())))?;
    Ok("The service is removed. Schedules resume with the next errand command.".into())
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn call(program: &str, arguments: &[&str]) -> Result<(), String> {
    let why = match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => text::one_line(&String::from_utf8_lossy(&output.stderr)),
        Err(error) => error.to_string(),
    };
    Err(format!("{program} failed ({})", text::shorten(&why, 200)))
}

fn unit(program: &Path, variables: &[(&str, String)]) -> String {
    let quoted = |word: &str| {
        format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
    };
    let environment: String =
        variables.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
    // Only the daemon is signalled, so that it ends its runs before their browser goes.
    format!(
        "[Unit]\nDescription=errand\n\n[Service]\nExecStart={} daemon run --stay\n{environment}\
         Restart=on-failure\nRestartSec=5\nKillMode=mixed\n\n[Install]\nWantedBy=default.target\n",
        quoted(&program.to_string_lossy())
    )
}

fn agent(program: &Path, variables: &[(&str, String)]) -> String {
    let string = |word: &str| format!("<string>{}</string>", word.replace('&', "&amp;").replace('<', "&lt;"));
    let arguments = [&program.to_string_lossy(), "daemon", "run", "--stay"].map(string).concat();
    let environment: String =
        variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key>{}\n\
         <key>ProgramArguments</key><array>{arguments}</array>\n<key>EnvironmentVariables</key><dict>{environment}</dict>\n\
         <key>RunAtLoad</key><true/>\n<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n</dict></plist>\n",
        string(LABEL)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_stay_one_word() {
        let (program, variables) = (Path::new("/my apps/50%/errand"), [("ERRAND_HOME", "/a \"b\" & <c".to_owned())]);
        let unit = unit(program, &variables);
        assert!(unit.contains(
            "ExecStart=\"/my apps/50%%/errand\" daemon run --stay\nEnvironment=\"ERRAND_HOME=/a \\\"b\\\" & <c\"\n"
        ));
        assert!(agent(program, &variables).contains("<key>ERRAND_HOME</key><string>/a \"b\" &amp; &lt;c</string>"));
    }
}

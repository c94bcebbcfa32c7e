//! Tries each thing that errand depends on.

use super::machine;
use crate::{
    config::KeyPlace,
    domain::{BrowserView, Fault, Provider, Purpose, text},
    engine::{Caller, Engine},
    files::find_program,
    notify,
    page::Setup,
    protocol::{Finding, Health},
    tools::PROGRAMS,
};

impl Engine {
    pub(in crate::engine) async fn remote_browsers(&self, probing: bool) -> Result<Vec<BrowserView>, Fault> {
        let browsers = &self.config()?.browsers;
        if probing {
            self.runner.fleet.probe(browsers).await;
        }
        Ok(self.runner.fleet.views(browsers))
    }

    pub(in crate::engine) async fn doctor(&self, caller: &Caller) -> Vec<Finding> {
        let (loaded, environment) = (self.runner.config.valid(), &caller.environment);
        let config = self.config().unwrap_or_default();
        let root = std::path::Path::new("/");
        let browser = async {
            let chosen = config.browser(environment);
            let path = crate::browser::find_browser(chosen.as_deref(), false)?;
            let advised = |fault: Fault| {
                fault
                    .kind
                    .because(format!("{fault} {}", text::list(machine::browser_advice(root, Some(&path)))).trim_end())
            };
            self.runner.browsers.visit(chosen.as_deref(), Setup::default()).await.map_err(advised)?;
            let root =
                if rustix::process::geteuid().is_root() { "; as root, it runs without its own sandbox" } else { "" };
            Ok(format!("{} at {}{root}", self.runner.browsers.product().await.unwrap_or_default(), path.display()))
        };
        let sandbox = self
            .runner
            .workers
            .check("function run() {}", config.limits)
            .await
            .map(|_| "scripts run in a locked-down process".into());
        let vault = self.runner.vault.key_place().await.map(|place| {
            let Some(place) = place else { return "empty".into() };
            let is_fallback = place == KeyPlace::File && config.vault_key == KeyPlace::Keyring;
            let warning = ", as there was no unlocked keyring; a copy of errand's home gives the secrets away";
            format!("its key is in {}{}", self.runner.vault.describe(place), if is_fallback { warning } else { "" })
        });
        let store = self.store().clone();
        let store = match tokio::task::spawn_blocking(move || store.dump(std::io::sink())).await {
            Ok(Ok(_)) if self.store().has_failed() => {
                Err(Fault::usage("A write has failed. Make room on the disk; errand then goes on by itself."))
            }
            Ok(read) => {
                read.map(|count| format!("its {} can be read", text::count(count, "record"))).map_err(Fault::from)
            }
            Err(error) => Err(Fault::usage(error.to_string())),
        };
        let fonts = match machine::lacks_fonts(root) {
            true => {
                Err(Fault::usage("None was found, so pages may show no text. Install some, such as fonts-dejavu-core."))
            }
            false => Ok("there are some".into()),
        };
        let service = match machine::lingers(root, &std::env::var("USER").unwrap_or_default()) {
            _ if !self.stays => Err(
                "errand is not one, so after a reboot schedules wait for your next command. See `errand service install`.",
            ),
            Some(false) => Err("systemd stops errand when you log out. Run `sudo loginctl enable-linger $USER`."),
            _ => Ok("errand runs as one".into()),
        };
        let desktop =
            notify::pop_up(&self.program, environment.desktop(), None).await.map(|()| "popups can be shown".into());
        let model = config.model_for(Purpose::Write, environment).and_then(|chosen| {
            let none = || {
                Fault::usage(
                    "None, so only the built-in recipes work. Add one in Settings, or with `errand model add`.",
                )
            };
            let model = chosen.ok_or_else(none)?.config;
            // OpenRouter gives the cost of each call.
            let is_priced = config.price(&model).is_some() || model.provider() == Provider::OpenRouter;
            match config.unpriced(&model.model, Purpose::Agent).filter(|_| !is_priced) {
                Some(warning) => Err(Fault::usage(warning)),
                None => Ok(format!("{} through {}; `errand model test` tries it", model.model, model.provider())),
            }
        });
        let missing: Vec<_> = PROGRAMS.into_iter().filter(|name| find_program(name.as_ref()).is_err()).collect();
        let programs = match missing[..] {
            [] => Ok(format!("{} are there", text::list(PROGRAMS))),
            _ => Err(Fault::usage(format!("Install {}, for the tools of that name.", text::list(missing)))),
        };
        let finding = |name: &str, otherwise, outcome: Result<String, Fault>| match outcome {
            Ok(detail) => Finding { name: name.into(), health: Health::Ok, detail },
            Err(fault) => Finding { name: name.into(), health: otherwise, detail: fault.message },
        };
        let mut remote = Vec::new();
        if let Some(address) = config.remote.socket() {
            remote.push(finding(
                "remote",
                Health::Failed,
                self.listen_as_configured().await.map(|()| format!("listening on {address}")),
            ));
        }
        for view in self.remote_browsers(true).await.unwrap_or_default() {
            let (health, detail) = (
                if view.error.is_some() { Health::Failed } else { Health::Ok },
                format!("{}, {}", view.name, view.in_words()),
            );
            remote.push(Finding { name: "fleet".into(), health, detail });
        }
        let mut findings = vec![
            finding("home", Health::Failed, Ok(self.runner.home.data().display().to_string())),
            finding(
                "config",
                Health::Failed,
                self.toolbox
                    .check_names(&config)
                    .await
                    .and(loaded)
                    .map(|_| self.runner.home.config_file().display().to_string()),
            ),
            finding("browser", Health::Failed, browser.await),
            finding("sandbox", Health::Failed, sandbox),
            finding("store", Health::Failed, store),
            finding("vault", Health::Failed, vault),
            finding("fonts", Health::Note, fonts),
            finding("service", Health::Note, service.map_err(Fault::usage)),
            finding("desktop", Health::Note, desktop),
            finding("model", Health::Note, model),
            finding("programs", Health::Note, programs),
        ];
        findings.extend(self.channel_findings().await);
        findings.extend(remote);
        findings
    }
}

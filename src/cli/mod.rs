//! The command line. Like the UI, it only speaks the protocol.

mod args;
mod authorization;
mod bulk;
mod changes;
mod channels;
mod cookies;
mod credentials;
mod demo;
mod flags;
mod folder;
mod help;
mod history;
mod inbox;
mod input;
mod jobs;
mod mcp;
mod memory;
mod models;
mod new;
mod offer;
mod option_flags;
mod output;
mod pages;
mod progress;
mod proposal;
mod remote;
mod runs;
mod scripts;
mod system;
mod tasks;
mod tools;

use std::{ffi::OsString, process::ExitCode};

use serde_json::json;

use self::{
    args::{Cli, Verb},
    output::Output,
};
use crate::{
    config::Home,
    daemon::{self, Client, Events},
    domain::{Fault, FaultKind},
    protocol::{Event, Request},
    tui::Opening,
};

/// Runs the `errand` command with this process's arguments.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // errand's own child processes; they must stay free of threads and of the runtime.
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some("__worker") => return child_exit(crate::sandbox::serve()),
        Some("__reader") => return child_exit(crate::sandbox::serve_readers()),
        Some("__tool") => return child_exit(crate::tools::serve()),
        Some("__confined") => return child_exit(crate::sandbox::become_confined()),
        Some("__popup") => return child_exit(crate::notify::show_from_stdin()),
        _ => {}
    }
    let json = arguments.iter().take_while(|argument| *argument != "--").any(|argument| argument == "--json");
    if arguments.iter().skip(1).filter(|argument| *argument != "--json").eq(["help", "scripts"]) {
        return scripts::reference().print(json);
    }
    let cli = match help::parse(arguments) {
        Ok(cli) => cli,
        Err(error) if !json => error.exit(),
        Err(error) if error.use_stderr() => {
            return Output::from(Fault::usage(error.to_string().trim().trim_start_matches("error: "))).print(true);
        }
        Err(help) => return Output::new(&json!({"text": help.to_string()}), String::new()).print(true),
    };
    let output = match runtime() {
        Ok(runtime) => {
            let output = runtime.block_on(Box::pin(dispatch(cli)));
            runtime.shutdown_background();
            output
        }
        Err(error) => Err(FaultKind::Daemon.because(format!("errand could not start: {error}."))),
    };
    output.unwrap_or_else(Output::from).print(json)
}

/// One thread by default: a run is a series of small messages, and each hop between threads would add to its time.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    use tokio::runtime::Builder;
    let has_threads = std::env::var("TOKIO_WORKER_THREADS").is_ok_and(|count| count.parse::<u8>().is_ok_and(|n| n > 1));
    if has_threads { Builder::new_multi_thread() } else { Builder::new_current_thread() }.enable_all().build()
}

fn child_exit(outcome: Result<(), Box<dyn std::error::Error>>) -> ExitCode {
    outcome.map_or_else(
        |error| Output::from(FaultKind::Daemon.because(error.to_string())).print_bare(),
        |()| ExitCode::SUCCESS,
    )
}

async fn dispatch(cli: Cli) -> Result<Output, Fault> {
    let shell = &mut Shell { home: Home::find()?, link: None, json: cli.json, yes: cli.yes };
    let Some(verb) = cli.verb else { return pages::open_ui(shell, Opening::Usual).await };
    match verb {
        Verb::Demo => demo::run().await,
        Verb::New(new) => new::run(shell, new).await,
        Verb::Add(add) => tasks::add(shell, add).await,
        Verb::Set(set) => tasks::set(shell, set).await,
        Verb::Check { file, port: false } => scripts::check(shell, &file).await,
        Verb::Check { file, port: true } => scripts::port(shell, &file).await,
        Verb::Types => Ok(scripts::types()),
        Verb::Ls { tag, failing } => tasks::list(shell, tag, failing).await,
        Verb::Revise { name, request, grants } => new::revise(shell, name, request, grants.grants()?).await,
        Verb::Results(results) => history::results(shell, results).await,
        Verb::State { name, reset } => history::state(shell, name, reset).await,
        Verb::Changes(wanted) => changes::show(shell, wanted).await,
        Verb::Versions { name } => history::versions(shell, name).await,
        Verb::Diff { name, versions } => history::diff(shell, name, versions).await,
        Verb::Rollback { name, to } => history::roll_back(shell, name, to).await,
        Verb::Channel(verb) => channels::run(shell, verb).await,
        Verb::Service(verb) => system::service(shell, verb).await,
        Verb::Show { name } => tasks::show(shell, name).await,
        Verb::Enable(which) => tasks::enable(shell, which, true).await,
        Verb::Disable(which) => tasks::enable(shell, which, false).await,
        Verb::Edit { name, script } => tasks::edit(shell, name, script).await,
        Verb::Export { names, dir: None } => tasks::export(shell, names).await,
        Verb::Export { names, dir: Some(dir) } => folder::export(shell, names, &dir).await,
        Verb::Apply(flags) => folder::apply(shell, flags).await,
        Verb::Import { file, url } => tasks::import(shell, &file, url).await,
        Verb::Approve { name: Some(name), .. } => tasks::approve(shell, name).await,
        Verb::Approve { name: None, .. } => tasks::approve_all(shell).await,
        Verb::Rm { tasks, purge } => bulk::remove(shell, tasks, purge).await,
        Verb::Undo { names, list } => bulk::undo(shell, names, list).await,
        Verb::Exec { file, url, inputs, grants, page } => {
            scripts::exec(shell, &file, url, &inputs, &grants, &page).await
        }
        Verb::Run { tasks, input } => bulk::run(shell, tasks, &input).await,
        Verb::Cancel { name_or_run } => runs::cancel(shell, name_or_run).await,
        Verb::Runs { name, limit } => runs::list(shell, name, limit).await,
        Verb::Logs { follow, name_or_run } => runs::logs(shell, name_or_run, follow).await,
        Verb::Inbox(flags) => inbox::run(shell, flags).await,
        Verb::Answer { question } => runs::answer(shell, question).await,
        Verb::Outline { url, expand, find, budget, grants, page } => {
            system::outline(shell, page.spec(&url, &grants)?, budget, expand, find).await
        }
        Verb::Open { url, login } => pages::browse(shell, &url, login, false, false).await,
        Verb::Record { url, login, window } => pages::browse(shell, &url, login, true, window).await,
        Verb::Watch { name_or_run } => pages::watch(shell, name_or_run).await,
        Verb::Ask { question, url, grants, page } => pages::ask(shell, question, page.spec(&url, &grants)?).await,
        Verb::Transcribe { file } => pages::transcribe(shell, file).await,
        Verb::Tool(verb) => tools::run(shell, verb).await,
        Verb::Do(flags) => jobs::run(shell, flags).await,
        Verb::Jobs(flags) => jobs::manage(shell, flags).await,
        Verb::Memory(verb) => memory::run(shell, verb).await,
        Verb::Notion(verb) => memory::notion(shell, verb).await,
        Verb::Sites { forget } => memory::sites(shell, forget).await,
        Verb::Mcp(verb) => mcp::run(shell, verb).await,
        Verb::Skills { workspace } => tools::skills(shell, &workspace).await,
        Verb::Secret(verb) => credentials::secret(shell, verb).await,
        Verb::Login(login) => credentials::login(shell, login).await,
        Verb::Model(verb) => models::run(shell, verb).await,
        Verb::Usage => models::usage(shell).await,
        Verb::Config { key: Some(key), value: None, unset: false } => system::setting(shell, &key),
        Verb::Config { key, value, .. } => system::configure(shell, key, value).await,
        Verb::Remote(verb) => remote::run(shell, verb).await,
        Verb::Browser(verb) => remote::browser(shell, verb).await,
        Verb::Network => system::network(shell).await,
        Verb::Daemon(verb) => system::daemon(shell, verb).await,
        Verb::Backup { file } => system::back_up(shell, &file).await,
        Verb::Restore { file } => system::restore(shell, &file).await,
        Verb::Man { folder } => help::manual(&folder),
        Verb::Doctor => system::doctor(shell).await,
        Verb::Completions { shell } => Ok(help::completions(shell)),
    }
}

/// What every command works with. It connects on first use, so that bad input starts no daemon.
struct Shell {
    home: Home,
    link: Option<(Client, Events)>,
    json: bool,
    yes: bool,
}

impl Shell {
    async fn link(&mut self) -> Result<&mut (Client, Events), Fault> {
        let link = match self.link.take() {
            Some(link) => link,
            None => {
                let link = daemon::connect(&self.home, daemon::environment()).await?;
                if link.0.has_config_error {
                    output::tell("config.toml has an error, so the last good config is in use. See `errand doctor`.");
                }
                link
            }
        };
        Ok(self.link.insert(link))
    }

    async fn call<R: Request>(&mut self, request: R) -> Result<R::Reply, Fault> {
        self.link().await?.0.call(request).await
    }

    /// Like [`Self::call`], with the command's progress on stderr.
    async fn call_with_progress<R: Request>(&mut self, request: R) -> Result<R::Reply, Fault> {
        let (client, events) = self.link().await?;
        let mut reply = std::pin::pin!(client.call(request));
        loop {
            tokio::select! {
                biased;
                Some(event) = events.recv() => if let Event::Progress(text) = event {
                    output::tell(&format!("· {text}"));
                },
                reply = &mut reply => return reply,
            }
        }
    }

    fn confirm(&self, question: &str) -> Result<(), Fault> {
        if self.yes || input::ask(&format!("{question} [y/N] "))?.to_lowercase().starts_with('y') {
            return Ok(());
        }
        Err(FaultKind::Approval.because("Nothing was changed."))
    }
}

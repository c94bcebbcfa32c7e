//! The command line's grammar. The comments here are its help.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{
    bulk::Selection,
    channels::ChannelVerb,
    credentials::{Login, SecretVerb},
    flags::{GrantFlags, InputFlags},
    history::Results,
    inbox::Inbox,
    models::ModelVerb,
    new::New,
    option_flags::PageFlags,
    tasks::{Add, Chosen, Set},
};
use crate::domain::Name;

/// Prompt once, automate forever. With no command, opens the terminal UI.
#[derive(Parser)]
#[command(name = "errand", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub verb: Option<Verb>,
    /// Print one JSON value, also on failure
    #[arg(long, global = true, overrides_with = "json", help_heading = "Output")]
    pub json: bool,
    /// Answer questions with yes; it overrides no check and grants nothing that only a model asked for
    #[arg(long, short, global = true, overrides_with = "yes", help_heading = "Output")]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Try errand on a bundled shop, with no key and no network
    Demo,
    /// Make a task from a request in plain words
    New(New),
    /// Make a task from a script of your own
    Add(Add),
    /// Change the address, schedule, grants or options of one or more tasks
    Set(Set),
    /// Change a task in plain words
    Revise {
        name: String,
        /// Such as "below $15" or "also tell me the delivery time"
        request: String,
        #[command(flatten)]
        grants: GrantFlags,
    },
    /// Run a script once, without storing a task
    Exec {
        file: PathBuf,
        /// Its page; by default the first that the script names
        #[arg(long)]
        url: Option<String>,
        #[command(flatten)]
        inputs: InputFlags,
        #[command(flatten)]
        grants: GrantFlags,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Check a script without running it, and list the grants that it needs
    Check {
        file: PathBuf,
        /// Have the model rewrite what is refused, and show that as a diff
        #[arg(long)]
        port: bool,
    },
    /// Print the script API for TypeScript, as a .d.ts file
    Types,
    /// Run tasks now and wait for them
    Run {
        #[command(flatten)]
        tasks: Selection,
        /// For this run alone, which then has no state or baseline
        #[arg(long, value_name = "KEY=VALUE")]
        input: Vec<String>,
    },
    /// Stop a run, or a task's latest run
    Cancel { name_or_run: String },
    /// List the tasks
    #[command(alias = "list")]
    Ls {
        /// Only those with this tag
        #[arg(long)]
        tag: Option<Name>,
        /// Only those whose last run failed
        #[arg(long)]
        failing: bool,
    },
    /// Show a task and its script
    Show { name: String },
    /// List runs, newest first
    Runs {
        name: Option<String>,
        #[arg(long, short = 'n', default_value_t = 100)]
        limit: usize,
    },
    /// Print the log of a run, or of a task's latest run
    Logs {
        /// Keep printing until the run ends; for a scheduled task, through its later runs too
        #[arg(long, short)]
        follow: bool,
        name_or_run: Option<String>,
    },
    /// Print the results of successful runs, as JSON lines or CSV
    Results(Results),
    /// Show what a task remembers between runs
    State {
        name: String,
        /// Forget it, and the baseline
        #[arg(long)]
        reset: bool,
    },
    /// Show what changed in a task's result
    Changes(super::changes::Changes),
    /// List the versions of a task's script
    Versions { name: String },
    /// Show what a version changed, or the difference between two
    Diff {
        name: String,
        #[arg(value_name = "VERSION", num_args = 0..=2)]
        versions: Vec<u32>,
    },
    /// Go back to the script before the current one
    Rollback {
        name: String,
        /// Another version
        #[arg(long, value_name = "VERSION")]
        to: Option<u32>,
    },
    /// Show the notifications, and mark them read
    Inbox(Inbox),
    /// Send alerts to ntfy, a webhook, mail or a command
    #[command(subcommand)]
    Channel(ChannelVerb),
    /// Answer a question from a script or the agent, at a prompt or on stdin
    Answer { question: Option<String> },
    /// Resume a task's schedule
    Enable(Chosen),
    /// Pause a task's schedule
    Disable(Chosen),
    /// Edit a task's script in $EDITOR
    Edit {
        name: String,
        /// Take the new script from a file instead
        #[arg(long, value_name = "FILE")]
        script: Option<PathBuf>,
    },
    /// Remove tasks with their runs and files
    Rm {
        #[command(flatten)]
        tasks: Selection,
        /// At once and for good, so that `errand undo` cannot bring them back
        #[arg(long)]
        purge: bool,
    },
    /// Bring back removed tasks, with their state and history
    Undo {
        /// With none, all that the latest removal took
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Show what can be brought back
        #[arg(long, conflicts_with = "names")]
        list: bool,
    },
    /// Print tasks as JSON, or write them to a folder for git, without secrets
    Export {
        names: Vec<String>,
        /// Write a file for each task, with its script beside it and without its state
        #[arg(long, value_name = "DIR")]
        dir: Option<PathBuf>,
    },
    /// Make the tasks match the files in a folder, after showing a plan
    Apply(super::folder::Apply),
    /// Import tasks from errand, Cohand, changedetection.io or urlwatch
    Import {
        file: PathBuf,
        /// The page to start from, in place of the file's
        #[arg(long)]
        url: Option<String>,
    },
    /// Review and approve an imported task or a repair
    Approve {
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Every watch that came from changedetection.io or urlwatch, from one table
        #[arg(long, conflicts_with = "name")]
        all: bool,
    },
    /// Print a page as the model sees it
    Outline {
        url: String,
        /// Show a part that was folded, such as e12
        #[arg(long, value_name = "REF")]
        expand: Option<String>,
        /// Show only the parts that have these words
        #[arg(long, value_name = "WORDS", conflicts_with = "expand")]
        find: Option<String>,
        /// How many tokens it may take [default: 4000]
        #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(100..))]
        budget: Option<u32>,
        #[command(flatten)]
        grants: GrantFlags,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Browse a page in the terminal, and point at what to watch
    Open {
        url: String,
        /// Start signed in, with a login from `errand login`
        #[arg(long, value_name = "NAME")]
        login: Option<Name>,
    },
    /// Make a task by doing its steps once
    Record {
        url: String,
        /// Start signed in, with a login from `errand login`
        #[arg(long, value_name = "NAME")]
        login: Option<Name>,
        /// Do them in a real browser window; the steps still show here
        #[arg(long)]
        window: bool,
    },
    /// Watch the page of a run live
    Watch { name_or_run: String },
    /// Ask the model about a page
    Ask {
        question: String,
        #[arg(long)]
        url: String,
        #[command(flatten)]
        grants: GrantFlags,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Turn speech into text, from the microphone or a WAV file
    Transcribe { file: Option<PathBuf> },
    /// Have the agent do a job now
    Do(super::jobs::Do),
    /// List the agent's jobs, or show and control one
    Jobs(super::jobs::Jobs),
    /// Browse, edit and delete what the agent has learnt
    #[command(subcommand)]
    Memory(super::memory::MemoryVerb),
    /// Keep the agent's memory in Notion too, and give it Notion's pages
    #[command(subcommand)]
    Notion(super::memory::NotionVerb),
    /// List the sites that you have allowed or forbidden the agent
    Sites {
        /// Have it ask about this one again
        #[arg(long, value_name = "HOST")]
        forget: Option<crate::domain::Host>,
    },
    /// List, call and install tools
    #[command(subcommand)]
    Tool(super::tools::ToolVerb),
    /// Use the tools of MCP servers, or run errand as one
    #[command(subcommand)]
    Mcp(super::mcp::McpVerb),
    /// List the skills that the chat knows in a workspace
    Skills {
        #[arg(long, value_name = "DIR", default_value = ".")]
        workspace: PathBuf,
    },
    /// Keep passwords for scripts to type
    #[command(subcommand)]
    Secret(SecretVerb),
    /// Sign in to a site once, for tasks that are granted the login
    Login(Login),
    /// Configure and test models
    #[command(subcommand)]
    Model(ModelVerb),
    /// Set or print a config key; with no key, print the file's path
    Config {
        /// Such as browser, limits.run_seconds or spend.daily_usd
        key: Option<String>,
        #[arg(group = "change")]
        value: Option<String>,
        /// Remove the key
        #[arg(long, group = "change", requires = "key")]
        unset: bool,
    },
    /// Show the tokens and cost of model calls
    Usage,
    /// List the hosts that errand has contacted or blocked
    Network,
    /// Let other programs run tasks and drive a page, over HTTP
    #[command(subcommand)]
    Remote(super::remote::RemoteVerb),
    /// Spread runs over browsers on other machines
    #[command(subcommand)]
    Browser(super::remote::BrowserVerb),
    /// Control the background process
    #[command(subcommand)]
    Daemon(DaemonVerb),
    /// Run errand as a service, so that schedules survive a reboot
    #[command(subcommand)]
    Service(ServiceVerb),
    /// Check that everything errand needs is in place
    Doctor,
    /// Write tasks, history, secrets, settings and files to one .tar.gz
    Backup { file: PathBuf },
    /// Restore a backup; what it replaces is set aside
    Restore { file: PathBuf },
    /// Write the man pages to a folder, such as ~/.local/share/man/man1
    Man { folder: PathBuf },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum DaemonVerb {
    /// Run it in the foreground; other commands start it by themselves
    Run {
        /// Wait for any other daemon to stop, and do not exit when idle
        #[arg(long)]
        stay: bool,
    },
    /// Stop it; schedules pause until the next command
    Stop,
    /// Say whether it is running, without starting it
    Status,
}

#[derive(Subcommand)]
pub enum ServiceVerb {
    /// Write and start a systemd user unit, with lingering, or a launchd agent
    Install,
    /// Stop and remove it
    Uninstall,
}

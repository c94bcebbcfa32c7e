//! The groups of flags that several commands share.

use std::path::PathBuf;

use clap::Args;

use crate::{
    domain::{Fault, Grants, Inputs, PageOptions, Schedule, TaskOptions, parse_address},
    files,
    protocol::PageSpec,
    tui::local_zone,
};

#[derive(Args)]
#[command(next_help_heading = "Schedule")]
pub struct ScheduleFlags {
    /// An interval such as 30s, 15m or 1d
    #[arg(long, value_name = "INTERVAL", group = "when")]
    every: Option<String>,
    /// A cron line such as "0 9 * * 1-5"
    #[arg(long, value_name = "LINE", group = "when")]
    cron: Option<String>,
    /// The time zone of the schedule [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// No schedule
    #[arg(long, group = "when")]
    manual: bool,
}

impl ScheduleFlags {
    pub fn zone(&self) -> Result<String, Fault> {
        let zone = self.tz.clone().unwrap_or_else(local_zone);
        Schedule::cron("* * * * *", &zone).map(|_| zone)
    }

    /// Pins habits to the zone that is given, or else keeps the one that they have.
    pub fn zoned(&self, mut task_options: TaskOptions) -> Result<TaskOptions, Fault> {
        task_options.zone.take_if(|_| self.tz.is_some());
        Ok(task_options.in_zone(&self.zone()?))
    }

    /// `current` is what a lone `--tz` applies to.
    pub fn schedule(&self, current: &Schedule) -> Result<Option<Schedule>, Fault> {
        match (&self.every, &self.cron, current) {
            (Some(interval), ..) => Schedule::every(interval).map(Some),
            (_, Some(line), Schedule::Cron { zone, .. }) if self.tz.is_none() => Schedule::cron(line, zone).map(Some),
            (_, Some(line), _) => Schedule::cron(line, &self.zone()?).map(Some),
            _ if self.manual => Ok(Some(Schedule::Manual)),
            (.., Schedule::Cron { expression, .. }) if self.tz.is_some() => {
                Schedule::cron(expression, &self.zone()?).map(Some)
            }
            _ => Ok(None),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Grants (the address's own host and path need none)")]
pub struct GrantFlags {
    /// Another host, with its subdomains
    #[arg(long, value_name = "HOST")]
    allow: Vec<String>,
    /// A sensitive page, such as /login
    #[arg(long, value_name = "PATH")]
    allow_path: Vec<String>,
    /// A secret from `errand secret set`
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// A login from `errand login`
    #[arg(long, value_name = "NAME")]
    login: Option<String>,
    /// A folder to read and write files in
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl GrantFlags {
    pub fn grants(&self) -> Result<Grants, Fault> {
        let mut grants = Grants::default();
        let lists = [
            ("allow", &self.allow[..]),
            ("allow-path", &self.allow_path),
            ("secret", &self.secret),
            ("login", self.login.as_slice()),
        ];
        for (flag, values) in lists {
            values.iter().try_for_each(|value| grants.set(flag, value))?;
        }
        grants.workspace = self.workspace.as_deref().map(files::find_workspace).transpose()?;
        Ok(grants)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Browser (off restores a default)")]
pub struct PageFlags {
    /// [default: 1280x720]
    #[arg(long, value_name = "WxH")]
    viewport: Option<String>,
    /// Such as de-DE
    #[arg(long)]
    locale: Option<String>,
    /// The time zone that pages and the script see
    #[arg(long, value_name = "ZONE")]
    page_tz: Option<String>,
    /// Such as http://host:3128 or socks5://host:1080
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// The proxy's user, and the secret that holds the password
    #[arg(long, value_name = "USER:SECRET")]
    proxy_auth: Option<String>,
    /// The site's HTTP user, and the secret that holds the password
    #[arg(long, value_name = "USER:SECRET")]
    http_auth: Option<String>,
    /// An extra header, sent to granted hosts only
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Accept a certificate that no authority vouches for
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    accept_self_signed: Option<String>,
    /// Leave consent dialogs alone
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    keep_consent: Option<String>,
    /// Move, type and scroll as a person does
    #[arg(long, value_name = "SEED", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    human_pace: Option<String>,
}

impl PageFlags {
    pub fn applied_to(&self, mut options: PageOptions) -> Result<PageOptions, Fault> {
        let headers = Some(self.header.join("\n")).filter(|_| !self.header.is_empty());
        for (name, value) in [
            ("viewport", &self.viewport),
            ("locale", &self.locale),
            ("page-tz", &self.page_tz),
            ("proxy", &self.proxy),
            ("proxy-auth", &self.proxy_auth),
            ("http-auth", &self.http_auth),
            ("header", &headers),
            ("accept-self-signed", &self.accept_self_signed),
            ("keep-consent", &self.keep_consent),
            ("human-pace", &self.human_pace),
        ] {
            value.iter().try_for_each(|value| options.set(name, value))?;
        }
        Ok(options)
    }

    pub fn spec(&self, url: &str, grants: &GrantFlags) -> Result<PageSpec, Fault> {
        Ok(PageSpec {
            url: parse_address(url)?,
            grants: grants.grants()?,
            options: self.applied_to(PageOptions::default())?,
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Habits (off restores a default)")]
pub struct TaskFlags {
    /// A tag, for choosing tasks and their channels
    #[arg(long)]
    pub tag: Vec<String>,
    /// Run within these only, such as 08:00-22:00
    #[arg(long, value_name = "FROM-TO")]
    hours: Option<String>,
    /// Start up to this much later, such as 5m
    #[arg(long, value_name = "INTERVAL")]
    jitter: Option<String>,
    /// Stop after the first alert
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    until_alert: Option<String>,
    /// After a good run, rest until the next day, week, month or year
    #[arg(long, value_name = "PERIOD")]
    once_per: Option<String>,
    /// It acts, but may be retried and mended like a script that only reads
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    safe_to_repeat: Option<String>,
    /// Where its alerts go [default: its tags' channels, or all]
    #[arg(long, value_name = "NAME")]
    channel: Vec<String>,
    /// low, normal, high, or urgent, which passes quiet hours
    #[arg(long)]
    priority: Option<String>,
    /// Notify of every completed run
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    tell_every_run: Option<String>,
    /// Send a picture of the page with each alert
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    screenshot: Option<String>,
    /// A field of the result, or a regular expression for text, that is never news
    #[arg(long, value_name = "FIELD|PATTERN")]
    ignore: Vec<String>,
    /// Do not flag a result that is empty or has a new shape
    #[arg(long, value_name = "off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    empty_ok: Option<String>,
    /// Have a model do this with each new result, such as "sum it up"; it costs tokens
    #[arg(long, value_name = "WORDS")]
    judge: Option<String>,
    /// Have the agent do this on each run, in place of the script; it costs tokens
    #[arg(long, value_name = "GOAL")]
    agent: Option<String>,
}

impl TaskFlags {
    /// Tags and patterns add to those that are there; channels replace them.
    pub fn applied_to(&self, mut task_options: TaskOptions) -> Result<TaskOptions, Fault> {
        let listed = |old: Vec<String>, new: &[String]| match new {
            [] => None,
            [only] if only == "off" => Some(String::new()),
            _ => Some([old, new.into()].concat().join("\n")),
        };
        let (tags, channels) = (
            listed(task_options.tags.iter().map(ToString::to_string).collect(), &self.tag),
            listed(Vec::new(), &self.channel),
        );
        let ignore = listed(
            task_options.ignore.iter().filter(|old| !self.ignore.contains(old)).cloned().collect(),
            &self.ignore,
        );
        for (name, value) in [
            ("tag", &tags),
            ("hours", &self.hours),
            ("jitter", &self.jitter),
            ("until-alert", &self.until_alert),
            ("once-per", &self.once_per),
            ("safe-to-repeat", &self.safe_to_repeat),
            ("channel", &channels),
            ("priority", &self.priority),
            ("tell-every-run", &self.tell_every_run),
            ("screenshot", &self.screenshot),
            ("ignore", &ignore),
            ("empty-ok", &self.empty_ok),
            ("judge", &self.judge),
            ("agent", &self.agent),
        ] {
            value.iter().try_for_each(|value| task_options.set(name, value))?;
        }
        Ok(task_options)
    }
}

#[derive(Args)]
pub struct InputFlags {
    /// A value for context.inputs
    #[arg(long, value_name = "KEY=VALUE")]
    input: Vec<String>,
    /// Run the script for each row of this file, whose header names the inputs; off ends that
    #[arg(long = "inputs", value_name = "CSV")]
    rows: Option<PathBuf>,
}

impl InputFlags {
    pub fn rows(&self) -> Result<Option<Vec<Inputs>>, Fault> {
        self.rows
            .as_ref()
            .map(|file| if file.as_os_str() == "off" { Ok(Vec::new()) } else { files::read_rows(file) })
            .transpose()
    }

    pub fn inputs(&self) -> Result<Inputs, Fault> {
        self.input.iter().map(|text| crate::domain::table::input_in(text)).collect()
    }
}

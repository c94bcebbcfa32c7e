//! The groups of flags that several commands share.

use std::path::PathBuf;

use clap::Args;

use super::option_flags::PageFlags;
use crate::{
    domain::{Fault, Grants, Inputs, Schedule, parse_address},
    files,
    protocol::{PageSpec, TaskChange},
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

    pub fn schedule(&self) -> Result<Option<Schedule>, Fault> {
        match (&self.every, &self.cron) {
            (Some(interval), _) => Schedule::every(interval).map(Some),
            (_, Some(line)) => Schedule::cron(line, &self.zone()?).map(Some),
            _ => Ok(self.manual.then_some(Schedule::Manual)),
        }
    }

    /// The same, as a patch to a task that may have a schedule and a zone already.
    pub fn change(&self) -> Result<TaskChange, Fault> {
        Ok(TaskChange {
            schedule: self.schedule()?.filter(|_| self.cron.is_none()),
            cron: self.cron.clone(),
            zone: self.tz.clone(),
            default_zone: Some(self.zone()?),
            ..TaskChange::default()
        })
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

impl PageFlags {
    pub fn spec(&self, url: &str, grants: &GrantFlags) -> Result<PageSpec, Fault> {
        Ok(PageSpec { url: parse_address(url)?, grants: grants.grants()?, options: self.options()? })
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

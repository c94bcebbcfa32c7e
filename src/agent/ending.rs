//! How a job ends: with an answer, its sources and its rows, each checked against what the job really met.

use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Agent, step_mode};
use crate::{domain::*, policy::job::rows, tools::parse_arguments};

pub const FINISH: &str = "finish";
const MOST_SOURCES: usize = 30;
const MOST_ROWS: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    /// In short Markdown.
    answer: String,
    /// False if a part of the job could not be done.
    complete: bool,
    /// The addresses that the answer was read from.
    #[serde(default)]
    sources: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddRows {
    /// Each by column. Leave out a cell that the page does not give.
    rows: Vec<Row>,
    /// The page that they are from; by default, the one that you are on.
    source: Option<String>,
}

impl Agent<'_> {
    fn nodes_jobs(&self) -> impl Iterator<Item = Job> {
        self.job.progress.nodes.iter().filter_map(|node| self.runner().store.job(node.job?).ok())
    }

    /// Those that it has seen itself, or has had from other nodes.
    fn pages(&self) -> Vec<Url> {
        let of_nodes = self.nodes_jobs().flat_map(|job| job.progress.sources);
        let mut pages: Vec<Url> = Vec::new();
        for page in self.steps.iter().flat_map(JobStep::pages).cloned().chain(of_nodes) {
            pages.extend((!pages.contains(&page)).then_some(page));
        }
        pages
    }

    fn source(&self, address: &str) -> Result<Url, Fault> {
        let (url, pages) = (parse_address(address)?, self.pages());
        let bare = |url: &Url| url[..url::Position::AfterQuery].trim_end_matches('/').to_owned();
        let was_told = self.job.parent.is_some()
            && self.job.instructions.as_ref().is_some_and(|told| told.contains(&format!("<{url}>")));
        let unseen = || Fault::usage(format!("You have not opened {url}, so it is no source."));
        let seen =
            pages.iter().find(|page| **page == url).or_else(|| pages.iter().find(|page| bare(page) == bare(&url)));
        seen.cloned().or(was_told.then(|| url.clone())).ok_or_else(unseen)
    }

    pub(super) fn check_finish(&self, Finish { sources, .. }: Finish) -> Result<String, Fault> {
        let mut calls = self.steps.last().into_iter().flat_map(|step| &step.calls);
        if calls.any(|call| matches!(call.state, CallState::Failed | CallState::Denied | CallState::Queued)) {
            return Err(Fault::usage(
                "Another call of this step has not gone through. Call finish when you know how it went.",
            ));
        }
        sources.iter().try_for_each(|address| self.source(address).map(drop)).map(|()| String::new())
    }

    pub(super) fn add_rows(&mut self, at: usize, AddRows { rows, source }: AddRows) -> Result<String, Fault> {
        let none = || Fault::usage("Give the source: the address of the page that the rows are from.");
        let source = source.map_or_else(
            || self.steps.last().and_then(|step| step.page.clone()).ok_or_else(none),
            |address| self.source(&address),
        )?;
        self.take_rows(at, rows, &source)
    }

    pub(super) fn take_rows(&mut self, at: usize, rows: Vec<Row>, source: &Url) -> Result<String, Fault> {
        let checked = rows.into_iter().map(|row| rows::check(row, &self.job.settings.columns, source));
        self.calls()[at].rows = checked.collect::<Result<_, _>>()?;
        Ok(format!("The table has {}.", text::count(self.rows().len(), "row")))
    }

    fn rows(&self) -> Vec<Row> {
        let own = self.steps.iter().flat_map(|step| &step.calls).map(|call| call.rows.clone());
        let (mut rows, mut seen) = (Vec::new(), std::collections::HashSet::new());
        // A page can have two equal lines. A row that is given again later is the same one.
        for mut batch in self.nodes_jobs().map(|job| job.progress.rows).chain(own) {
            batch.retain(|row| !seen.contains(row));
            seen.extend(batch.clone());
            rows.extend(batch);
        }
        rows.truncate(MOST_ROWS);
        rows
    }

    /// None while the job goes on.
    pub(super) fn ending(&mut self) -> Option<Result<(), Fault>> {
        let last = self.steps.last()?;
        let is_on_the_web = self.job.progress.page.is_some() && self.job.progress.proposal.is_none()
            || !self.job.settings.columns.is_empty();
        let was_asked = self.steps.iter().rev().nth(1).is_some_and(|step| step.calls.is_empty());
        let finish = last.calls.iter().find(|call| call.call.tool == FINISH && call.state == CallState::Ok);
        let Finish { answer, complete, sources } = match finish
            .and_then(|call| parse_arguments(self.check_own(&call.call).ok()?).ok())
        {
            Some(finish) => finish,
            // Plain words do not say whether a job on the web is done, so it is asked once.
            None if last.calls.is_empty() && last.step_mode != StepMode::Conclude && is_on_the_web && !was_asked => {
                self.news.push("Call finish, and say there whether the job is complete.".into());
                return None;
            }
            None if last.calls.is_empty() || last.step_mode == StepMode::Conclude => {
                let sources = self.pages().iter().rev().take(5).rev().map(Url::to_string).collect();
                let complete = self.job.settings.columns.is_empty() || !self.rows().is_empty();
                Finish { answer: last.thought.clone(), complete, sources }
            }
            None => return None,
        };
        let why = step_mode::next(
            &self.steps[..self.steps.len() - 1],
            self.config().map_or(0, |config| config.limits.job_steps),
        )
        .1;
        let lost = self.job.progress.nodes.iter().filter(|node| node.state != NodeState::Ok);
        let lost = text::list(lost.map(|node| format!("{} ({})", node.title, node.state)));
        let shortfall = match last.step_mode {
            StepMode::Conclude if finish.is_none() || !complete => {
                Some(FaultKind::Limit.because(format!("The job is not done. {why}")))
            }
            _ if !lost.is_empty() => Some(FaultKind::Unfinished.because(format!("Not done: {lost}."))),
            _ => (!complete).then(|| FaultKind::Unfinished.because("The agent could not do all of it.")),
        };
        self.job.progress.sources =
            sources.iter().filter_map(|address| self.source(address).ok()).take(MOST_SOURCES).collect();
        self.job.progress.sources.dedup();
        self.job.progress.answer = answer;
        Some(shortfall.map_or(Ok(()), Err))
    }

    /// However it has ended, what it has found is kept.
    pub async fn wrap_up(&mut self, outcome: Result<(), Fault>) -> Result<(), Fault> {
        let was_asking = self.job.progress.status == JobStatus::Waiting;
        self.settle_interrupted(
            if was_asking {
                "It was stopped while it waited for you."
            } else {
                "It was stopped, and may have had some of its effect."
            },
            true,
        );
        self.host.page_changed(None);
        if let Some(agent_page) = self.agent_page.take() {
            let _ = self.runner().dismiss(agent_page).await;
        }
        for node in self
            .job
            .progress
            .nodes
            .iter_mut()
            .filter(|node| matches!(node.state, NodeState::Queued | NodeState::Running))
        {
            node.state = if node.job.is_some() { NodeState::Failed } else { NodeState::Skipped };
        }
        self.job.progress.rows = self.rows();
        let written = self.write_rows(outcome.is_ok());
        self.job.progress.end(outcome.and(written).err());
        self.record().await
    }

    fn write_rows(&mut self, is_done: bool) -> Result<(), Fault> {
        let (JobSettings { columns, out, .. }, progress) = (&self.job.settings, &mut self.job.progress);
        let Some(file) = out.as_ref().filter(|_| is_done || !progress.rows.is_empty()) else { return Ok(()) };
        // A part of a table must not take the place of a whole one.
        let has_lost_node = progress.nodes.iter().any(|node| node.state != NodeState::Ok);
        let is_aside = !is_done && (file.exists() || progress.answer.is_empty() || has_lost_node);
        let file = &if is_aside {
            file.with_extension(format!("partial.{}", file.extension().unwrap_or("csv".as_ref()).display()))
        } else {
            file.clone()
        };
        let write = || {
            let mut draft = tempfile::Builder::new()
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
                .tempfile_in(file.parent().unwrap_or(file))?;
            draft.write_all(rows::spell(&progress.rows, columns, file).as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(file).map_err(|error| error.error)
        };
        write().map_err(|error| {
            let why =
                format!("Cannot write {}: {error}. `errand jobs {} --json` has the rows.", file.display(), self.job.id);
            FaultKind::Storage.because(why)
        })?;
        let (rows, remark) =
            (text::count(progress.rows.len(), "row"), if is_done { "" } else { " The table is partial." });
        progress.answer += &format!("\n\nWrote {rows} to `{}`.{remark}", file.display());
        Ok(())
    }
}

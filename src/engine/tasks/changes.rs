//! What has changed between two of a task's kept results.

use std::path::PathBuf;

use serde_json::Value;

use crate::{
    domain::{
        diff::{DiffLine, LineKind, with_context},
        *,
    },
    engine::{
        Engine,
        marked_picture::{self, mark_changes},
    },
    policy::task::news::Differ,
    protocol::{ChangesQuery, ChangesView},
    store::Store,
};

const CONTEXT_LINES: usize = 2;

/// A task with its kept results, newest first.
struct History<'s> {
    store: &'s Store,
    task: Task,
    kept: Vec<KeptResult>,
}

/// Kept results of one row that follow each other, newest first. The diff is between the last and the first.
struct Span<'h> {
    newer: Vec<&'h KeptResult>,
    oldest: Option<&'h KeptResult>,
}

impl Engine {
    /// `shows_row` chooses among the rows of a task that has some.
    pub(in crate::engine) fn changes(
        &self,
        task: Task,
        query: &ChangesQuery,
        shows_row: impl Fn(&Inputs) -> bool,
    ) -> Result<Box<ChangesView>, Fault> {
        let history = History::load(self.store(), task)?;
        let (task, kept) = (&history.task, &history.kept);
        query.from.iter().chain(&query.to).try_for_each(|run| history.require_result(*run))?;
        let to = query.to.or_else(|| Some(kept.iter().find(|kept| kept.is_change()).or(kept.first())?.run));
        let (from, to) = query.from.zip(to).map_or((None, to), |(a, b)| (Some(a.min(b)), Some(a.max(b))));
        let [without, with] = options_around(&task.task_options, query.ignoring.as_deref())?;

        let rows = task.each_row().into_iter().filter(shows_row);
        let spans: Vec<Span> = rows.filter_map(|row| history.span(&row, from, to?)).collect();
        let mut lines = Vec::new();
        for span in &spans {
            let row = &span.newer[0].row;
            lines.extend((!row.is_empty()).then(|| DiffLine::whole(LineKind::Note, table::row_label(row))));
            lines.extend(history.diff(span, &with)?);
        }
        // Limits, stock and a script's own messages do not go by what is ignored.
        let watch = &task.task_options.watch;
        let is_state =
            matches!(watch.kind, Some(WatchKind::Price | WatchKind::Stock | WatchKind::Text | WatchKind::Up));
        let has_limit = watch.has_number_condition() && watch.kind != Some(WatchKind::Items);
        let may_ignore = !is_state && !has_limit && !self.store().script(task)?.abilities.notifies;
        let is_all = lines.len() == 1 && watch.kind != Some(WatchKind::Items);
        for line in &mut lines {
            // To ignore a result's only field would be to switch the task off.
            let is_usable = |rule: &String| may_ignore && !(is_all && rule.chars().all(char::is_alphanumeric));
            line.ignore_line.take_if(|rule| !is_usable(rule));
            line.ignore_kind.take_if(|rule| !is_usable(rule));
        }

        let mut silenced = Vec::new();
        for alert in kept.iter().filter(|kept| kept.has_alerted && may_ignore && query.ignoring.is_some()) {
            let Some(span) = history.span(&alert.row, None, alert.run) else { continue };
            let is_news = |options| Ok::<_, Fault>(history.diff(&span, options)?.iter().any(DiffLine::is_news));
            silenced.extend((!is_news(&with)? && is_news(&without)?).then(|| alert.clone()));
        }
        Ok(Box::new(ChangesView {
            task: task.name.clone(),
            from: spans.first().and_then(|span| span.oldest).cloned(),
            to: spans.first().map(|span| span.newer[0].clone()),
            lines: if query.shows_all_lines { lines } else { with_context(lines, CONTEXT_LINES) },
            picture: spans.first().and_then(picture_of),
            ignore_option: Differ::ignore_option(&task.task_options).into(),
            kept: kept.clone(),
            silenced,
        }))
    }
}

/// The options without a pattern to ignore, and with it.
fn options_around(options: &TaskOptions, pattern: Option<&str>) -> Result<[TaskOptions; 2], Fault> {
    let [mut without, mut with] = [options.clone(), options.clone()];
    let Some(pattern) = pattern else { return Ok([without, with]) };
    text::user_pattern(pattern)?;
    without.ignore.retain(|other| other != pattern);
    without.watch.not_matching.retain(|other| other != pattern);
    with.ignore.push(pattern.into());
    with.watch.not_matching.push(pattern.into());
    Ok([without, with])
}

/// None if either picture is missing, as it is for a task without `--screenshot`.
fn picture_of(span: &Span) -> Option<PathBuf> {
    let (old, new) = (span.oldest?, span.newer[0].picture.as_ref()?);
    let marked = new.with_file_name(format!("{}{}.jpg", marked_picture::FILE_PREFIX, old.run));
    (marked.exists() || mark_changes(old.picture.as_ref()?, new, &marked).is_ok()).then_some(marked)
}

impl<'s> History<'s> {
    /// Runs from before errand kept results apart stand in for those.
    fn load(store: &'s Store, task: Task) -> Result<Self, Fault> {
        let mut kept = store.kept_results(task.id)?;
        let oldest = kept.last().map(|kept| kept.run);
        let mut runs = if task.rows.is_empty() { store.runs(Some(task.id), usize::MAX)? } else { Vec::new() };
        runs.retain(|run| has_result(run) && oldest.is_none_or(|oldest| run.id < oldest));
        let first = runs.last().map(|run| run.id);
        kept.extend(runs.iter().filter(|run| run.changed || Some(run.id) == first).map(|run| KeptResult {
            has_alerted: run.notifications.iter().any(|notification| notification.kind.is_news()),
            ..KeptResult::new(run.id, run.started_at, Inputs::new(), &run.changes)
        }));
        Ok(Self { store, task, kept })
    }

    fn require_result(&self, id: RunId) -> Result<(), Fault> {
        let name = &self.task.name;
        let advice = format!("`errand changes {name} --list` has those that can be compared.");
        match self.store.run(id)?.filter(|run| run.task_id == Some(self.task.id)) {
            _ if self.kept.iter().any(|kept| kept.run == id) => Ok(()),
            Some(run) if has_result(&run) || !run.rows.is_empty() => Ok(()),
            Some(run) => Err(Fault::usage(format!("Run {id} has no result to compare ({}). {advice}", run.state()))),
            None => Err(FaultKind::NotFound.because(format!("{name} has no run {id}. {advice}"))),
        }
    }

    /// None if the row's result did not change after `from`, or with no `from`, at `to`.
    fn span(&self, row: &Inputs, from: Option<RunId>, to: RunId) -> Option<Span<'_>> {
        let mut own = self.kept.iter().filter(|kept| kept.row == *row && kept.run <= to).peekable();
        let is_newer = |kept: &&KeptResult| from.map_or(kept.run == to, |from| kept.run > from);
        let newer: Vec<_> = std::iter::from_fn(|| own.next_if(is_newer)).collect();
        // A baseline may be of another page or another script than the result before it.
        let oldest = own.next().filter(|_| from.is_some() || newer.iter().any(|kept| kept.is_change()));
        (!newer.is_empty()).then_some(Span { newer, oldest })
    }

    fn value(&self, kept: &KeptResult) -> Result<Value, Fault> {
        match self.store.kept_value(self.task.id, kept)? {
            Some(value) => Ok(value),
            None => Ok(self.store.run(kept.run)?.map(|run| run.result).unwrap_or_default()),
        }
    }

    fn diff(&self, span: &Span, options: &TaskOptions) -> Result<Vec<DiffLine>, Fault> {
        let noise = self.store.memory(self.task.id, &span.newer[0].row)?.noise;
        let (differ, new) = (Differ::new(options, &noise, &self.task.url), self.value(span.newer[0])?);
        if options.watch.kind == Some(WatchKind::Items) && new["new"].is_array() {
            let results: Vec<Value> = span.newer.iter().map(|kept| self.value(kept)).collect::<Result<_, _>>()?;
            return Ok(differ.new_items(results.iter()));
        }
        Ok(span.oldest.map(|old| self.value(old)).transpose()?.map(|old| differ.lines(&old, &new)).unwrap_or_default())
    }
}

fn has_result(run: &Run) -> bool {
    run.status == RunStatus::Ok && run.flag.is_none() && run.inputs.is_empty()
}

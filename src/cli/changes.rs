//! `errand changes`: what has changed in a task's results.

use std::io::IsTerminal;

use clap::Args;
use jiff::Timestamp;

use super::{
    Shell,
    output::{self, Output},
};
use crate::{
    domain::{
        Fault, KeptResult, RunId,
        diff::{DiffLine, LineKind, joined},
        text,
    },
    protocol::{ChangesQuery, ChangesView, request},
    tui,
};

#[derive(Args)]
pub struct Changes {
    name: String,
    /// With one, what that run changed; with none, the last change
    #[arg(value_name = "RUN", num_args = 0..=2)]
    runs: Vec<RunId>,
    /// List the kept results
    #[arg(long, conflicts_with_all = ["runs", "all", "if_ignored"])]
    list: bool,
    /// Show the unchanged lines too
    #[arg(long)]
    all: bool,
    /// List the past alerts that ignoring this would have silenced
    #[arg(long, value_name = "FIELD|PATTERN")]
    if_ignored: Option<String>,
}

pub async fn show(shell: &mut Shell, wanted: Changes) -> Result<Output, Fault> {
    let (to, from) = (wanted.runs.last().copied(), wanted.runs.iter().rev().nth(1).copied());
    let query = ChangesQuery { from, to, shows_all_lines: wanted.all, ignoring: wanted.if_ignored.clone() };
    let view = shell.call(request::Changes { task: wanted.name, query }).await?;
    if wanted.list {
        return Ok(Output::new(&view.kept, table(&view.kept, "It has no result yet.")));
    } else if let Some(pattern) = wanted.if_ignored {
        let pattern = shlex::try_quote(&pattern).unwrap_or_default();
        let command = format!("errand set {} --{} {pattern}", view.task, view.ignore_option);
        let lead = format!("It would have silenced {}. To ignore it: {command}", view.share_silenced());
        return Ok(Output::new(&view, format!("{lead}\n{}", table(&view.silenced, ""))));
    } else if let Some(absence) = view.absence() {
        return Ok(Output::new(&view, absence.into()));
    }
    let heading = heading(&view);
    Ok(match tui::diff_for_terminal(&view.lines).filter(|_| std::io::stdout().is_terminal()) {
        Some(styled) => Output::new(&view, heading).with_styled_text(styled),
        None => Output::new(&view, format!("{heading}\n{}", view.lines.iter().map(unified).collect::<String>())),
    })
}

fn heading(view: &ChangesView) -> String {
    let named = |kept: &KeptResult| format!("{} ({})", kept.run, text::relative(kept.at, Timestamp::now()));
    let runs: Vec<String> = view.from.iter().chain(&view.to).map(named).collect();
    let picture = view.picture.iter().map(|file| format!("\nPicture: {}", file.display()));
    format!("{}: {}{}", view.task, runs.join(" → "), picture.collect::<String>())
}

fn unified(line: &DiffLine) -> String {
    let remark = if line.ignored { "  (ignored)" } else { "" };
    match line.kind {
        LineKind::Note => format!("@ {}\n", joined(&line.new)),
        _ => line.sides().into_iter().map(|(sign, pieces)| format!("{sign} {}{remark}\n", joined(pieces))).collect(),
    }
}

fn table(kept: &[KeptResult], if_empty: &str) -> String {
    let row = |kept: &KeptResult| {
        let alert = if kept.has_alerted { "yes" } else { "no" };
        [kept.run.to_string(), text::relative(kept.at, Timestamp::now()), alert.into(), kept.summary()]
    };
    output::table(["run", "when", "alert", "change"], kept.iter().map(row), if_empty)
}

//! A swarm at a glance: its graph, and each agent's step, page and spend.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::{Row, Table},
};

use super::ChatThread;
use crate::{
    domain::{Fault, Job, JobControl, JobStatus, Node, NodeState, text},
    language::stored,
    protocol::Command,
    tui::{
        app::App,
        commands::Action,
        dialog::{Choice, Dialog, Passage, Submit},
        theme::Theme,
        widgets::{self, cell},
    },
};

impl ChatThread {
    fn nodes(&self) -> impl Iterator<Item = (&Node, Option<&Job>)> {
        let nodes = self.job.iter().flat_map(|job| &job.progress.nodes);
        nodes.map(|node| (node, node.job.and_then(|id| self.node_jobs.get(&id))))
    }

    /// 0 unless a swarm is at work.
    pub(super) fn cockpit_height(&self, room: u16) -> u16 {
        let nodes = self.job_under_way().map_or(0, |job| job.progress.nodes.len());
        if nodes == 0 { 0 } else { (nodes as u16 + 3).min(room / 2) }
    }

    pub(super) fn draw_cockpit(&self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let row = |(node, job): (&Node, Option<&Job>)| {
            let (state, progress) = (state_of(node, job), job.map(|job| &job.progress));
            let style = match node.state {
                NodeState::Ok => theme.good,
                NodeState::Failed => theme.bad,
                NodeState::Running if job.is_none_or(|job| job.progress.status == JobStatus::Running) => Style::new(),
                NodeState::Running => theme.warning,
                NodeState::Queued | NodeState::Skipped => theme.muted,
            };
            let page =
                progress.and_then(|progress| progress.page.as_ref()).map(|url| &url[url::Position::BeforeHost..]);
            Row::new([
                cell(&format!("{} {}", node.id, node.title), Style::new()),
                cell(&node.depends_on.join(","), theme.muted),
                cell(&state, style),
                cell(&text::list(progress.map(|progress| progress.steps)), Style::new()),
                cell(page.unwrap_or_default(), theme.muted),
                cell(&progress.map(|progress| progress.spent.in_brief()).unwrap_or_default(), theme.muted),
            ])
        };
        // Where not all fit, those that are at work or need a person come first.
        let mut nodes: Vec<_> = self.nodes().collect();
        if nodes.len() + 3 > usize::from(area.height) {
            nodes.sort_by_key(|(node, job)| {
                (job.is_none_or(|job| job.progress.status != JobStatus::Waiting), node.state != NodeState::Running)
            });
        }
        let widths = [
            Constraint::Fill(3),
            Constraint::Fill(1),
            Constraint::Length(9),
            Constraint::Length(4),
            Constraint::Fill(3),
            Constraint::Length(8),
        ];
        let header = Row::new([
            t!("column-agent"),
            t!("column-after"),
            t!("column-state"),
            t!("column-step"),
            t!("column-page"),
            t!("column-spent"),
        ])
        .style(theme.muted);
        let table = Table::new(nodes.into_iter().map(row), widths).header(header);
        frame.render_widget(table.block(widgets::panel(t!("swarm-title"), theme)), area);
    }
}

fn state_of(node: &Node, job: Option<&Job>) -> String {
    match job.map(|job| job.progress.status).filter(|_| node.state == NodeState::Running) {
        Some(JobStatus::Waiting) => t!("swarm-needs-you").into(),
        Some(status) => stored(&status.to_string()).into(),
        None => stored(&node.state.to_string()).into(),
    }
}

impl App {
    /// With the id of a node, what can be done with it.
    pub(super) fn agent_menu(&self, id: &str) -> Result<Dialog, Fault> {
        let talk = self.chat.current();
        let whole = talk.job.as_ref().filter(|job| !job.progress.nodes.is_empty());
        let whole = whole.ok_or_else(|| Fault::usage(t!("swarm-last-job-had")))?;
        let Some((node, job)) = talk.nodes().find(|(node, _)| node.id == id) else {
            let choice = |(node, job): (&Node, Option<&Job>)| {
                let ending = job.map(|job| job.progress.ending()).unwrap_or_default();
                let facts = vec![
                    (msg!("fact-goal"), node.goal.clone()),
                    (msg!("fact-after"), text::list(&node.depends_on)),
                    (msg!("fact-result"), ending),
                ];
                Choice::new(
                    [&node.id, &node.title, &state_of(node, job)],
                    Submit::Perform(Action::Agents, node.id.clone()),
                )
                .showing(Passage::Facts(facts))
            };
            return Ok(Dialog::menu(t!("swarm-agents"), talk.nodes().map(choice).collect()));
        };
        let mut choices = Vec::new();
        let mut offer = |name, about, submit: Submit| choices.push(Choice::new([name, about, ""], submit));
        if let Some(job) = node.job {
            offer(t!("swarm-steps"), t!("swarm-go-through-steps"), Command::Steps { job }.into());
            if node.state == NodeState::Running {
                offer(t!("swarm-watch"), t!("swarm-watch-page"), Submit::Perform(Action::WatchJob, job.to_string()));
                offer(
                    t!("swarm-take-over"),
                    t!("swarm-have-page-until"),
                    Command::ControlJob { job, control: JobControl::TakeOver }.into(),
                );
                offer(t!("swarm-stop"), t!("swarm-stop-skip-what"), Command::StopJob { job }.into());
            }
        }
        if node.state == NodeState::Failed {
            offer(
                t!("swarm-retry"),
                t!("swarm-run-again-what"),
                Command::RetryNode { job: whole.id, node: node.id.clone() }.into(),
            );
        }
        Ok(Dialog::menu(&format!("{}: {}", node.title, state_of(node, job)), choices))
    }
}

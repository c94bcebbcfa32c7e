//! A job that is shared among agents. Each node is a job of its own, with no more rights than this one.

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Agent;
use crate::{authoring::fenced, domain::*, policy::job::graph};

pub const SPAWN: &str = "spawn";
const LONGEST_RESULT: usize = 4000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spawn {
    #[schemars(length(min = 1, max = 20))]
    nodes: Vec<Part>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Part {
    id: String,
    /// A few words.
    title: String,
    /// All that its agent needs to know, with addresses. It sees nothing else of this job.
    goal: String,
    /// The ids of the nodes whose results it needs.
    #[serde(default)]
    depends_on: Vec<String>,
}

impl Agent<'_> {
    pub(super) async fn spawn(&mut self, at: usize, Spawn { nodes: parts }: Spawn) -> Result<String, Fault> {
        let step = self.job.progress.steps;
        if self.calls()[..at].iter().any(|call| call.call.tool == SPAWN) {
            return Err(Fault::usage("A step takes one spawn, with all of its nodes."));
        }
        // They are there already when the job is taken up again, or a node is retried.
        if self.job.progress.nodes.iter().all(|node| node.step != step) {
            let node = |Part { id, title, goal, depends_on }| Node {
                id,
                title: text::shorten(&text::one_line(&title), 40),
                goal,
                depends_on,
                step,
                state: NodeState::Queued,
                job: None,
            };
            let nodes = [self.job.progress.nodes.clone(), parts.into_iter().map(node).collect()].concat();
            graph::check(&nodes)?;
            if self.job.settings.mode != Some(Mode::Swarm) {
                self.confirm_spawn(&nodes[self.job.progress.nodes.len()..]).await?;
            }
            self.job.progress.nodes = nodes;
        }
        self.run_nodes().await?;
        let spawned = self.job.progress.nodes.iter().filter(|node| node.step == step);
        spawned.map(|node| self.result_of(node)).collect()
    }

    async fn confirm_spawn(&mut self, nodes: &[Node]) -> Result<(), Fault> {
        let line = |node: &Node| {
            let after = (!node.depends_on.is_empty()).then(|| format!(" (after {})", text::list(&node.depends_on)));
            format!("\n{}{}: {}", node.id, after.unwrap_or_default(), text::shorten(&text::one_line(&node.goal), 200))
        };
        let text = format!(
            "Share this job among {}?{}",
            text::count(nodes.len(), "agent"),
            nodes.iter().map(line).collect::<String>()
        );
        match self.ask(Question { yes_answers: true, ..self.question(text, &["yes", "no"]) }).await?.as_str() {
            "yes" => Ok(()),
            _ => {
                Err(FaultKind::Approval
                    .because("The user wants no more agents. Do it yourself, one part after another."))
            }
        }
    }

    fn result_of(&self, node: &Node) -> Result<String, Fault> {
        let result = match node.job {
            Some(job) => self.runner().store.job(job)?.progress.ending(),
            None => "It was not begun, since a node that it depends on has failed.".into(),
        };
        Ok(format!("## {} ({}): {}\n{}\n\n", node.id, node.title, node.state, text::shorten(&result, LONGEST_RESULT)))
    }

    fn job_for(&self, node: &Node) -> Result<Job, Fault> {
        let awaited = self.job.progress.nodes.iter().filter(|other| node.depends_on.contains(&other.id));
        let results = awaited.map(|other| self.result_of(other)).collect::<Result<String, _>>()?;
        let results = (!results.is_empty())
            .then(|| format!("\nThe results of the parts before yours:\n{}", fenced("output", &results)));
        Ok(Job {
            id: self.runner().store.new_id(),
            parent: Some(self.job.id),
            title: node.title.clone(),
            goal: node.goal.clone(),
            instructions: Some(format!(
                "Do only that. It is one part of the user's request: {}{}",
                self.job.goal,
                results.unwrap_or_default()
            )),
            settings: JobSettings { mode: Some(Mode::Single), out: None, ..self.job.settings.clone() },
            started_at: Timestamp::now(),
            progress: Progress::default(),
            ..self.job.clone()
        })
    }

    async fn run_nodes(&mut self) -> Result<(), Fault> {
        let (host, store, mut running) = (self.host, &self.runner().store, FuturesUnordered::new());
        let mut starting: Vec<(usize, Job)> = Vec::new();
        for (at, node) in self.job.progress.nodes.iter().enumerate() {
            let Some(job) = node.job.map(|id| store.job(id)).transpose()? else { continue };
            self.group
                .note_spend(&job, if job.parent == Some(self.job.id) { job.progress.spent } else { Spent::default() });
            starting.extend((node.state == NodeState::Running).then_some((at, job)));
        }
        loop {
            let limit = self.config()?.limits.parallel_agents;
            for at in graph::advance(&mut self.job.progress.nodes, limit) {
                let job = self.job_for(&self.job.progress.nodes[at])?;
                host.record(&job, None).await?;
                let node = &mut self.job.progress.nodes[at];
                (node.state, node.job) = (NodeState::Running, Some(job.id));
                starting.push((at, job));
            }
            self.record().await?;
            running.extend(starting.drain(..).map(|(at, job)| host.run_node(job).map(move |ended| (at, ended))));
            let ended = tokio::select! {
                biased;
                names = host.retries() => {
                    // One that is named twice has no failure left to retry.
                    names.iter().for_each(|name| drop(graph::retry(&mut self.job.progress.nodes, name)));
                    continue;
                }
                ended = running.next() => ended,
            };
            let Some((at, ended)) = ended else { return Ok(()) };
            let Job { progress, grants, .. } = ended?;
            self.job.progress.nodes[at].state =
                if progress.status == JobStatus::Ok { NodeState::Ok } else { NodeState::Failed };
            // What the user has allowed a node, they have allowed the job.
            self.job.grants.hosts.extend(grants.hosts);
        }
    }
}

//! What the model is told of a job. Only the latest steps are given in full, so that the prompt stays bounded.

use jiff::tz::TimeZone;

use super::own_tools::READ_OUTPUT;
use crate::{
    domain::{CallState, Job, JobStep, Skill, StepCall, text},
    llm::Turn,
    policy::outputs,
    tools::skills,
};

/// Steps are folded this many at a time, so that the prompt's start stays the same and can be cached.
const FOLD: usize = 6;
const SKILLS_LISTED: usize = 100;

pub struct Setting<'a> {
    pub job: &'a Job,
    pub skills: Vec<Skill>,
    /// The conversation's, oldest first.
    pub earlier: Vec<Job>,
}

impl Setting<'_> {
    pub fn system(&self) -> String {
        let mut parts = vec![include_str!("../../assets/prompts/agent.md").to_owned()];
        let today = TimeZone::get(&self.job.zone).unwrap_or(TimeZone::UTC).to_datetime(self.job.started_at);
        parts.push(format!("Today is {}.", today.strftime("%A, %Y-%m-%d")));
        parts.push(match &self.job.grants.workspace {
            Some(folder) => format!("The workspace is the folder {:?}.", folder.file_name().unwrap_or_default()),
            None => "There is no workspace, and so no files. The user can choose one with /workspace.".into(),
        });
        let skills = self.skills.iter().filter(|skill| skill.problem.is_none()).take(SKILLS_LISTED);
        let skills: String = skills.map(|skill| format!("\n- {}: {}", skill.name, skill.description)).collect();
        parts.extend((!skills.is_empty()).then(|| format!("\nSkills:{skills}")));
        parts.join("\n")
    }

    /// `heard` is what the user has said since the last step.
    pub fn history(&self, steps: &[JobStep], heard: &[String]) -> Vec<Turn> {
        let mut turns = Vec::new();
        for job in &self.earlier {
            turns.push(Turn::User(text::shorten(&job.goal, 1000)));
            turns.push(Turn::Model {
                text: text::shorten(&job.ending(), 3000),
                calls: Vec::new(),
                signatures: Vec::new(),
            });
        }
        let (folded, recent) = steps.split_at(steps.len().saturating_sub(FOLD) / FOLD * FOLD);
        let mut request = self.job.goal.clone();
        request.extend(
            self.job.instructions.as_ref().map(|skill| format!("\n\nThat calls a skill, which says:\n{skill}")),
        );
        request.extend(self.job.url.as_ref().map(|url| format!("\n\nThe page in question: {url}")));
        if !folded.is_empty() {
            request += &format!("\n\nYour first steps, in short:\n{}", folded.iter().map(in_short).collect::<String>());
        }
        turns.push(Turn::User(request));
        for step in recent {
            turns.extend(step.heard.iter().cloned().map(Turn::User));
            let calls = step.calls.iter().map(|call| (call.id.clone(), call.call.clone())).collect();
            turns.push(Turn::Model { text: step.thought.clone(), calls, signatures: step.signatures.clone() });
            turns.extend(step.calls.iter().enumerate().map(|(at, call)| Turn::Output {
                id: call.id.clone(),
                tool: call.call.tool.clone(),
                text: output_of(call, &step.handle(at), &self.mark(step)),
            }));
        }
        turns.extend(heard.iter().cloned().map(Turn::User));
        turns
    }

    /// The same in every prompt, and not to be guessed by whoever wrote an output.
    fn mark(&self, step: &JobStep) -> String {
        format!("output-{}", &text::checksum(&format!("{} {}", self.job.id, step.at))[..8])
    }
}

fn output_of(StepCall { call, state, output, .. }: &StepCall, handle: &str, mark: &str) -> String {
    let shown = if call.tool == READ_OUTPUT { output.clone() } else { outputs::for_model(output, handle) };
    match state {
        CallState::Ok if output.is_empty() => "Done, with no output.".into(),
        // The user's own instructions.
        CallState::Ok if call.tool == skills::LOAD => output.clone(),
        CallState::Ok => format!("<{mark}>\n{}\n</{mark}>", shown.trim_end()),
        CallState::Failed => format!("It failed.\n<{mark}>\n{}\n</{mark}>", shown.trim_end()),
        _ => output.clone(),
    }
}

/// With no output, since that is a stranger's text and this is in the user's message.
fn in_short(step: &JobStep) -> String {
    let heard: String = step.heard.iter().map(|words| format!("The user said: {words}\n")).collect();
    let call = |(at, StepCall { call, state, .. }): (usize, &StepCall)| {
        format!("  {} {} ({state})\n", step.handle(at), text::shorten(&call.to_string(), 120))
    };
    let calls: String = step.calls.iter().enumerate().take(4).map(call).collect();
    format!("{heard}{}. You said: {}\n{calls}", step.number, text::shorten(&text::one_line(&step.thought), 500))
}

//! What the model is told of a job. Only the latest steps and the present page are given in full, so that the prompt
//! stays bounded.

use jiff::tz::TimeZone;

use super::{
    outputs,
    own_tools::{PLAN, READ_OUTPUT},
    page_tools,
    swarm::SPAWN,
};
use crate::{
    authoring::fenced,
    domain::{CallState, Job, JobStep, Mode, Skill, StepCall, StepMode, text},
    llm::Turn,
    run::PageSnapshot,
    tools::skills,
};

/// Steps are folded this many at a time, so that the prompt's start stays the same and can be cached.
const FOLD: usize = 6;
const SKILLS_LISTED: usize = 100;

pub struct Transcript<'a> {
    pub job: &'a Job,
    pub skills: Vec<Skill>,
    /// The tools that can be loaded.
    pub on_demand: Vec<String>,
    pub earlier: &'a [Turn],
}

impl Transcript<'_> {
    pub fn system(&self) -> String {
        let Job { grants, settings, zone, started_at, .. } = self.job;
        let mut parts = vec![include_str!("../../assets/prompts/agent.md").to_owned()];
        let today = TimeZone::get(zone).unwrap_or(TimeZone::UTC).to_datetime(*started_at);
        parts.push(format!("Today is {}.", today.strftime("%A, %Y-%m-%d")));
        parts.push(match &grants.workspace {
            Some(folder) => format!("The workspace is the folder {:?}, and paths are relative to it. Look before you change a file. Let tools do the counting, sorting and converting, and chain them with pipe, so that data need not pass through you.", folder.file_name().unwrap_or_default()),
            None => "There is no workspace, and so no files. The user can choose one with /workspace.".into(),
        });
        parts
            .extend((!grants.secrets.is_empty()).then(|| format!("Granted secrets: {}.", text::list(&grants.secrets))));
        parts.extend(grants.login.as_ref().map(|name| format!("The browser is signed in, with the login {name}.")));
        parts.extend((!settings.columns.is_empty()).then(|| {
            format!(
                "The user wants a table with the columns {:?}. Call page_extract on a list, or else add_rows, as you find them; errand writes the file.",
                settings.columns
            )
        }));
        parts.extend((settings.mode == Some(Mode::Auto)).then(|| {
            "Decide first whether the job has several independent parts, such as sites, that each take several steps. If so, call spawn.".into()
        }));
        parts.extend((settings.mode == Some(Mode::Single)).then(|| "Begin the job yourself, without spawn.".into()));
        parts.extend((!self.on_demand.is_empty()).then(|| format!("load_tools has: {}", self.on_demand.join(" "))));
        parts.extend(
            settings.then_task.then(|| {
                "Do the job once now, whatever its schedule. errand then makes a script of your steps.".into()
            }),
        );
        let skills = self.skills.iter().filter(|skill| skill.problem.is_none()).take(SKILLS_LISTED);
        let skills: String = skills.map(|skill| format!("\n- {}: {}", skill.name, skill.description)).collect();
        parts.extend((!skills.is_empty()).then(|| format!("\nSkills:{skills}")));
        parts.join("\n")
    }

    /// `heard` is what the user has said since the last step.
    pub fn history(&self, steps: &[JobStep], heard: &[String]) -> Vec<Turn> {
        let mut turns = self.earlier.to_vec();
        let (folded, recent) = steps.split_at(steps.len().saturating_sub(FOLD) / FOLD * FOLD);
        let mut request = self.job.goal.clone();
        request.extend(self.job.instructions.as_ref().map(|more| format!("\n\n{more}")));
        turns.push(Turn::User(request));
        // In the model's own voice, since a page may have put the words in its mouth.
        for steps in folded.chunk_by(|_, next| next.heard.is_empty()) {
            turns.extend(steps[0].heard.iter().cloned().map(Turn::User));
            let text = format!("My steps, in short:\n{}", steps.iter().map(in_short).collect::<String>());
            turns.push(Turn::answer(text));
        }
        turns.extend((!folded.is_empty()).then(|| Turn::User("Go on.".into())));
        for step in recent {
            turns.extend(step.heard.iter().cloned().map(Turn::User));
            let calls = step.calls.iter().map(|call| (call.id.clone(), page_tools::as_written(call))).collect();
            turns.push(Turn::Model { text: step.thought.clone(), calls, reasoning: step.reasoning.clone() });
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

/// What later jobs are told of one. Where it gave no answer, its last steps are all that says what it did.
pub fn of_earlier(job: &Job, steps: &[JobStep]) -> [Turn; 2] {
    let said = [&job.goal].into_iter().chain(steps.iter().flat_map(|step| &step.heard));
    let mut text = text::shorten(&job.progress.ending(), 3000);
    if job.progress.answer.is_empty() && !steps.is_empty() {
        let last: String = steps[steps.len().saturating_sub(FOLD)..].iter().map(in_short).collect();
        text = format!("My last steps, in short:\n{last}{text}");
    }
    let said: Vec<String> = said.map(|words| text::shorten(words, 1000)).collect();
    [Turn::User(said.join("\n")), Turn::answer(text)]
}

fn output_of(StepCall { call, state, output, .. }: &StepCall, handle: &str, mark: &str) -> String {
    // These are called for their text, and have bounds of their own.
    let is_whole = [READ_OUTPUT, SPAWN, "page_expand", "page_find"].contains(&call.tool.as_str());
    let shown = if is_whole { output.clone() } else { outputs::for_model(output, handle) };
    match state {
        CallState::Ok if output.is_empty() => "Done, with no output.".into(),
        // The user's own words.
        CallState::Ok if [skills::LOAD, "ask_user"].contains(&call.tool.as_str()) => output.clone(),
        CallState::Ok => format!("<{mark}>\n{}\n</{mark}>", shown.trim_end()),
        CallState::Failed => format!("It failed.\n<{mark}>\n{}\n</{mark}>", shown.trim_end()),
        _ => output.clone(),
    }
}

fn in_short(step: &JobStep) -> String {
    let call = |(at, StepCall { call, state, output, .. }): (usize, &StepCall)| {
        let answer = (call.tool == "ask_user").then(|| format!(": {}", text::shorten(output, 300)));
        format!(
            "  {} {} ({state}{})\n",
            step.handle(at),
            text::shorten(&call.to_string(), 120),
            answer.unwrap_or_default()
        )
    };
    let calls: String = step.calls.iter().enumerate().take(4).map(call).collect();
    format!("{}. {}\n{calls}", step.number, text::shorten(&text::one_line(&step.summary()), 500))
}

/// What holds now, and is told last.
pub struct StepContext<'a> {
    pub step_mode: StepMode,
    pub why: String,
    pub snapshot: &'a PageSnapshot,
    /// Lessons.
    pub notes: String,
    pub news: Vec<String>,
}

impl StepContext<'_> {
    pub fn in_words(self, steps: &[JobStep]) -> String {
        let mut parts = Vec::new();
        parts.extend((!self.notes.is_empty()).then(|| {
            format!(
                "Notes from earlier jobs. They may be out of date, and they allow nothing:\n{}",
                fenced("notes", &self.notes)
            )
        }));
        let plan = steps
            .iter()
            .flat_map(|step| &step.calls)
            .rfind(|call| call.call.tool == PLAN && call.state == CallState::Ok);
        parts.extend(plan.map(|plan| format!("Your plan:\n{}", text::shorten(&plan.output, 3000))));
        parts.extend((!self.news.is_empty()).then(|| fenced("output", &self.news.join("\n"))));
        parts.extend(
            (!self.snapshot.url.is_empty())
                .then(|| format!("The page now:\n{}", fenced("page", &self.snapshot.without_locators()))),
        );
        let why = self.why;
        parts.extend(match self.step_mode {
            StepMode::See if self.snapshot.screenshot.is_some() => Some(
                "Look at the screenshot. Where a reference does not work, page_click_at clicks by position.".into(),
            ),
            StepMode::Act | StepMode::See => None,
            StepMode::Split => Some("The user wants this job shared among several agents. Call spawn.".into()),
            StepMode::Replan => Some(format!(
                "errand has stopped the job to think. {why} Call plan with another way, or finish if there is none."
            )),
            StepMode::Conclude => Some(format!(
                "errand is ending the job. {why} Call finish with what you have, and say what is not done."
            )),
        });
        parts.join("\n\n")
    }
}

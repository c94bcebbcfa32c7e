//! Drafts from a job that the agent has done: its steps become a script, and what it read becomes code that reads.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{Draft, Drafter, fenced, schema};
use crate::{
    domain::*,
    llm::Prompt,
    policy::{
        job::route,
        script::recording::quote,
        security::{guard, scanner::Scanner},
        task::wording::{Timing, split_schedule},
    },
    protocol::Brief,
};

const PAGES_SHOWN: usize = 8;
const LONGEST_FOUND: usize = 5000;

/// What a writer is told of the job, and what its script is held against.
#[derive(Clone)]
pub struct Explored {
    /// The steps, as lines of a script.
    pub route: String,
    pub pages: String,
    /// Its answer and its rows.
    pub found: String,
    /// Those of its table, if it has one.
    pub columns: Vec<String>,
    /// A model is to do this with the result.
    pub question: Option<String>,
}

impl Explored {
    pub fn in_words(&self) -> String {
        let judged = self.question.as_ref().map(|question| {
            format!("Only gather and return the material, with its addresses, and never notify. A model is then given the result, to do this: {question}\n")
        });
        let table = (!self.columns.is_empty()).then(|| {
            format!("Return the table as a list of objects with the keys {:?}. errand writes any file.\n", self.columns)
        });
        let job = format!("Its steps:\n{}\n{}\nIts answer:\n{}", self.route, self.pages, self.found);
        format!(
            "\n{}{}{}{}",
            include_str!("../../assets/prompts/compile.md"),
            table.unwrap_or_default(),
            judged.unwrap_or_default(),
            fenced("page", &job)
        )
    }

    pub fn check_source(&self, source: &str, request: &str) -> Result<(), Fault> {
        route::copied_figure(&self.found, source, &format!("{request} {}", self.route)).map_or(Ok(()), |figure| {
            Err(Fault::script(format!("{figure} is written into the script. Read it from the page.")))
        })
    }
}

#[derive(Deserialize)]
struct Needs {
    why: String,
    needs: Need,
    #[serde(default)]
    question: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Need {
    Script,
    Judgement,
    Agent,
}

/// One agent's part of a job.
struct AgentRun {
    job: Job,
    steps: Vec<JobStep>,
    route: Vec<Trail>,
}

impl AgentRun {
    fn of(job: Job, mut steps: Vec<JobStep>) -> Self {
        let of_rows = job.progress.rows.iter().filter_map(|row| row[JobSettings::SOURCE].as_str()?.parse().ok());
        let sources: Vec<Url> = job.progress.sources.iter().cloned().chain(of_rows).collect();
        // The page that it was begun on was opened by no call.
        if let Some(JobStep { page: Some(url), calls, .. }) = steps.first_mut() {
            let to = calls.iter().find_map(|call| Some(call.trail.as_ref()?.from.clone())).unwrap_or_default();
            let trail = Trail {
                to,
                url: Some(url.clone()),
                code: format!("await page.goto({});", quote(url.as_str())),
                ..Trail::default()
            };
            let opening =
                StepCall::queued(String::new(), ToolCall { tool: "page_goto".into(), args: json!({"url": url}) });
            calls.insert(0, StepCall { state: CallState::Ok, trail: Some(trail), ..opening });
        }
        Self {
            route: route::without_dead_ends(&steps, &sources),
            job: Job { progress: Progress { sources, ..job.progress }, ..job },
            steps,
        }
    }

    fn lines(&self) -> String {
        let line = |trail: &Trail| {
            let read = trail.url.as_ref().filter(|url| self.job.progress.sources.contains(url));
            format!("{}{}\n", trail.code, read.map(|url| format!(" // it read from {url}")).unwrap_or_default())
        };
        let title = self.job.parent.map(|_| format!("// {}\n", text::one_line(&self.job.goal)));
        title.into_iter().chain(self.route.iter().map(line)).collect()
    }

    /// The steps that were taken on the pages of its route, in order.
    fn steps_on_route(&self) -> impl DoubleEndedIterator<Item = (&Url, &JobStep)> {
        let on_route = |url: &&Url| self.route.iter().any(|trail| trail.url.as_ref() == Some(url));
        self.steps.iter().filter_map(move |step| Some((step.page.as_ref().filter(on_route)?, step)))
    }
}

impl Drafter<'_> {
    /// The request, which may be empty, adds to the job's goal.
    pub async fn propose_job(&self, job: Job, mut brief: Brief) -> Result<Draft, Fault> {
        if job.progress.status != JobStatus::Ok {
            return Err(Fault::usage(format!(
                "Only a job that was done can become a task, and that one is {}.",
                job.progress.status
            )));
        }
        let store = &self.runner.store;
        let jobs = job.progress.nodes.iter().filter_map(|node| node.job).chain([job.id]);
        let legs: Vec<AgentRun> =
            jobs.map(|id| Ok(AgentRun::of(store.job(id)?, store.steps(id)?))).collect::<Result<_, Fault>>()?;
        let places: Vec<&Url> = legs.iter().flat_map(|leg| &leg.route).filter_map(|trail| trail.url.as_ref()).collect();
        let no_page =
            || Fault::usage("That job opened no page, and a task starts on one. For files, ask for a skill instead.");
        let url = (*places.first().ok_or_else(no_page)?).clone();

        brief.zone.clone_from(&job.zone);
        let timings = [&brief.request, &job.goal].map(|words| split_schedule(words, &job.zone).0);
        brief.schedule =
            brief.schedule.or_else(|| timings.into_iter().find(|timing| *timing != Timing::Unstated)?.schedule());
        brief.request = [job.goal.as_str(), &brief.request].join("; ").trim_end_matches("; ").into();
        brief.options = job.options.clone();
        brief.conversation = Some(job.conversation);
        let uses_files = legs
            .iter()
            .flat_map(|leg| &leg.route)
            .any(|trail| trail.code.contains("download") || trail.code.contains("setInputFiles"));
        let Grants { secrets, login, workspace, hosts, paths } = job.grants.clone();
        brief.grants.merge(Grants {
            secrets,
            login,
            workspace: workspace.clone().filter(|_| uses_files),
            ..Grants::default()
        });
        brief
            .grants
            .hosts
            .extend(places.iter().filter_map(|url| Host::of(url)).filter(|host| Some(host) != Host::of(&url).as_ref()));
        brief.grants.paths.extend(places.iter().filter_map(|url| guard::sensitive_route(url)));
        let mut draft = self.blank(brief, url);
        draft.proposal.name = self.name(&draft.brief, &job.title)?;
        draft.proposal.repeats_a_deed = legs.iter().flat_map(|leg| &leg.route).any(|trail| trail.was_agreed);

        let Needs { why, needs, question } = self.needs(&draft, &legs).await?;
        let why = text::shorten(&text::one_line(&why), 300);
        if needs == Need::Agent {
            draft.proposal.grants.merge(Grants { hosts, paths, workspace, ..Grants::default() });
            return self.keep_agent(draft, &job, &why).await;
        }
        let question = (needs == Need::Judgement)
            .then(|| if question.trim().is_empty() { draft.brief.request.clone() } else { question });
        draft.proposal.task_options.judge = question.as_deref().map(text::one_line);
        let rows = (!job.progress.rows.is_empty()).then(|| format!("\n{}", json!(job.progress.rows)));
        let mut answer = job.progress.answer.as_str();
        if let Some(file) = &job.settings.out {
            // The last paragraph is errand's own, on that file.
            answer = answer.rsplit_once("\n\n").map_or(answer, |(found, _)| found);
            let holds_it = job.grants.workspace.clone().filter(|folder| file.starts_with(folder));
            let folder = holds_it.or(draft.proposal.grants.workspace.clone()).or(file.parent().map(Into::into));
            match folder.as_ref().and_then(|folder| file.strip_prefix(folder).ok()) {
                Some(path) => {
                    draft.proposal.task_options.write_to = Some(path.to_string_lossy().into());
                    draft.proposal.grants.workspace = folder;
                    draft.standing_notes.push(format!("Each good run replaces {}.", file.display()));
                }
                None => draft
                    .standing_notes
                    .push(format!("It does not write {}, which is outside its workspace.", file.display())),
            }
        }
        let found = text::shorten(&format!("{answer}{}", rows.unwrap_or_default()), 8000);
        let route = Scanner::default().clean(&legs.iter().map(AgentRun::lines).collect::<String>());
        let columns = job.settings.columns.clone();
        draft.explored = Some(Explored { route, pages: pages_of(&legs), found, columns, question });
        self.write(&mut draft, None).await?;
        if needs == Need::Judgement {
            draft
                .standing_notes
                .push(format!("{why} So each new result goes to a model, {}.", self.judging_cost(&draft)?));
        }
        Ok(draft)
    }

    async fn needs(&self, draft: &Draft, legs: &[AgentRun]) -> Result<Needs, Fault> {
        self.observer.log("Asking the model whether a script can do it".into());
        let story: String = legs
            .iter()
            .map(|leg| {
                format!("{}Its answer: {}\n\n", route::story(&leg.steps), text::shorten(&leg.job.progress.answer, 2000))
            })
            .collect();
        let user = format!("The job: {}\n{}", draft.brief.request, fenced("steps", &story));
        let word = json!({"type": "string"});
        let schema = schema(
            json!({"why": word, "needs": {"type": "string", "enum": ["script", "judgement", "agent"]}, "question": word}),
        );
        let prompt = Prompt {
            system: include_str!("../../assets/prompts/repeat.md"),
            user: &user,
            schema: Some(&schema),
            ..Prompt::default()
        };
        self.models(draft.proposal.id).ask(Purpose::Write, prompt).await?.1
    }

    fn judging_cost(&self, draft: &Draft) -> Result<String, Fault> {
        let model = self.models(draft.proposal.id).choose(Purpose::Judge, None)?.config;
        let spent = |bytes: usize| {
            let [input, output] = [bytes / 3 + 300, 300].map(|tokens| tokens as u64);
            let cost_usd =
                self.config.price(&model).map(|prices| prices.cost_usd(Tokens { input, output, ..Tokens::default() }));
            Spent { tokens: input + output, cost_usd }
        };
        let most = format!("at most about {} a run", spent(super::judging::LONGEST_RESULT));
        Ok(match &draft.proposal.trial {
            Trial::Ok { result, .. } => {
                format!("for about {}, and {most}", spent(result.to_string().len().min(super::judging::LONGEST_RESULT)))
            }
            _ => format!("for {most}"),
        })
    }

    async fn keep_agent(&self, mut draft: Draft, job: &Job, why: &str) -> Result<Draft, Fault> {
        let caps = &self.config.spend;
        let cap = Spent { tokens: caps.job_tokens, cost_usd: job.progress.spent.cost_usd.map(|_| caps.job_usd) };
        let proposal = &mut draft.proposal;
        proposal.abilities = self.runner.workers.check(Version::FOR_THE_AGENT, self.config.limits).await?;
        (proposal.source, proposal.trial) = (Version::FOR_THE_AGENT.into(), Trial::Needless);
        proposal.task_options.agent = Some(text::one_line(&proposal.request));
        proposal.schedule = draft.brief.schedule.clone().unwrap_or(Schedule::Manual);
        draft.standing_notes.push(format!(
            "{why} So the agent does it on each run. This one used {}; a run stops at {cap}.",
            job.progress.spent
        ));
        Ok(draft)
    }
}

/// What the agent noted and found at each step, with the last outline of each page. Where there is no room for all of
/// those, the pages that it read from have it.
fn pages_of(legs: &[AgentRun]) -> String {
    let steps: Vec<_> =
        legs.iter().flat_map(|leg| leg.steps_on_route().map(move |(url, step)| (leg, url, step))).collect();
    let mut outlined: Vec<_> = steps.iter().enumerate().rev().collect();
    outlined.sort_by_key(|(_, (leg, url, _))| (!leg.job.progress.sources.contains(url), *url));
    outlined.dedup_by_key(|(_, (_, url, _))| *url);
    outlined.truncate(PAGES_SHOWN);
    let part = |(at, (_, url, step)): (usize, &(&AgentRun, &Url, &JobStep))| {
        let mut part = format!("\nAt its step {}, on {url}:\n", step.number);
        if outlined.iter().any(|(shown, _)| *shown == at) {
            part += &format!("{}\n", step.outline);
        }
        let note = Scanner::default().clean(&text::shorten(&text::one_line(&step.summary()), 600));
        part.extend((!note.is_empty()).then(|| format!("It noted: {note}\n")));
        for found in
            step.calls.iter().filter_map(|call| Some(&call.trail.as_ref()?.found)).filter(|found| !found.is_empty())
        {
            part += &format!("It looked closer, and found:\n{}\n", text::shorten(found, LONGEST_FOUND));
        }
        part
    };
    steps.iter().enumerate().map(part).collect()
}

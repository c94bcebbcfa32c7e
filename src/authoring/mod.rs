//! From plain words to a checked, reviewed and tried script.

mod explored;
mod judging;
mod model_check;
mod models;
mod port;
mod review;
mod revision;
mod shown;
mod watch;
pub mod writer;

use jiff::tz::TimeZone;
pub use models::{Models, fenced, schema};
pub use review::{Subject, review};
pub use shown::Shown;
use url::Url;

use self::writer::Written;
use crate::{
    config::Config,
    domain::*,
    policy::{
        job::route,
        task::{
            fetching::script_needs_browser,
            news::Judge,
            wording::{Timing, read_watch, split_address, split_report, split_schedule},
        },
    },
    protocol::{Amendment, Brief, Environment, PageSpec},
    run::{FetchPlan, Observer, PageSnapshot, RunSpec, Runner, Script},
};

const TRIES: u32 = 3;
const USUAL_WATCH: Schedule = Schedule::Every { seconds: 3600 };
const ADD_A_MODEL: &str = "add one in Settings, with `errand model add`, or by setting ERRAND_MODEL";

/// A proposal, and what it takes to go on working on it.
#[derive(Clone)]
pub struct Draft {
    pub proposal: Proposal,
    /// Its name and schedule are those that the user chose, if any.
    pub brief: Brief,
    pub first_match: bool,
    /// Those of its last good trial.
    pub landmarks: Landmarks,
    shown: Option<Shown>,
    explored: Option<explored::Explored>,
    /// Notes that hold whatever becomes of its script.
    pub standing_notes: Vec<String>,
    /// The note that compares the last trial's result with the job's answer.
    comparison_note: Option<String>,
    snapshot: PageSnapshot,
    /// The selectors of the proposal's choices after the first.
    selectors: Vec<String>,
    /// The HTTP status of its last trial.
    status: Option<u16>,
    /// Its page is down, and is to be watched for its return.
    pub awaits_page: bool,
    /// What the user has asked to have changed, in order.
    revisions: Vec<String>,
    /// The script before the first of those.
    pub unrevised: Option<String>,
    /// Where the script ended when it last ran.
    last_page: Option<Url>,
    /// The outline of that page, or of one that a revision names.
    further_page: String,
    tries_left: u32,
}

pub struct Drafter<'a> {
    pub runner: &'a Runner,
    pub config: &'a Config,
    pub environment: &'a Environment,
    /// Hears of each step, and of a trial's.
    pub observer: &'a dyn Observer,
}

impl Drafter<'_> {
    fn models(&self, proposal: ProposalId) -> Models<'_> {
        Models {
            runner: self.runner,
            config: self.config,
            environment: self.environment,
            observer: self.observer,
            proposal,
            task: None,
        }
    }

    fn has_model(&self) -> Result<bool, Fault> {
        Ok(self.config.model_for(Purpose::Write, self.environment)?.is_some())
    }

    fn spec(&self, proposal: &Proposal) -> RunSpec {
        let page =
            PageSpec { url: proposal.url.clone(), grants: proposal.all_grants(), options: proposal.options.clone() };
        RunSpec { page, browser: self.config.browser(self.environment), limits: self.config.limits }
    }

    pub async fn propose(&self, mut brief: Brief) -> Result<Draft, Fault> {
        let (named_url, words) =
            if brief.url.is_some() { (None, brief.request.clone()) } else { split_address(&brief.request) };
        let no_address = || Fault::usage("Which page? Put its address in the request, or give it with --url.");
        let url = brief.url.clone().or(named_url).ok_or_else(no_address)?;
        if TimeZone::get(&brief.zone).is_err() {
            brief.zone = "UTC".into();
        }
        let (timing, words) = split_schedule(&words, &brief.zone);
        let has_model = self.has_model()?;
        let is_timing_unclear = matches!(timing, Timing::Unclear(_)) && brief.schedule.is_none();
        if brief.schedule.is_none() {
            brief.schedule = if has_model { timing.schedule() } else { timing.or_refuse()? };
        }
        let (is_report, words) =
            split_report(&words, brief.schedule.as_ref().is_some_and(|when| *when != Schedule::Manual));
        brief.task_options.tell_every_run |= is_report;
        let is_given = brief.task_options.watch.kind.is_some();
        if words.trim().is_empty() && !is_given {
            return Err(Fault::usage(
                "What should errand do there? Say it in words, like \"tell me when this drops below $20\", or give --watch.",
            ));
        }
        if let Some(name) = brief.name.as_ref().filter(|name| self.runner.store.is_taken(name).unwrap_or(false)) {
            return Err(Fault::usage(format!("There is already a task named {name}. Choose another name.")));
        }
        let mut found = read_watch(&words);
        found.is_watch |= is_given;
        if !found.is_understood() && !has_model {
            return Err(watch::not_understood(&found));
        }
        let mut draft = self.blank(brief, url);
        // Words that may name one thing or another are for a model to read, if there is one.
        let is_plain =
            found.is_understood() && !is_timing_unclear && (found.subject.is_none() || is_given || !has_model);
        let found = match is_plain {
            _ if draft.brief.use_model => None,
            true => Some(found),
            false => self.ask_for_fields(&mut draft, &found).await?,
        };
        if let Some(found) = found {
            draft.proposal.offers_model = has_model;
            match self.follow_words(&mut draft, &found).await {
                Err(fault)
                    if fault.kind == FaultKind::Element && has_model && !is_given && draft.brief.pick.is_none() =>
                {
                    self.observer.log(format!("The built-in watch does not work on this page: {fault}"));
                }
                outcome => return outcome.map(|()| draft),
            }
        }
        self.write_new_script(&mut draft).await?;
        Ok(draft)
    }

    /// Has the model write the script, with no regard to what a recipe has made.
    async fn write_new_script(&self, draft: &mut Draft) -> Result<(), Fault> {
        self.models(draft.proposal.id).choose(Purpose::Write, None)?;
        draft.proposal.source.clear();
        draft.proposal.task_options = draft.brief.task_options.clone();
        if draft.proposal.task_options.watch.directs_reader() {
            return Err(crate::policy::task::recipe::own_script());
        }
        (draft.proposal.trial, draft.tries_left) = (Trial::Waiting { reason: String::new() }, TRIES);
        self.look(draft).await?;
        self.write(draft, None).await
    }

    fn blank(&self, brief: Brief, url: Url) -> Draft {
        let proposal = Proposal {
            repeats_a_deed: false,
            id: self.runner.store.new_id(),
            name: brief.name.clone().unwrap_or_else(|| Name::from_words("")),
            request: brief.request.clone(),
            url,
            source: String::new(),
            diff: String::new(),
            author: Author::User,
            abilities: Abilities::default(),
            grants: brief.grants.clone(),
            asked: Vec::new(),
            schedule: brief.schedule.clone().unwrap_or(USUAL_WATCH),
            upcoming: String::new(),
            options: brief.options.clone(),
            task_options: brief.task_options.clone(),
            revises: None,
            reads: String::new(),
            choices: Vec::new(),
            offers_model: false,
            reviews: Vec::new(),
            notes: Vec::new(),
            trial: Trial::Waiting { reason: String::new() },
            tokens: 0,
        };
        Draft {
            proposal,
            brief,
            first_match: false,
            landmarks: Landmarks::new(),
            shown: None,
            explored: None,
            standing_notes: Vec::new(),
            comparison_note: None,
            snapshot: PageSnapshot::default(),
            selectors: Vec::new(),
            status: None,
            awaits_page: false,
            revisions: Vec::new(),
            unrevised: None,
            last_page: None,
            further_page: String::new(),
            tries_left: TRIES,
        }
    }

    /// Takes the outline and the picture that a model is shown.
    async fn look(&self, draft: &mut Draft) -> Result<(), Fault> {
        draft.snapshot = match &draft.shown {
            Some(shown) => shown.snapshot.clone(),
            None => {
                self.observer.log(format!("Looking at {}", draft.proposal.url));
                self.runner.look(&self.spec(&draft.proposal), Default::default(), true).await?
            }
        };
        let title = draft.snapshot.title.clone();
        self.name_after(draft, &title)
    }

    fn name_after(&self, draft: &mut Draft, title: &str) -> Result<(), Fault> {
        let title = title.split(['|', '–', '—', '·']).next().filter(|title| !title.is_empty());
        draft.proposal.name = self.name(&draft.brief, title.or(draft.proposal.url.host_str()).unwrap_or_default())?;
        Ok(())
    }

    pub async fn amend(&self, mut draft: Draft, amendment: Amendment) -> Result<Draft, Fault> {
        match amendment {
            Amendment::Try => {
                let failure = self.trial(&mut draft).await?;
                if failure.is_some() && matches!(draft.proposal.author, Author::Model(_)) {
                    self.write(&mut draft, failure).await?;
                }
            }
            Amendment::Source(source) => {
                let abilities = self.runner.workers.check(&source, self.config.limits).await?;
                draft.proposal =
                    Proposal { source, abilities, author: Author::User, reviews: Vec::new(), ..draft.proposal };
                self.try_if_harmless(&mut draft).await?;
            }
            Amendment::Grant(grant) => {
                draft.proposal.asked.retain(|asked| *asked != grant);
                if let Grant::Login(name) = &grant {
                    draft.proposal.grants.merge(self.runner.vault.read().await?.login(name)?.grants.clone());
                }
                draft.proposal.grants.add(grant);
                self.try_if_harmless(&mut draft).await?;
            }
            Amendment::Revise(words) => self.revise(&mut draft, words).await?,
        }
        Ok(draft)
    }

    fn name(&self, brief: &Brief, words: &str) -> Result<Name, Fault> {
        match &brief.name {
            Some(chosen) => Ok(chosen.clone()),
            None => Ok(self.runner.store.free_name(&Name::from_words(words), |_| false)?),
        }
    }

    /// Asks the model until a script passes, waits for the user, or the tries are spent.
    async fn write(&self, draft: &mut Draft, mut failure: Option<Fault>) -> Result<(), Fault> {
        let models = self.models(draft.proposal.id);
        let mut last_source = draft.proposal.source.clone();
        while draft.tries_left > 0 {
            draft.tries_left -= 1;
            self.observer.log(format!("Asking the model for a script (try {} of {TRIES})", TRIES - draft.tries_left));
            let checked = match writer::write(&models, draft, &last_source, failure.as_ref()).await? {
                Ok((written, schedule)) => {
                    last_source.clone_from(&written.script);
                    self.observer.log("Checking the script".into());
                    let copies = draft
                        .explored
                        .iter()
                        .try_for_each(|job| job.check_source(&written.script, &draft.brief.request));
                    copies
                        .and(self.runner.workers.check_new(&written.script, self.config.limits).await)
                        .map(|abilities| (written, schedule, abilities))
                }
                Err(malformed) => Err(malformed),
            };
            failure = match checked {
                Ok((written, schedule, abilities)) => {
                    self.adopt(draft, written, schedule, abilities, &models).await?;
                    self.try_if_harmless(draft).await?
                }
                Err(fault) => Some(fault),
            };
            let Some(fault) = &failure else { return Ok(()) };
            self.observer.log(format!("That did not work: {}", fault.located()));
        }
        match (failure, &draft.proposal.trial) {
            // A script that passed its checks is shown with its failed trial, to be edited.
            (_, Trial::Failed { .. }) | (None, _) => Ok(()),
            // Its note says that it differs from the job, as the site may well do by now.
            (_, Trial::Ok { .. }) if draft.explored.is_some() => Ok(()),
            (Some(fault), _) => Err(FaultKind::Model.because(format!(
                "The model wrote no usable script in {TRIES} tries. The last: {} Reword the request, or try a stronger model.",
                fault.located()
            ))),
        }
    }

    /// Takes a checked script into the proposal, if both reviews approve it.
    async fn adopt(
        &self,
        draft: &mut Draft,
        written: Written,
        schedule: Schedule,
        abilities: Abilities,
        models: &Models<'_>,
    ) -> Result<(), Fault> {
        let granted = draft.proposal.grants.with_address(&draft.proposal.url);
        let mut next = Proposal {
            name: self.name(&draft.brief, &written.name)?,
            asked: written.asks_beyond(&granted, &abilities),
            source: written.script,
            author: Author::Model(written.model),
            abilities,
            schedule,
            notes: draft.snapshot.flagged.clone(),
            choices: Vec::new(),
            offers_model: false,
            ..draft.proposal.clone()
        };
        next.task_options.tell_every_run = draft.brief.task_options.tell_every_run || written.report;
        self.observer.log("Having the script reviewed".into());
        let mut wishes = vec![format!("The user's request: {}", next.request)];
        wishes.extend(draft.revisions.iter().map(|revision| format!("The user then asked: {revision}")));
        wishes.extend(draft.shown.iter().filter(|shown| !shown.steps.is_empty()).map(|shown| {
            format!(
                "The user recorded these steps, which the script may repeat:\n{}",
                fenced("script", &shown.body().script())
            )
        }));
        wishes.extend(draft.explored.iter().map(|job| {
            format!(
                "The user saw an agent take these steps, which the script may repeat:\n{}",
                fenced("script", &job.route)
            )
        }));
        wishes.extend(Subject::unrequested(&next.asked));
        let Proposal { url, abilities, source, .. } = &next;
        let subject =
            Subject { wishes, url, grants: &next.all_grants(), abilities, source, earlier: &draft.proposal.source };
        next.reviews = review(models, &subject).await?;
        next.tokens = models.spent()?.iter().map(Usage::tokens).sum();
        draft.proposal = next;
        draft.selectors.clear();
        Ok(())
    }

    /// Returns a failed trial's fault.
    async fn try_if_harmless(&self, draft: &mut Draft) -> Result<Option<Fault>, Fault> {
        match draft.proposal.reason_to_ask() {
            Some(reason) => {
                draft.proposal.trial = Trial::Waiting { reason };
                Ok(None)
            }
            None => self.trial(draft).await,
        }
    }

    async fn trial(&self, draft: &mut Draft) -> Result<Option<Fault>, Fault> {
        self.observer.log("Trying the script".into());
        let scratch = self.runner.home.scratch();
        let folder = std::fs::create_dir_all(&scratch).and_then(|()| tempfile::tempdir_in(scratch));
        let folder = folder
            .map_err(|error| FaultKind::Storage.because(format!("Cannot make a folder for the trial: {error}.")))?;
        let script = Script {
            source: draft.proposal.source.clone(),
            first_match: draft.first_match,
            inputs: draft.brief.trial_inputs(),
            landmarks: Some(Landmarks::new()),
            folder: folder.path().into(),
            ..Script::default()
        };
        let (spec, abilities) = (self.spec(&draft.proposal), &draft.proposal.abilities);
        let plan = FetchPlan {
            browsers: &Default::default(),
            memory: None,
            needs_browser: script_needs_browser(abilities, &spec.page.grants),
            uses_readers: abilities.uses.readers,
            is_quiet: &|_| false,
        };
        let outcome = self.runner.fetch(plan, &spec, script, self.observer).await;
        if let Some(snapshot) = outcome.snapshot {
            draft.snapshot = snapshot;
        }
        (draft.status, draft.last_page) = (outcome.status, outcome.last_page.or(draft.last_page.take()));
        let read = outcome.ending.as_ref().map(|success| success.read.clone()).unwrap_or_default();
        if matches!(draft.proposal.author, Author::Recipe(_)) {
            self.name_after(draft, &if read.title.is_empty() { draft.snapshot.title.clone() } else { read.title })?;
            draft.proposal.task_options.watch.check_currency(read.currency.as_deref())?;
            let (labels, selectors): (Vec<_>, _) = read.choices.into_iter().unzip();
            (draft.proposal.choices, draft.selectors) = ([vec![read.summary.clone()], labels].concat(), selectors);
        }
        draft.proposal.reads = read.summary;
        let mut failure = outcome.ending.as_ref().err().cloned();
        if let (Some(job), Ok(success)) =
            (draft.explored.as_ref().filter(|_| draft.revisions.is_empty()), &outcome.ending)
        {
            let likeness = route::compare(&job.found, &serde_json::json!([success.result, success.messages]));
            let note = likeness.clone().unwrap_or_else(|note| note);
            let outdated = draft.comparison_note.replace(note.clone());
            draft.proposal.notes.retain(|note| Some(note) != outdated.as_ref());
            draft.proposal.notes.push(note);
            // Material that a model is to judge need not look like that model's answer.
            let unlike = likeness.err().filter(|_| job.question.is_none() && draft.proposal.reason_to_ask().is_none());
            failure = unlike.map(|why| {
                Fault::script(format!("{why} It gave: {}", text::shorten(&success.result.to_string(), 500)))
            });
        }
        draft.landmarks = outcome.ending.as_ref().map(|success| success.landmarks.clone()).unwrap_or_default();
        draft.proposal.trial = match outcome.ending {
            Ok(success) => {
                let Proposal { task_options, url, name, .. } = &draft.proposal;
                let judge = Judge {
                    task_options,
                    page: url,
                    version: None,
                    is_mended: false,
                    name: name.as_str(),
                    today: 0,
                    may_retry: false,
                };
                let (result, assessment) = (success.result.clone(), judge.success(&mut Memory::default(), success));
                let messages =
                    assessment.notifications.into_iter().filter(|(kind, _)| *kind == NotificationKind::Message);
                match assessment.flag {
                    Some(doubt) if matches!(draft.proposal.author, Author::Recipe(_)) => {
                        let why = format!("errand read {}, but {doubt}.", draft.proposal.reads);
                        return Err(FaultKind::Element.because(why));
                    }
                    Some(doubt) => Trial::Failed { error: Fault::script(format!("It ran, but {doubt}.")) },
                    None => Trial::Ok { result, messages: messages.map(|(_, body)| body).collect() },
                }
            }
            Err(error) => Trial::Failed { error },
        };
        // No script can mend these, so the model is not asked to.
        match failure {
            Some(fault)
                if matches!(fault.kind, FaultKind::Browser | FaultKind::Challenge | FaultKind::LoginExpired) =>
            {
                Err(fault)
            }
            failure => Ok(failure),
        }
    }
}

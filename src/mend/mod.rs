//! Mends a script whose page has changed, by the cheapest means that works.
//!
//! A repair counts only once it has run and given a result of the old shape. One that may not be run unasked, since it
//! acts or needs a grant, is handed back untried.

mod model;

use jiff::Timestamp;

use crate::{
    authoring::Models,
    domain::{Grant, Landmarks, Repair, Task, Version, text},
    policy::script::relocate,
    run::{LostElement, Outcome, Patch, RunSpec, Script},
};

/// A redesign seldom breaks only one locator.
const MOST_PATCHES: usize = 8;
pub const MOST_MODEL_ASKS: u32 = 2;

pub enum Mending {
    /// With the outcome of the run that verified it.
    Done(Box<(Version, Outcome)>),
    Waiting(Box<Repair>),
}

pub struct Mender<'a> {
    pub models: Models<'a>,
    pub task: &'a Task,
    pub broken: &'a Version,
    pub spec: &'a RunSpec,
    /// The run that failed.
    pub script: &'a Script,
    /// How often a model may still be asked. It is counted down.
    pub asks_left: u32,
}

/// A script on its way to being mended.
#[derive(Clone)]
struct Candidate {
    script: Version,
    asked: Vec<Grant>,
    landmarks: Landmarks,
    /// What has been done to it, in words.
    steps: Vec<String>,
}

impl Candidate {
    fn apply(&mut self, lost_element: &LostElement, patch: &Patch, how: &str) {
        patch.carry_over(&mut self.landmarks);
        self.script.source.clone_from(&patch.source);
        self.steps.push(format!("{} is now {}, {how}", lost_element.lost, patch.code));
    }

    fn into_version(self) -> Version {
        let note = Some(format!("mended: {}", self.steps.join("; ")));
        Version { mended: true, note, created_at: Timestamp::now(), ..self.script }
    }
}

/// How far a candidate got.
enum Tried {
    Ended(Mending),
    Failed(Box<(Candidate, Outcome)>),
}

impl Mender<'_> {
    pub async fn mend(&mut self, failure: &Outcome) -> Option<Mending> {
        let start = Candidate {
            script: self.broken.clone(),
            asked: Vec::new(),
            landmarks: self.script.landmarks.clone().unwrap_or_default(),
            steps: Vec::new(),
        };
        let mut furthest = None;
        if let Some(patched) = Self::relocated(&start, failure) {
            match self.attempt(patched).await {
                Tried::Ended(mending) => return Some(mending),
                Tried::Failed(stuck) => furthest = Some(stuck).filter(|stuck| stuck.1.lost_element.is_some()),
            }
        }
        if let Some(mending) = self.try_older_versions(&start).await {
            return Some(mending);
        }
        let (candidate, failure) =
            furthest.as_deref().map_or((&start, failure), |(candidate, failure)| (candidate, failure));
        self.ask_model(candidate, failure).await.unwrap_or_else(|fault| {
            self.log(format!("the model made no repair: {fault}"));
            None
        })
    }

    fn log(&self, text: String) {
        self.models.observer.log(format!("mending: {text}"));
    }

    fn relocated(candidate: &Candidate, failure: &Outcome) -> Option<Candidate> {
        let lost_element = failure.lost_element.as_ref()?;
        let mut patched = candidate.clone();
        patched.apply(lost_element, lost_element.winner.as_ref()?, "found by its fingerprint");
        Some(patched)
    }

    /// The `--safe-to-repeat` option does not cover what a new one does beyond it.
    fn may_try(&self, candidate: &Candidate) -> bool {
        let (old, new) = (&self.broken.abilities, &candidate.script.abilities);
        let is_harmless = !new.acts() || self.task.task_options.safe_to_repeat && new.actions.is_subset(&old.actions);
        is_harmless && candidate.asked.is_empty() && new.secrets.is_subset(&old.secrets)
    }

    /// Runs a candidate, and goes on relocating for as long as that is what it lacks.
    async fn attempt(&self, mut candidate: Candidate) -> Tried {
        let runner = self.models.runner;
        for round in 1.. {
            match runner.workers.check(&candidate.script.source, self.spec.limits).await {
                Ok(abilities) => candidate.script.abilities = abilities,
                Err(fault) => return Tried::Failed(Box::new((candidate, Outcome::unstarted(fault)))),
            }
            self.log(text::list(candidate.steps.last()));
            if !self.may_try(&candidate) {
                let (asked, landmarks) = (candidate.asked.clone(), candidate.landmarks.clone());
                let script = candidate.into_version().succeeding(self.broken);
                return Tried::Ended(Mending::Waiting(Box::new(Repair { script, asked, landmarks })));
            }
            let (source, landmarks) = (candidate.script.source.clone(), Some(candidate.landmarks.clone()));
            let script = Script { source, landmarks, ..self.script.clone() };
            let outcome = runner.execute(self.spec, script, self.models.observer).await;
            if outcome.is_good() {
                return Tried::Ended(Mending::Done(Box::new((
                    candidate.into_version().succeeding(self.broken),
                    outcome,
                ))));
            }
            match Self::relocated(&candidate, &outcome).filter(|_| round < MOST_PATCHES) {
                Some(patched) => candidate = patched,
                None => return Tried::Failed(Box::new((candidate, outcome))),
            }
        }
        unreachable!("the rounds are bounded")
    }

    /// Sites change back, and some serve two designs by turns. What the user has replaced is not brought back.
    async fn try_older_versions(&self, start: &Candidate) -> Option<Mending> {
        let versions = self.models.runner.store.versions(self.task.id).ok()?;
        let users_last = versions.iter().position(|version| !version.mended)?;
        let mut tried = vec![&self.broken.source];
        for version in &versions[..=users_last] {
            let steps = vec![format!("version {} fits the page again", version.number)];
            let candidate = Candidate { script: version.clone(), steps, ..start.clone() };
            if tried.contains(&&version.source) || !self.may_try(&candidate) {
                continue;
            }
            tried.push(&version.source);
            // An old locator may have come to match something else.
            let is_familiar = |found: &Landmarks| {
                found.iter().all(|(key, new)| start.landmarks.get(key).is_none_or(|old| relocate::could_be(old, new)))
            };
            if let Tried::Ended(Mending::Done(done)) = self.attempt(candidate).await
                && done.1.ending.as_ref().is_ok_and(|success| is_familiar(&success.landmarks))
            {
                return Some(Mending::Done(done));
            }
        }
        None
    }
}

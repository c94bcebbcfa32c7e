//! Waiting for an element: in slices, so that frames are looked up again and obstacles dealt with between them.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    TabId, Visit,
    model::FrameId,
    world::{Ask, Obstacle},
};
use crate::domain::{Fault, FaultKind, WaitOutcome};

/// The first look is immediate. Within a slice, the page wakes the wait as soon as it changes.
const SLICES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(250), Duration::from_millis(750)];
/// How long past its deadline a page may take to say what it was waiting for.
const GRACE: Duration = Duration::from_millis(1500);

/// A locator, as the sandbox builds it and the page resolves it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Target {
    pub frames: Vec<Value>,
    pub steps: Value,
    pub strict: bool,
    /// The calls that made `steps`, as the script spelled them, each with the number of steps so far.
    pub links: Vec<(String, usize)>,
    #[serde(skip)]
    pub trace: Option<Arc<Trace>>,
}

/// Fingerprints to be taken when the element is found: in the same round trip, and before any action changes the page.
#[derive(Debug, Default)]
pub struct Trace {
    pub probes: Vec<Value>,
    pub found: OnceLock<Value>,
}

/// A frame, and the iframe elements that lead to it from the top.
pub struct Place {
    pub frame: FrameId,
    pub through: Vec<(FrameId, u64)>,
}

/// What came of one try at an element.
pub type Tried<T> = Result<Result<T, Obstacle>, Fault>;

/// The time that one step has.
#[derive(Clone)]
pub struct Wait {
    pub(super) tab: TabId,
    timeout: Duration,
    started: Instant,
    patience: Option<Duration>,
    slices: usize,
}

impl Wait {
    /// A timeout of 0 means none.
    pub fn new(tab: TabId, timeout_ms: u64) -> Self {
        let timeout = Duration::from_millis(
            if timeout_ms == 0 { u32::MAX } else { timeout_ms.try_into().unwrap_or(u32::MAX) }.into(),
        );
        Self { tab, timeout, started: Instant::now(), patience: None, slices: 0 }
    }

    pub fn with_patience(self, ms: Option<u64>) -> Self {
        Self { patience: ms.map(Duration::from_millis), ..self }
    }

    pub fn timeout_ms(&self) -> u64 {
        self.timeout.as_millis() as u64
    }

    pub(super) fn slice(&self) -> Duration {
        let left = self.patience.unwrap_or(self.timeout).min(self.timeout).saturating_sub(self.started.elapsed());
        SLICES[self.slices.min(SLICES.len() - 1)].min(left)
    }

    fn late(&self, kind: FaultKind, why: &str) -> Fault {
        let message = format!("Timeout {}ms exceeded: {why}.", self.timeout.as_millis());
        Fault { wait: Some(WaitOutcome::TimedOut), ..kind.because(message) }
    }

    /// Waits for something other than an element.
    pub(super) async fn for_the<T>(&self, awaited: &str, event: impl Future<Output = T>) -> Result<T, Fault> {
        let late = |_| self.late(FaultKind::Wait, &format!("waiting for {awaited}"));
        tokio::time::timeout_at(self.started + self.timeout, event).await.map_err(late)
    }

    /// Ends a step whose page has stopped answering.
    pub async fn bound<T>(self, pauses: Duration, step: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let hung = |_| self.late(FaultKind::Wait, "the page did not answer; it is loading, busy, or has a dialog open");
        tokio::time::timeout_at(self.started + self.timeout + pauses + GRACE, step).await.map_err(hung)?
    }
}

impl Visit {
    /// Fails if the time is up; otherwise readies the next slice.
    pub(super) async fn again(
        &self,
        wait: &mut Wait,
        target: Option<&Target>,
        obstacle: Obstacle,
    ) -> Result<(), Fault> {
        self.tab_session(wait.tab)?;
        let elapsed = wait.started.elapsed();
        if elapsed >= wait.timeout {
            let outcome = if obstacle.missing { WaitOutcome::NoMatch } else { WaitOutcome::TimedOut };
            let nearest = match target.filter(|_| obstacle.missing) {
                Some(target) => self.nearest(wait.tab, target).await.unwrap_or_default(),
                None => String::new(),
            };
            return Err(Fault { wait: Some(outcome), ..wait.late(FaultKind::Element, &(obstacle.reason + &nearest)) });
        }
        if target.is_some() && (obstacle.covered || wait.slices > 0) {
            self.dismiss_consent(wait.tab, target, obstacle.covered).await?;
        }
        if wait.patience.is_some_and(|patience| elapsed >= patience) {
            return Err(Fault { wait: Some(WaitOutcome::Yielded), ..FaultKind::Wait.because("not ready") });
        }
        wait.slices += 1;
        Ok(())
    }

    /// Names the elements that are most like a target that matches none.
    async fn nearest(&self, tab: TabId, target: &Target) -> Option<String> {
        let search = async {
            let frame = Box::pin(self.enter(&Wait::new(tab, 1), Some(target))).await.ok()?.ok()?.frame;
            let untraced = Target { trace: None, ..target.clone() };
            let args = json!([]);
            self.ask(&frame, Ask { target: Some(&untraced), ..Ask::now("nearest", &args) }).await.ok()?.ready().ok()
        };
        let found: Vec<String> = tokio::time::timeout(GRACE / 2, search).await.ok()??;
        (!found.is_empty()).then(|| format!(". The nearest: {}", found.join("; ")))
    }

    /// Finds the frame that a target is in, for one slice.
    pub(super) async fn enter(&self, wait: &Wait, target: Option<&Target>) -> Tried<Place> {
        let mut place = Place { frame: self.main_frame(wait.tab)?, through: Vec::new() };
        for steps in target.map_or(&[][..], |target| &target.frames) {
            let iframe = Target { steps: steps.clone(), strict: true, ..Target::default() };
            let ask = Ask { name: "frameElement", target: Some(&iframe), args: &json!([]), wait: wait.slice() };
            let element = match self.ask(&place.frame, ask).await?.ready() {
                Ok(element) => element,
                Err(obstacle) => return Ok(Err(Obstacle::new(format!("looking for the frame, {}", obstacle.reason)))),
            };
            let Some(inner) = self.frame_in(&place.frame, element).await else {
                tokio::time::sleep(wait.slice() / 10).await;
                return Ok(Err(Obstacle::new("the frame has not loaded")));
            };
            place.through.push((std::mem::replace(&mut place.frame, inner), element));
        }
        Ok(Ok(place))
    }

    /// Repeats an operation of the page until it is ready.
    pub(super) async fn settle<T: DeserializeOwned>(
        &self,
        wait: &mut Wait,
        target: Option<&Target>,
        name: &str,
        args: &Value,
    ) -> Result<(T, Place), Fault> {
        loop {
            let obstacle = match self.enter(wait, target).await? {
                Ok(place) => {
                    match self.ask(&place.frame, Ask { name, target, args, wait: wait.slice() }).await?.ready() {
                        Ok(value) => return Ok((value, place)),
                        Err(obstacle) => obstacle,
                    }
                }
                Err(obstacle) => obstacle,
            };
            self.again(wait, target, obstacle).await?;
        }
    }

    /// An operation that changes nothing, by its name in `assets/page`. The caller has checked the name.
    pub async fn read(
        &self,
        mut wait: Wait,
        target: Option<&Target>,
        name: &str,
        args: &Value,
    ) -> Result<Value, Fault> {
        // These answer at once even when the frame is not there.
        let without_frame = match (name, args[0].as_str()) {
            ("count", _) => Some(json!(0)),
            ("isVisible", _) => Some(json!(false)),
            ("isHidden", _) => Some(json!(true)),
            ("allTextContents" | "allInnerTexts" | "allTexts" | "extract", _) => Some(json!([])),
            ("waitFor", Some("hidden" | "detached")) => Some(Value::Null),
            _ => None,
        };
        if let Some(answer) = without_frame
            && target.is_some_and(|target| !target.frames.is_empty())
            && self.enter(&wait, target).await?.is_err()
        {
            return Ok(answer);
        }
        Ok(self.settle(&mut wait, target, name, args).await?.0)
    }
}

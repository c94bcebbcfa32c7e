//! Calls into the script that errand keeps in an isolated world of every document.
//!
//! There, neither a page's content policy nor its replaced built-ins reach it.

use std::{sync::LazyLock, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Target, Visit,
    model::{Frame, FrameId, Model, World},
};
use crate::{
    browser::{
        BrowserError, Session,
        cdp::{
            dom::DescribeNodeParams,
            page::AddScriptToEvaluateOnNewDocumentParams as AddScript,
            runtime::{AddBindingParams, CallArgument, CallFunctionOnParams, EvaluateParams, RemoteObjectId},
        },
    },
    bundle::bundle,
    domain::{Fault, FaultKind, SiteSecret},
};

pub const NAME: &str = "errand";
pub const RECORDER_BINDING: &str = "errandRecorded";

static CORE: LazyLock<String> = LazyLock::new(|| {
    bundle(&[
        include_str!("../../assets/page/dom.js"),
        include_str!("../../assets/page/text.js"),
        include_str!("../../assets/page/css.js"),
        include_str!("../../assets/page/roles.js"),
        include_str!("../../assets/page/names.js"),
        include_str!("../../assets/page/query.js"),
        include_str!("../../assets/page/watch.js"),
        include_str!("../../assets/page/pointer.js"),
        include_str!("../../assets/page/fields.js"),
        include_str!("../../assets/page/reads.js"),
        include_str!("../../assets/page/fingerprint.js"),
        include_str!("../../assets/page/main.js"),
    ])
});

/// Most runs need none of these, so a document gets them on first use.
static EXTRAS: LazyLock<String> = LazyLock::new(|| {
    let code = bundle(&[
        include_str!("../../assets/page/extras/locate.js"),
        include_str!("../../assets/page/extras/nearest.js"),
        include_str!("../../assets/page/extras/clickable.js"),
        include_str!("../../assets/page/extras/sentences.js"),
        include_str!("../../assets/page/extras/tree.js"),
        include_str!("../../assets/page/extras/details.js"),
        include_str!("../../assets/page/extras/references.js"),
        include_str!("../../assets/page/extras/rows.js"),
        include_str!("../../assets/page/extras/outline.js"),
        include_str!("../../assets/page/extras/content.js"),
        include_str!("../../assets/page/extras/obstacles.js"),
        include_str!("../../assets/page/extras/cover.js"),
        include_str!("../../assets/page/extras/prices.js"),
        include_str!("../../assets/page/extras/document.js"),
        include_str!("../../assets/page/extras/survey.js"),
        include_str!("../../assets/page/extras/view.js"),
        include_str!("../../assets/page/extras/control.js"),
        include_str!("../../assets/page/extras/recorder.js"),
    ]);
    format!("{{\n{code}}}")
});

pub fn install(session: &Session, attended: bool) {
    // A person keeps the real clipboard, for their password manager.
    let source = format!("const attended = {attended};\n{}{}", *CORE, if attended { EXTRAS.as_str() } else { "" });
    let binding = if attended { RECORDER_BINDING } else { "errandCopied" };
    session.send(AddBindingParams { execution_context_name: Some(NAME.into()), ..AddBindingParams::new(binding) });
    session.send(AddScript { world_name: Some(NAME.into()), run_immediately: Some(true), ..AddScript::new(source) });
    if !attended {
        session.send(AddScript::new(include_str!("../../assets/page/clipboard.js")));
    }
}

/// Lets a document of a secret's own site recognise any field that holds it.
pub fn share_secret(frame: &Frame, secret: &SiteSecret) {
    if let Some(world) = frame.world.as_ref().filter(|_| frame.url.parse().is_ok_and(|url| secret.site.covers(&url))) {
        world.session.send(in_world(world, &format!("typedSecrets.push({})", json!(secret.value))));
    }
}

/// An operation of `assets/page`, and how long it may wait for the page.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub name: &'a str,
    pub target: Option<&'a Target>,
    pub args: &'a Value,
    pub wait: Duration,
}

impl<'a> Ask<'a> {
    pub fn now(name: &'a str, args: &'a Value) -> Self {
        Self { name, target: None, args, wait: Duration::ZERO }
    }
}

pub enum Answer<T> {
    Ready(T),
    NotYet(Obstacle),
    /// The document went away meanwhile.
    Gone,
}

#[derive(Default, Deserialize)]
pub struct Obstacle {
    pub reason: String,
    /// Something lies over the element.
    pub covered: bool,
    /// No element matches.
    #[serde(default)]
    pub missing: bool,
}

impl Obstacle {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }
}

impl<T> Answer<T> {
    pub fn ready(self) -> Result<T, Obstacle> {
        match self {
            Self::Ready(value) => Ok(value),
            Self::NotYet(obstacle) => Err(obstacle),
            Self::Gone => Err(Obstacle::new("the page was loading")),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum WorldReply<T> {
    Value(T),
    Traced(T, Value),
    Waiting(Obstacle),
    Mistake(String),
    Unloaded,
}

#[derive(Deserialize)]
struct Evaluated {
    result: RemoteObject,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RemoteObject {
    value: Option<String>,
    object_id: Option<RemoteObjectId>,
}

impl Visit {
    /// Asks a frame, if the guard admits it both before and after.
    pub(super) async fn ask<T: DeserializeOwned>(&self, frame: &FrameId, ask: Ask<'_>) -> Result<Answer<T>, Fault> {
        let Some(world) = self.world(frame, ask.wait).await else { return Ok(Answer::Gone) };
        self.admit(frame)?;
        let answer = self.ask_world(&world, ask).await?;
        self.admit(frame)?;
        Ok(answer)
    }

    /// With no guard: for errand's own questions, whose answers no script sees.
    pub(super) async fn ask_unguarded<T: DeserializeOwned>(
        &self,
        frame: &FrameId,
        ask: Ask<'_>,
    ) -> Result<Answer<T>, Fault> {
        match self.world(frame, ask.wait).await {
            Some(world) => self.ask_world(&world, ask).await,
            None => Ok(Answer::Gone),
        }
    }

    pub(super) async fn world(&self, frame: &FrameId, wait: Duration) -> Option<World> {
        let exists = self.tracker.until(|model| model.frames.get(frame)?.world.clone());
        timeout(wait, exists).await.ok()
    }

    pub(super) async fn ask_world<T: DeserializeOwned>(&self, world: &World, ask: Ask<'_>) -> Result<Answer<T>, Fault> {
        let target = ask.target.map(|target| json!({"steps": target.steps, "strict": target.strict}));
        let trace = ask.target.and_then(|target| target.trace.as_ref()).filter(|trace| trace.found.get().is_none());
        let (ms, probes) = (ask.wait.as_millis() as u64, trace.map(|trace| &trace.probes));
        let request = json!({"name": ask.name, "target": target, "args": ask.args, "ms": ms, "probes": probes});
        let call = CallFunctionOnParams {
            arguments: Some(vec![CallArgument { value: Some(request.to_string().into()), ..CallArgument::default() }]),
            unique_context_id: Some(world.id.clone()),
            await_promise: Some(true),
            ..CallFunctionOnParams::new("errand")
        };
        for _ in 0..2 {
            let text = match world.session.call_as(call.clone()).await {
                Ok(Evaluated { result: RemoteObject { value: Some(text), .. } }) => text,
                Err(BrowserError::Disconnected) => return Err(BrowserError::Disconnected.into()),
                _ => break,
            };
            match serde_json::from_str(&text).map_err(|error| BrowserError::Refused(error.to_string()))? {
                WorldReply::Value(value) => return Ok(Answer::Ready(value)),
                WorldReply::Traced(value, found) => {
                    trace.map(|trace| trace.found.set(found));
                    return Ok(Answer::Ready(value));
                }
                WorldReply::Waiting(obstacle) => return Ok(Answer::NotYet(obstacle)),
                WorldReply::Mistake(message) => return Err(FaultKind::Element.because(message)),
                WorldReply::Unloaded => world.session.send(in_world(world, &EXTRAS)),
            }
        }
        // The reply can come before the news of the document's end; asking again at once would spin.
        let still_there = |model: &Model| {
            model.frames.values().any(|frame| frame.world.as_ref().is_some_and(|each| each.id == world.id))
        };
        let _ =
            timeout(Duration::from_millis(20), self.tracker.until(|model| (!still_there(model)).then_some(()))).await;
        Ok(Answer::Gone)
    }

    /// The protocol's handle of an element that the page's script holds under a number.
    pub(super) async fn handle(&self, frame: &FrameId, element: u64) -> Option<(Session, RemoteObjectId)> {
        let world = self.world(frame, Duration::ZERO).await?;
        let found: Evaluated =
            world.session.call_as(in_world(&world, &format!("heldElement({element})"))).await.ok()?;
        Some((world.session, found.result.object_id?))
    }

    /// The frame inside an iframe element.
    pub(super) async fn frame_in(&self, frame: &FrameId, element: u64) -> Option<FrameId> {
        let (session, object) = self.handle(frame, element).await?;
        frame_owned_by(&session, DescribeNodeParams { object_id: Some(object), ..Default::default() }).await
    }
}

pub async fn frame_owned_by(session: &Session, node: DescribeNodeParams) -> Option<FrameId> {
    let described: Value = session.call_as(node).await.ok()?;
    described["node"]["frameId"].as_str().map(str::to_owned)
}

fn in_world(world: &World, code: &str) -> EvaluateParams {
    EvaluateParams { unique_context_id: Some(world.id.clone()), ..EvaluateParams::new(code) }
}

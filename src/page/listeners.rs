//! Tells errand's isolated world which elements a page's script listens to, which no script can see.

use futures::future::join_all;
use serde::Deserialize;

use super::{Visit, model::FrameId};
use crate::browser::cdp::{
    dom::{BackendNodeId, ResolveNodeParams},
    dom_debugger::GetEventListenersParams,
    runtime::{
        CallArgument, CallFunctionOnParams, EvaluateParams, ExecutionContextId, ReleaseObjectGroupParams,
        ReleaseObjectParams, RemoteObjectId,
    },
};

const EVENTS: &[&str] = &["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];
const MOST_ELEMENTS: usize = 500;
const OBJECT_GROUP: &str = "errand-listeners";

#[derive(Deserialize)]
struct Listeners {
    listeners: Vec<Listener>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listener {
    r#type: String,
    backend_node_id: Option<i64>,
}

#[derive(Deserialize)]
struct Resolved {
    #[serde(alias = "result")]
    object: Object,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    object_id: RemoteObjectId,
}

impl Visit {
    /// None if the document has gone meanwhile. The outline then has only the controls that its markup shows.
    pub(super) async fn find_listeners(&self, frame: &FrameId) -> Option<()> {
        let world = self.world(frame, std::time::Duration::ZERO).await?;
        let (session, object_group) = (&world.session, Some(OBJECT_GROUP.to_owned()));
        let (unique_context_id, context) = (Some(world.id.clone()), ExecutionContextId::new(world.number));
        // Asked from errand's world, or told to pierce, Chromium can crash the page. So listeners in shadow roots are missed.
        let (_, page_world) = self.tracker.model().frames.get(frame)?.page_world.clone()?;
        let document =
            EvaluateParams { context_id: Some(ExecutionContextId::new(page_world)), ..EvaluateParams::new("document") };
        let document = session.call_as::<_, Resolved>(document).await.ok()?.object.object_id;
        let all = GetEventListenersParams { object_id: document.clone(), depth: Some(-1), pierce: None };
        let found = session.call_as(all).await;
        session.send(ReleaseObjectParams::new(document));
        let Listeners { listeners } = found.ok()?;
        let wanted = listeners.iter().filter(|listener| EVENTS.contains(&listener.r#type.as_str()));
        let mut nodes: Vec<i64> = wanted.filter_map(|listener| listener.backend_node_id).collect();
        nodes.dedup();
        let resolve = |node: &i64| {
            session.call_as::<_, Resolved>(ResolveNodeParams {
                backend_node_id: Some(BackendNodeId::new(*node)),
                object_group: object_group.clone(),
                execution_context_id: Some(context),
                node_id: None,
            })
        };
        let elements = join_all(nodes.iter().take(MOST_ELEMENTS).map(resolve)).await.into_iter().flatten();
        let argument =
            |element: Resolved| CallArgument { object_id: Some(element.object.object_id), ..Default::default() };
        let telling = CallFunctionOnParams::new("(...all) => void (globalThis.listenedElements = new WeakSet(all))");
        session.send(CallFunctionOnParams {
            arguments: Some(elements.map(argument).collect()),
            unique_context_id,
            ..telling
        });
        session.send(ReleaseObjectGroupParams::new(OBJECT_GROUP));
        Some(())
    }
}

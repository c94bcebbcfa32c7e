//! `GET /events`. Every stream reads one backlog at its own pace, so a slow one holds up nothing, and can resume.

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use axum::{
    Extension,
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse, Sse,
        sse::{self, KeepAlive},
    },
};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::{broadcast::error::RecvError, watch};

use super::{Api, ApiError, Peer, auth::Bearer};
use crate::{
    domain::{RunId, Scope, TaskId, Token},
    protocol::{Event, request},
};

const BYTES_KEPT: usize = 2 << 20;
const LAGGED: &str = "lagged";

pub struct Backlog(watch::Sender<Entries>);

struct Entries {
    /// The id before the oldest entry's. It begins at the clock, so that no id of an earlier daemon is taken for one's own.
    start: u64,
    bytes: usize,
    kept: VecDeque<Entry>,
}

struct Entry {
    kind: &'static str,
    task: Option<TaskId>,
    data: Arc<str>,
}

impl Default for Backlog {
    fn default() -> Self {
        let start = Timestamp::now().as_microsecond().unsigned_abs();
        Self(watch::Sender::new(Entries { start, bytes: 0, kept: VecDeque::new() }))
    }
}

impl Entries {
    fn end(&self) -> u64 {
        self.start + self.kept.len() as u64
    }

    /// Moves `seen` past what it gives, and past what is not for this token.
    fn next(&self, seen: &mut u64, token: &Token) -> Option<sse::Event> {
        let event = |id: u64, kind, data: &str| sse::Event::default().id(id.to_string()).event(kind).data(data);
        if !(self.start..=self.end()).contains(seen) {
            *seen = self.start;
            return Some(event(*seen, LAGGED, "{}"));
        }
        self.kept.range((*seen - self.start) as usize..).find_map(|Entry { kind, task, data }| {
            *seen += 1;
            (*kind == LAGGED || token.covers(*task)).then(|| event(*seen, kind, data))
        })
    }
}

impl Backlog {
    fn push(&self, kind: &'static str, task: Option<TaskId>, data: Value) {
        let data: Arc<str> = data.to_string().into();
        self.0.send_modify(|entries| {
            entries.bytes += data.len();
            entries.kept.push_back(Entry { kind, task, data });
            while entries.bytes > BYTES_KEPT
                && let Some(oldest) = entries.kept.pop_front()
            {
                (entries.start, entries.bytes) = (entries.start + 1, entries.bytes - oldest.data.len());
            }
        });
    }

    pub async fn keep(&self, api: &Api) {
        let (mut events, mut last_question) = (api.engine.events.subscribe(), None);
        let task_of =
            async |run: Option<RunId>| api.call(request::FindRun { of: Some(run?.to_string()) }).await.ok()?.task_id;
        loop {
            match events.recv().await {
                Ok(Event::Run(run)) if run.task_id.is_some() => self.push("run", run.task_id, json!(run)),
                Ok(Event::Notified(entry)) => self.push("notification", task_of(entry.run).await, json!(entry)),
                Ok(Event::Questions(open)) => {
                    for question in open.iter().filter(|question| question.job.is_none()) {
                        if Some(question.id) > last_question
                            && let Some(task) = task_of(question.run).await
                        {
                            last_question = Some(question.id);
                            self.push("question", Some(task), json!(question));
                        }
                    }
                }
                Ok(_) => {}
                Err(RecvError::Lagged(_)) => self.push(LAGGED, None, json!({})),
                Err(RecvError::Closed) => return,
            }
        }
    }
}

pub async fn stream(
    api: State<Api>,
    Extension(token): Bearer,
    Extension(Peer(peer)): Extension<Peer>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    token.require(Scope::Read)?;
    let (admission, entries) = (api.engine.admit_client(&token, &peer, false)?, api.backlog.0.subscribe());
    let resumed = headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.parse().ok()).unwrap_or(0));
    let seen = resumed.unwrap_or_else(|| entries.borrow().end());
    // So that a client can resume before it has had any other.
    let hello = sse::Event::default().id(seen.to_string()).event("ready").data("{}");
    let events = futures::stream::unfold(
        (admission, entries, seen, token),
        async |(admission, mut entries, mut seen, token)| {
            let mut event = None;
            let has_next = |entries: &Entries| {
                event = entries.next(&mut seen, &token);
                event.is_some()
            };
            tokio::select! {
                biased;
                _ = admission.ended() => return None,
                _ = entries.wait_for(has_next) => {}
            }
            Some((event?, (admission, entries, seen, token)))
        },
    );
    let events = futures::StreamExt::chain(futures::stream::iter([hello]), events);
    Ok(Sse::new(futures::StreamExt::map(events, Ok::<_, Infallible>)).keep_alive(KeepAlive::default()))
}

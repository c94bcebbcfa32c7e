//! Gives the readers their input: a snapshot of a page that has finished drawing, or the bytes of a file.

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::json;

use super::{LoadState, Response, TabId, Target, Visit, Wait, model::FrameId, world::Ask};
use crate::{domain::Fault, reader::Snapshot};

/// A page that is still calling home after this long will go on doing so.
const NETWORK_MS: u64 = 4000;
const QUIET_MS: u64 = 200;
const QUIET_WAIT: Duration = Duration::from_millis(1500);
const MOST_FRAMES: usize = 8;
const DEEPEST_FRAME: usize = 3;

/// What a tab was last sent to.
pub enum Content {
    Page,
    /// It may still be a page.
    Body {
        content_type: String,
        bytes: Arc<[u8]>,
    },
    /// A file that was too large, or too slow, to be kept in memory.
    Download {
        name: String,
        path: PathBuf,
    },
}

#[derive(Deserialize)]
struct FrameSnapshot {
    url: String,
    nodes: String,
    frames: Vec<u64>,
    at: f64,
}

pub struct TakenSnapshot {
    pub snapshot: Snapshot,
    /// The flags that would let the frames that were left out be read.
    pub missing_grants: Vec<String>,
    frame: FrameId,
    /// By the frame's own clock.
    at: f64,
}

impl Visit {
    pub fn response(&self, tab: TabId) -> Option<Response> {
        self.tracker.model().tabs.get(tab.0)?.response.clone()
    }

    /// Whether the guard would let a script go there.
    pub fn may_open(&self, address: &str) -> bool {
        self.tracker.model().admit(address).is_ok()
    }

    pub async fn content(&self, tab: TabId) -> Result<Content, Fault> {
        let (url, response) = (self.url_of(tab), self.response(tab));
        self.admit(&self.main_frame(tab)?)?;
        let download = {
            let mut model = self.tracker.model();
            let id = model.tabs[tab.0].opened_file.clone();
            model
                .downloads
                .iter_mut()
                .find(|download| Some(&download.id) == id.as_ref())
                .map(|download| download.is_read = true)
                .and(id)
        };
        // A page may have started a download of its own since it was loaded.
        let is_current = |response: &Response| download.is_some() || url.split('#').next() == Some(&response.url);
        if let Some(response) = response.filter(is_current)
            && let Some(bytes) = response.body.get()
        {
            return Ok(Content::Body {
                content_type: response.headers.get("content-type").cloned().unwrap_or_default(),
                bytes: bytes.clone(),
            });
        }
        let Some(id) = download else { return Ok(Content::Page) };
        self.downloaded(&id).await.map(|(name, path)| Content::Download { name, path })
    }

    /// Waits until a page's scripts have drawn it, and scrolls through it until it has grown `rounds` times.
    /// Returns false at once for a page that has no scripts.
    pub async fn finish_drawing(&self, wait: &Wait, rounds: usize) -> Result<bool, Fault> {
        let (tab, none) = (wait.tab, json!([]));
        self.wait_for_load(wait, LoadState::DomContentLoaded).await?;
        if !self.settle::<bool>(&mut wait.clone(), None, "isScripted", &none).await?.0 {
            return Ok(false);
        }
        let _ = self.wait_for_load(&Wait::new(tab, NETWORK_MS), LoadState::NetworkIdle).await;
        self.dismiss_consent(tab, None, false).await?;
        if rounds > 0 {
            self.ask::<()>(&self.main_frame(tab)?, Ask::now("scrollThrough", &json!([rounds]))).await?;
        }
        self.until_quiet(&self.main_frame(tab)?).await.map(|()| true)
    }

    async fn until_quiet(&self, frame: &FrameId) -> Result<(), Fault> {
        self.ask::<()>(frame, Ask { wait: QUIET_WAIT, ..Ask::now("settled", &json!([QUIET_MS])) }).await.map(drop)
    }

    /// Waits for the target, whose matches are marked in the snapshot.
    pub async fn snapshot(&self, wait: &Wait, target: Option<&Target>) -> Result<TakenSnapshot, Fault> {
        let (own, place) = self.settle::<FrameSnapshot>(&mut wait.clone(), target, "document", &json!([])).await?;
        let (at, mut missing_grants) = (own.at, Vec::new());
        let snapshot = self.with_frames(&place.frame, own, DEEPEST_FRAME, &mut missing_grants).await?;
        Ok(TakenSnapshot { snapshot, missing_grants, frame: place.frame, at })
    }

    fn with_frames<'a>(
        &'a self,
        outer: &'a FrameId,
        own: FrameSnapshot,
        depth: usize,
        missing_grants: &'a mut Vec<String>,
    ) -> BoxFuture<'a, Result<Snapshot, Fault>> {
        async move {
            let mut frames = Vec::new();
            for element in own.frames.into_iter().take(if depth > 0 { MOST_FRAMES } else { 0 }) {
                let Some(frame) = self.frame_in(outer, element).await else { continue };
                let refusal = {
                    let model = self.tracker.model();
                    model.frames.get(&frame).and_then(|frame| model.admit_frame(&frame.url).err())
                };
                if let Some(refusal) = refusal {
                    missing_grants.extend(refusal.grant.map(|grant| grant.flag()));
                } else if let Ok(inner) =
                    self.ask(&frame, Ask { wait: QUIET_WAIT, ..Ask::now("document", &json!([])) }).await?.ready()
                {
                    frames.push((element, self.with_frames(&frame, inner, depth - 1, missing_grants).await?));
                }
            }
            Ok(Snapshot { url: own.url, nodes: own.nodes, frames })
        }
        .boxed()
    }

    /// Waits until the page has changed since a snapshot, and is quiet again. False if it stays as it was.
    pub async fn until_changed(&self, since: &TakenSnapshot, wait: Duration) -> Result<bool, Fault> {
        let answer = self.ask::<()>(&since.frame, Ask { wait, ..Ask::now("changedSince", &json!([since.at])) }).await?;
        let has_changed = !matches!(answer, super::world::Answer::NotYet(_));
        if has_changed {
            self.until_quiet(&since.frame).await?;
        }
        Ok(has_changed)
    }
}

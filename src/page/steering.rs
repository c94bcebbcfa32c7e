//! What the agent needs of a visit beyond a script's calls: pointing without a locator, and going on after a block.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{TabId, Target, Visit, Wait, guest::target_of, model::FrameId, world::Ask};
use crate::{
    domain::{Fault, FaultKind, Grants, Row, text},
    policy::security::risk::Control,
};

const DEEPEST_FRAME: usize = 4;

#[derive(Clone, Debug)]
pub enum ElementChoice {
    /// Such as `e12`, or `e3.e12` in a frame.
    Reference(String),
    /// The same reference as last time, or what the page has drawn in its place.
    Again(String),
    Point([f64; 2]),
    Focus,
}

pub struct ChosenElement {
    pub target: Target,
    /// How a script finds it.
    pub locator: String,
    /// Where in it the point is.
    pub offset: Option<[f64; 2]>,
    pub control: Control,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hit {
    held: u64,
    is_frame: bool,
    point: Option<[f64; 2]>,
}

#[derive(Deserialize)]
pub struct ExtractedRows {
    /// With `fields`, how a script reads the same.
    pub locator: String,
    pub fields: BTreeMap<String, String>,
    pub rows: Vec<Row>,
}

/// A request that the guard has stopped.
#[derive(Clone)]
pub struct Stopped {
    pub address: String,
    /// It sends a form, and so cannot be made again by its address.
    pub posts: bool,
}

impl Visit {
    pub(super) fn readable_frames(&self, tab: TabId) -> Vec<FrameId> {
        let model = self.tracker.model();
        let own = model.frames.iter().filter(|(_, frame)| frame.tab == tab && model.admit_frame(&frame.url).is_ok());
        own.map(|(id, _)| id.clone()).collect()
    }

    /// Says that the model has been shown these documents, so that its references are theirs.
    pub async fn pin_references(&self, tab: TabId) -> Result<(), Fault> {
        for frame in self.readable_frames(tab) {
            self.ask::<()>(&frame, Ask::now("pin", &json!([]))).await?;
        }
        Ok(())
    }

    /// A digest of the tab's address, text and state.
    pub async fn gist(&self, tab: TabId) -> Result<String, Fault> {
        let mut parts = vec![self.url_of(tab)];
        for frame in self.readable_frames(tab) {
            parts.extend(self.ask::<String>(&frame, Ask::now("gist", &json!([]))).await?.ready().ok());
        }
        parts.sort();
        Ok(text::checksum(&parts.concat())[..16].into())
    }

    pub async fn indicate(&self, tab: TabId, pointing: &ElementChoice) -> Result<ChosenElement, Fault> {
        let loading = |_| FaultKind::Element.because("The page was loading.");
        let (mut frame, mut spot) = (self.main_frame(tab)?, Vec::new());
        let mut references = if let ElementChoice::Reference(path) | ElementChoice::Again(path) = pointing {
            path.split('.').collect()
        } else {
            Vec::new()
        }
        .into_iter();
        let mut point = if let ElementChoice::Point(point) = pointing { Some(*point) } else { None };
        let is_by_reference = references.len() > 0;
        loop {
            let reference = references.next();
            let is_again = matches!(pointing, ElementChoice::Again(_)) && references.len() == 0;
            let request = json!([{"reference": reference, "point": point, "isAgain": is_again}]);
            let hit: Hit = self.ask(&frame, Ask::now("indicate", &request)).await?.ready().map_err(loading)?;
            spot.push(hit.held);
            point = hit.point;
            if !hit.is_frame {
                break;
            }
            // What a click on a whole frame would press is unknown.
            let is_unaimed = is_by_reference && references.len() == 0;
            let inner = self.frame_in(&frame, hit.held).await.filter(|_| !is_unaimed && spot.len() < DEEPEST_FRAME);
            frame = inner.ok_or_else(|| FaultKind::Element.because("That is a frame. Point at something in it."))?;
        }
        let (target, is_aimed) = (target_of(&spot), !is_by_reference);
        let (control, _): (Control, _) =
            self.settle(&mut Wait::new(tab, 2000), Some(&target), "control", &json!([is_aimed])).await?;
        let locator = format!("page.{}{}", self.scope_of(&frame).await.unwrap_or_default(), control.element.locator);
        Ok(ChosenElement { target, locator, offset: point, control })
    }

    /// `examples` has a reference for each column, all in one row.
    pub async fn rows_like(&self, tab: TabId, examples: &BTreeMap<String, String>) -> Result<ExtractedRows, Fault> {
        if examples.is_empty() || examples.values().any(|example| example.contains('.')) {
            return Err(Fault::usage("Give a reference for each column, from one row outside any frame."));
        }
        Ok(self.settle(&mut Wait::new(tab, 10_000), None, "rowsLike", &json!([examples])).await?.0)
    }

    /// From the page's own heading on.
    pub async fn main_text(&self, tab: TabId) -> Result<String, Fault> {
        let text = self.read(Wait::new(tab, 10_000), None, "content", &json!([])).await?;
        Ok(if let Value::String(text) = text { text } else { text.to_string() })
    }

    pub fn regrant(&self, grants: Grants) {
        self.tracker.model().setup.grants = grants;
    }

    /// While they are held, a form that is sent is stopped like a page that is not granted.
    pub fn hold_posts(&self, are_held: bool) {
        self.tracker.model().holds_posts = are_held;
    }

    /// Lifts a block, which ends a script but not a job. Returns what was stopped, and why.
    pub fn lift_block(&self) -> Option<(Stopped, Fault)> {
        let mut model = self.tracker.model();
        let fault = model.failure.take_if(|fault| fault.kind == FaultKind::Blocked)?;
        Some((model.stopped.take().unwrap_or(Stopped { address: String::new(), posts: false }), fault))
    }
}

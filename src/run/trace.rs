//! Keeps a fingerprint of what each locator of a run finds, and a note of those that find nothing.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    domain::{Landmark, Landmarks},
    page::{TabId, Target, Trace},
    policy::security::scrub::Scrubber,
    reader::Reader,
};

/// With these spent, a long run goes on at full speed.
const MOST_PROBES: usize = 60;
const MOST_MISSES: usize = 8;
/// Stands for the index of any row of a list.
pub const ANY_ROW: &str = "nth()";

/// How a call uses its locator.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Use {
    pub lists: bool,
    pub reads: bool,
}

impl Use {
    /// `what` is an operation of `assets/page`.
    pub fn of(what: &str) -> Self {
        let reads = ["textContent", "innerText", "innerHTML", "getAttribute", "inputValue", "price", "table"];
        Self {
            lists: ["count", "allTextContents", "allInnerTexts", "allTexts", "extract"].contains(&what),
            reads: reads.contains(&what),
        }
    }

    pub fn of_reader(reader: Reader) -> Self {
        Self { lists: false, reads: !matches!(reader, Reader::Items | Reader::NewItems) }
    }
}

/// A locator, link by link.
#[derive(Clone)]
pub struct LocatorTrace {
    pub tab: TabId,
    pub target: Target,
    /// For each link, what the chain up to it is kept under.
    pub keys: Vec<String>,
}

impl LocatorTrace {
    /// The steps of the first `links` links.
    pub fn steps(&self, links: usize) -> &[Value] {
        let count = links.checked_sub(1).and_then(|last| self.target.links.get(last)).map_or(0, |(_, count)| *count);
        self.target.steps.as_array().and_then(|steps| steps.get(..count)).unwrap_or_default()
    }
}

/// The fingerprints that one call is to bring back.
pub struct Probing {
    trails: Vec<LocatorTrace>,
    probed: Vec<(String, Use)>,
    trace: Arc<Trace>,
}

#[derive(Default)]
pub struct Tracer {
    /// Those of earlier runs.
    known: Landmarks,
    pub found: Landmarks,
    /// The latest last.
    pub misses: Vec<LocatorTrace>,
    uses: HashMap<String, Use>,
    probes: usize,
}

impl Tracer {
    pub fn new(known: Landmarks) -> Self {
        Self { known, ..Self::default() }
    }

    pub fn known(&self, key: &str) -> Option<&Landmark> {
        self.known.get(key)
    }

    /// `parts` are the fields of an `extract`.
    pub fn before(&mut self, tab: TabId, target: &mut Target, usage: Use, parts: &[Target]) -> Probing {
        let (mut probed, mut probes, mut trails) = (Vec::new(), Vec::new(), Vec::new());
        let field = Use { lists: false, reads: true };
        for (target, usage) in [(&*target, usage)].into_iter().chain(parts.iter().map(|part| (part, field))) {
            let trail = LocatorTrace { tab, keys: self.keys(target), target: target.clone() };
            for (key, links) in trail.keys.iter().zip(1..) {
                let before = self.uses.get(key).copied().unwrap_or_default();
                let usage = if links == trail.keys.len() { usage } else { Use::default() };
                let usage = Use { lists: usage.lists || before.lists, reads: usage.reads || before.reads };
                let is_new = usage != before || !self.found.contains_key(key);
                if is_new && self.probes < MOST_PROBES && !probed.contains(&(key.clone(), usage)) {
                    self.probes += 1;
                    self.uses.insert(key.clone(), usage);
                    probes.push(json!({"steps": trail.steps(links), "read": usage.reads}));
                    probed.push((key.clone(), usage));
                }
            }
            trails.push(trail);
        }
        let trace = Arc::new(Trace { probes, ..Trace::default() });
        target.trace = Some(trace.clone()).filter(|_| !probed.is_empty());
        Probing { trails, probed, trace }
    }

    pub fn after(&mut self, probing: Probing, failed: bool, scrubber: &Scrubber) {
        let mut answers = probing.trace.found.get().cloned().unwrap_or_default();
        scrubber.value(&mut answers);
        let answers = Vec::<Option<Landmark>>::deserialize(answers).unwrap_or_default();
        let mut unmatched = Vec::new();
        for ((key, usage), answer) in probing.probed.into_iter().zip(answers) {
            match answer {
                Some(mut landmark) => {
                    (landmark.listed, landmark.element.read) = (usage.lists, usage.reads);
                    landmark.texts.retain(|_| usage.lists);
                    self.found.insert(key, landmark);
                }
                None => unmatched.push(key),
            }
        }
        let is_miss = |trail: &LocatorTrace| failed || trail.keys.iter().any(|key| unmatched.contains(key));
        self.misses.extend(probing.trails.into_iter().rev().filter(is_miss));
        self.misses.drain(..self.misses.len().saturating_sub(MOST_MISSES));
    }

    fn keys(&self, target: &Target) -> Vec<String> {
        let mut key = if target.frames.is_empty() { String::new() } else { json!(target.frames).to_string() };
        let extend = |(code, _): &(String, usize)| {
            let is_listed = || {
                self.uses.get(&key).is_some_and(|usage| usage.lists)
                    || self.known(&key).is_some_and(|known| known.listed)
            };
            let link = if code.starts_with("nth(") && is_listed() { ANY_ROW } else { code };
            key = format!("{key}.{link}");
            key.clone()
        };
        target.links.iter().map(extend).collect()
    }
}

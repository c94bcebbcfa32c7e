//! Looks for a lost element on the page that a script has failed on, while that page is still open.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::trace::{ANY_ROW, LocatorTrace, Tracer};
use crate::{
    domain::{Landmark, Landmarks},
    page::{Visit, Wait},
    policy::{
        script::relocate::{self, patch},
        security::scrub::Scrubber,
    },
};

const ANSWER_MS: u64 = 5000;

/// A locator that used to find something, and what could replace it.
pub struct LostElement {
    pub lost: String,
    pub was: Landmark,
    pub winner: Option<Patch>,
    pub shortlist: Vec<Patch>,
}

/// The script, with one locator replaced.
#[derive(Clone)]
pub struct Patch {
    pub source: String,
    pub code: String,
    pub found: Landmark,
    old_key: String,
    new_key: String,
}

impl Patch {
    /// Files what was known under the old locator, and below it, under the new one too.
    pub fn carry_over(&self, landmarks: &mut Landmarks) {
        let moved = |(key, landmark): (&String, &Landmark)| {
            Some((format!("{}{}", self.new_key, key.strip_prefix(&self.old_key)?), landmark.clone()))
        };
        landmarks.extend(landmarks.iter().filter_map(moved).collect::<Vec<_>>());
    }
}

pub struct Search<'a> {
    pub visit: &'a Visit,
    pub source: &'a str,
    pub tracer: &'a Tracer,
    pub scrubber: &'a Scrubber,
}

impl Search<'_> {
    /// For the latest locator that found nothing, and still finds nothing.
    pub async fn lost_element(&self) -> Option<LostElement> {
        for trail in self.tracer.misses.iter().rev() {
            if let Some(lost_element) = self.follow(trail).await {
                return Some(lost_element);
            }
        }
        None
    }

    async fn follow(&self, trail: &LocatorTrace) -> Option<LostElement> {
        let codes: Vec<String> = trail.target.links.iter().map(|(code, _)| code.clone()).collect();
        let links = self.stretch(trail, &codes, self.broken_link(trail).await?);
        let old_key = &trail.keys[links.end - 1];
        let was = self.tracer.known(old_key)?;
        let is_list = relocate::is_list(was);
        // The rest of the chain picks among several, and only the first of them is known.
        if was.count > 1 && !is_list && links.end < codes.len() {
            return None;
        }
        let candidates: Vec<Landmark> =
            self.ask(trail, "survey", json!([trail.steps(links.start), is_list.then_some(was)])).await?;
        let ranking = relocate::rank(was, &candidates);
        let scope = old_key.strip_suffix(&codes[links.clone()].join("."))?;
        let patch = async |at: usize| {
            let spelling = self.ask(trail, "spellCandidate", json!([at, was.element.read])).await?;
            let (source, code) = patch::replace(self.source, &codes[links.clone()], &spelling)?;
            let (old_key, new_key) = (old_key.clone(), format!("{scope}{code}"));
            Some(Patch { source, code, found: candidates[at].clone(), old_key, new_key })
        };
        let mut lost_element =
            LostElement { lost: codes[links.clone()].join("."), was: was.clone(), winner: None, shortlist: Vec::new() };
        if let Some(winner) = ranking.winner {
            lost_element.winner = patch(winner).await;
        }
        for at in ranking.shortlist {
            lost_element.shortlist.extend(patch(at).await);
        }
        Some(lost_element)
    }

    /// The first link that finds nothing, or the last if it finds several where there was one.
    async fn broken_link(&self, trail: &LocatorTrace) -> Option<usize> {
        // In any row, since a field that one row lacks is not broken.
        let is_row = |at: &usize| trail.keys[*at].ends_with(ANY_ROW);
        let steps = |links: usize| {
            let own = |at: usize| trail.steps(at + 1).get(trail.steps(at).len()..).unwrap_or_default();
            (0..links).filter(|at| !is_row(at)).flat_map(own).collect::<Vec<_>>()
        };
        let counts: Vec<usize> =
            self.ask(trail, "countEach", json!([(1..=trail.keys.len()).map(steps).collect::<Vec<_>>()])).await?;
        let last = trail.keys.len().checked_sub(1)?;
        let was_single = self.tracer.known(&trail.keys[last]).is_some_and(|was| was.count == 1 && !was.listed);
        let is_ambiguous = was_single && trail.target.strict && *counts.last()? > 1 && !(0..last).any(|at| is_row(&at));
        counts.iter().position(|count| *count == 0).or(is_ambiguous.then_some(last))
    }

    /// The longest stretch of links around the broken one that the source spells as one chain. A list ends it.
    fn stretch(&self, trail: &LocatorTrace, codes: &[String], broken: usize) -> Range<usize> {
        let is_list = |at: &usize| self.tracer.known(&trail.keys[*at]).is_some_and(relocate::is_list);
        let first = (0..broken).rfind(is_list).map_or(0, |list| (list + 2).min(broken));
        let last = (broken..codes.len()).find(is_list).unwrap_or(codes.len() - 1);
        let stretches = (broken..=last).rev().flat_map(|end| (first..=broken).map(move |start| start..end + 1));
        let mut written = stretches.filter(|links| patch::has_chain(self.source, &codes[links.clone()]));
        written.next().unwrap_or(broken..broken + 1)
    }

    async fn ask<T: DeserializeOwned>(&self, trail: &LocatorTrace, name: &str, args: Value) -> Option<T> {
        let mut answer =
            self.visit.read(Wait::new(trail.tab, ANSWER_MS), Some(&trail.target), name, &args).await.ok()?;
        self.scrubber.value(&mut answer);
        serde_json::from_value(answer).ok()
    }
}

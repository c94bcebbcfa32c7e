//! Checks that a page is the one that was read last time, and that it has finished drawing.

use serde::{Deserialize, Serialize};

use super::{document::Node, key_of, regions::Page};
use crate::domain::{
    Fault, FaultKind,
    lexicon::Term,
    text::{likeness, one_line, shorten},
};

const SAMPLE_SIZE: usize = 48;
/// In bytes of content. Error pages and waiting rooms say little.
const SHORT_PAGE: usize = 1500;
const BUSY_MARKS: &[&str] = &["spinner", "skeleton", " loading ", " loader ", "shimmer", " throbber "];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub path: String,
    pub title: String,
    pub heading: String,
    /// The bytes of its content.
    pub size: usize,
    /// The lowest keys of its content's texts, which two similar pages mostly share.
    sample: Vec<u64>,
    /// How many signs of loading it shows. Some pages always show a few.
    pub busy: usize,
    /// It reads like an error page.
    pub is_odd: bool,
}

/// What stands in place of the page.
pub enum Obstacle {
    Challenge,
    NotFound,
    Outage,
}

impl Identity {
    pub fn of(page: &Page) -> Self {
        let texts: Vec<&str> = content_texts(page).collect();
        let mut sample: Vec<u64> = texts.iter().map(|text| key_of(&[text])).collect();
        sample.sort_unstable();
        sample.dedup();
        sample.truncate(SAMPLE_SIZE);
        Self {
            path: page.document.url.path().trim_end_matches('/').into(),
            title: shorten(&page.title, 200),
            heading: shorten(&one_line(page.heading_text()), 200),
            size: texts.iter().map(|text| text.len()).sum(),
            sample,
            busy: page.content().filter(|node| is_busy(*node)).count(),
            is_odd: obstacle(page).is_some(),
        }
    }

    pub fn name(&self) -> &str {
        if self.heading.is_empty() { &self.title } else { &self.heading }
    }

    pub fn has_name_of(&self, other: &Self) -> bool {
        self.name() == other.name() || likeness(self.name(), other.name()) >= 0.5
    }

    /// The share of the earlier page's content that is still here.
    fn share_kept(&self, earlier: &Self) -> f64 {
        let highest = if self.sample.len() < SAMPLE_SIZE { u64::MAX } else { self.sample[SAMPLE_SIZE - 1] };
        let comparable: Vec<&u64> = earlier.sample.iter().filter(|key| **key <= highest).collect();
        comparable.iter().filter(|key| self.sample.contains(key)).count() as f64 / comparable.len().max(1) as f64
    }

    /// Whether this is another page altogether, whatever its language: it has another name and hardly any of the
    /// earlier content, and it is short, or is at another address.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let has_same_heading = !earlier.name().is_empty() && self.has_name_of(earlier);
        let has_moved = self.path != earlier.path;
        let has_shrunk = self.size < SHORT_PAGE
            && (self.size * 4 < earlier.size || !earlier.heading.is_empty() && self.size < earlier.size * 2 + 400);
        let could_tell = earlier.sample.len() > 1 && !earlier.is_odd;
        could_tell && !has_same_heading && self.share_kept(earlier) < 0.25 && (has_moved || has_shrunk)
    }

    /// A script may well be there to read "Maintenance", or a short page that changes whole, so this asks for more.
    pub fn check_for_script(&self, obstacle: Option<Obstacle>, earlier: Option<&Self>) -> Result<(), Fault> {
        let replaced = earlier.filter(|earlier| self.replaces(earlier));
        match (obstacle, replaced) {
            (Some(obstacle @ (Obstacle::Challenge | Obstacle::NotFound)), _) | (Some(obstacle), Some(_)) => {
                Err(obstacle.declined(self))
            }
            (None, Some(earlier)) if earlier.size > SHORT_PAGE / 2 && self.size * 4 < earlier.size.min(SHORT_PAGE) => {
                Err(self.in_place_of(earlier))
            }
            _ => Ok(()),
        }
    }

    pub fn in_place_of(&self, earlier: &Self) -> Fault {
        let named = |identity: &Self| match identity.name() {
            "" => "a page with no heading".into(),
            name => format!("\"{}\"", shorten(name, 80)),
        };
        FaultKind::Navigation.because(format!(
            "The site shows {} in place of {}. If that is the right page now, run `errand state NAME --reset`.",
            named(self),
            named(earlier)
        ))
    }
}

fn content_texts<'d>(page: &Page<'d>) -> impl Iterator<Item = &'d str> {
    page.content().filter(|node| node.is_text()).map(Node::text).filter(|text| !text.is_empty())
}

fn is_busy(node: Node) -> bool {
    if node.is_text() {
        let text = node.text();
        return text.len() < 40
            && (text.ends_with(['.', '…']) && Term::Loading.starts(text)
                || text.len() > 3 && Term::Loading.is_all_of(text));
    }
    node.attribute("aria-busy") == Some("true")
        || node.tag() != "img" && node.text().len() < 30 && node.is_marked(BUSY_MARKS)
}

/// Recognises a challenge, a missing page or an outage by its words.
pub fn obstacle(page: &Page) -> Option<Obstacle> {
    let texts: Vec<&str> = content_texts(page).take(2000).collect();
    let is_short = texts.iter().map(|text| text.len()).sum::<usize>() < SHORT_PAGE;
    let first_heading = page.content().find(|node| node.heading_level().is_some()).map(Node::text);
    let heading = Some(page.heading_text())
        .filter(|text| !text.is_empty())
        .or(first_heading)
        .or(texts.first().copied())
        .unwrap_or_default();
    let headlines = [page.title.split(['|', '–', '—']).next().unwrap_or_default(), heading];
    let is_headline = |term: Term| {
        headlines.iter().any(|line| term.is_in(line) && (is_short || line.len() < 30 && term == Term::NotFound))
    };
    // A short page of its own may have a form with a captcha, but does not begin with one.
    let opening = texts.iter().take(4).copied().collect::<Vec<_>>().join(" ");
    let is_bare = page.document.text().len() < 700;
    if is_headline(Term::Challenge) || is_bare && Term::Challenge.is_in(&opening) {
        Some(Obstacle::Challenge)
    } else if is_headline(Term::NotFound) {
        Some(Obstacle::NotFound)
    } else {
        is_headline(Term::Outage).then_some(Obstacle::Outage)
    }
}

impl Obstacle {
    pub fn declined(self, identity: &Identity) -> Fault {
        let quoted =
            if identity.name().is_empty() { String::new() } else { format!(" (\"{}\")", shorten(identity.name(), 80)) };
        match self {
            Self::Challenge => FaultKind::Challenge.because("The site shows a challenge page, which errand does not solve. Run less often, or pass it once yourself with `errand login`.",
            ),
            Self::NotFound => FaultKind::Navigation.because(format!("The site says that the page is not there{quoted}. Check the address.")),
            Self::Outage => FaultKind::Navigation.because(format!("The site shows an error page or a waiting room{quoted}. Try again later.")),
        }
    }
}

//! The script API. The reference that people and models read is its only source.

use std::sync::LazyLock;

pub const REFERENCE: &str = include_str!("../../../docs/scripts.md");
/// What a file written for Playwright may use besides.
pub const PLAYWRIGHT_REFERENCE: &str = include_str!("../../../docs/playwright.md");
const TYPES_HEADING: &str = "\n## Types";

/// One piece of code in the first column of a table, such as `goto(url, {waitUntil})`.
pub(super) struct Entry {
    pub heading: &'static str,
    /// The first line of text under the heading.
    pub lead: &'static str,
    pub code: &'static str,
    pub notes: &'static str,
}

impl Entry {
    pub fn name(&self) -> &'static str {
        self.code.split('(').next().unwrap_or_default()
    }

    pub fn owners(&self) -> impl Iterator<Item = &'static str> {
        self.heading.strip_prefix("On ").into_iter().flat_map(|owners| owners.split(", "))
    }
}

pub(super) static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let (mut entries, mut heading, mut lead) = (Vec::new(), "", "");
    for line in REFERENCE.lines().chain(PLAYWRIGHT_REFERENCE.lines()) {
        let mut cells = line.split('|').skip(1);
        if line.starts_with('#') {
            (heading, lead) = (line.trim_start_matches(['#', ' ']), "");
        } else if let (Some(first), Some(notes)) = (cells.next(), cells.next()) {
            let entry = |code| Entry { heading, lead, code, notes: notes.trim() };
            entries.extend(first.split('`').skip(1).step_by(2).map(entry));
        } else if lead.is_empty() {
            lead = line;
        }
    }
    entries
});

pub(super) fn under(heading: &str) -> impl Iterator<Item = &'static Entry> {
    ENTRIES.iter().filter(move |entry| entry.heading == heading)
}

/// A model writes JavaScript, and is spared the types.
pub fn reference_for_models() -> &'static str {
    REFERENCE.split(TYPES_HEADING).next().unwrap_or(REFERENCE)
}

/// The members of `page`, `locator`, `context` and the rest.
pub fn members(owner: &str) -> impl Iterator<Item = &'static str> {
    let is_own = move |each: &str| each == owner || (each, owner) == ("context", "browserContext");
    ENTRIES.iter().filter(move |entry| entry.owners().any(is_own)).map(Entry::name)
}

pub fn events() -> impl Iterator<Item = &'static str> {
    under("Events").map(Entry::name)
}

/// What to use in place of a Playwright method that is left out.
pub fn replacement(name: &str) -> Option<&'static str> {
    under("Left out").find(|entry| entry.name() == name).map(|entry| entry.notes)
}

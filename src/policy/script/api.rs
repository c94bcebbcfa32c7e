//! The script API's names. The reference that people and models read is their only source.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

pub const REFERENCE: &str = include_str!("../../../docs/scripts.md");

#[derive(Default)]
struct Api {
    members: BTreeMap<&'static str, BTreeSet<&'static str>>,
    left_out: BTreeMap<&'static str, &'static str>,
}

static API: LazyLock<Api> = LazyLock::new(|| {
    let mut api = Api::default();
    let mut heading = "";
    for line in REFERENCE.lines() {
        if line.starts_with('#') {
            heading = line;
        }
        let mut cells = line.split('|').skip(1);
        let (Some(methods), Some(notes)) = (cells.next(), cells.next()) else { continue };
        for name in methods.split('`').skip(1).step_by(2).filter_map(|call| call.split('(').next()) {
            match heading.strip_prefix("### On ") {
                Some(owners) => owners.split(", ").for_each(|owner| {
                    api.members.entry(owner).or_default().insert(name);
                }),
                None => drop(api.left_out.insert(name, notes.trim())),
            }
        }
    }
    api
});

/// The members of `page`, `locator`, `context` and the rest.
pub fn members(owner: &str) -> impl Iterator<Item = &'static str> {
    API.members.get(owner).into_iter().flatten().copied()
}

/// What to use in place of a Playwright method that is left out.
pub fn replacement(name: &str) -> Option<&'static str> {
    API.left_out.get(name).copied()
}

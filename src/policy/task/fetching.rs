//! When a task may do without the browser. It has to earn that by agreeing with the browser, and is then audited.

use jiff::{SignedDuration, Timestamp};

use crate::domain::{Abilities, FetchMemory, Grants, PageDigests, Priority, TaskOptions, text};

pub const AGREEMENTS_NEEDED: u32 = 3;
pub const RUNS_PER_AUDIT: u32 = 20;
/// A little under a day, so that a daily task with jitter does not skip one.
const TIME_PER_AUDIT: SignedDuration = SignedDuration::from_hours(23);
const FIRST_WAIT: SignedDuration = SignedDuration::from_hours(1);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(14 * 24);
/// After this many agreements in a row, the next disagreement counts as the first.
const AGREEMENTS_TO_FORGIVE: u32 = 10;
/// What has changed at this many checks in a row changes on every load, and so is no sign of anything.
const CHANGES_THAT_MEAN_NOISE: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// It has disagreed, and waits before it is compared again.
    Waiting(String),
    Comparing,
    AuditDue,
    Earned,
}

/// Why a script cannot run over HTTP at all, as a clause.
pub fn script_needs_browser(abilities: &Abilities, grants: &Grants) -> Option<&'static str> {
    let reasons = [
        (abilities.acts() || !abilities.secrets.is_empty(), "the script clicks or types"),
        (abilities.asks, "the script asks questions"),
        (abilities.uses.downloads || grants.workspace.is_some(), "the script saves files"),
    ];
    reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
}

/// Why a task is kept in the browser, whatever its page is like.
pub fn task_needs_browser(options: &TaskOptions, priority: Option<Priority>) -> Option<&'static str> {
    if options.screenshot {
        Some("its alerts carry a picture")
    } else if options.once_per.is_some() {
        Some("it is to be done once, and comparing would do it twice")
    } else {
        (priority == Some(Priority::Urgent)).then_some("it is urgent")
    }
}

pub fn stage(memory: &FetchMemory, now: Timestamp) -> Stage {
    let is_stale = |at: Timestamp| !(SignedDuration::ZERO..TIME_PER_AUDIT).contains(&now.duration_since(at));
    match &memory.setback {
        // A clock that was set back must not lengthen the wait.
        Some((until, why)) if *until > now && until.duration_since(now) <= LONGEST_WAIT => {
            Stage::Waiting(format!("{why}; HTTP is tried again {}", text::relative(*until, now)))
        }
        _ if memory.agreements < AGREEMENTS_NEEDED && !memory.reads_files => Stage::Comparing,
        _ if memory.unchecked_runs + 1 >= RUNS_PER_AUDIT || memory.checked_at.is_none_or(is_stale) => Stage::AuditDue,
        _ => Stage::Earned,
    }
}

/// Why a page whose result is the same must be checked in the browser all the same.
pub fn reason_to_audit(memory: &FetchMemory, now: PageDigests) -> Option<&'static str> {
    let before = memory.digests;
    if before.scripts.is_none() && now.scripts.is_some() {
        Some("the page has gained its first script")
    } else if before.scripts != now.scripts && memory.script_changes < CHANGES_THAT_MEAN_NOISE {
        Some("the page's scripts have changed")
    } else {
        (before.markup != now.markup && memory.markup_changes < CHANGES_THAT_MEAN_NOISE)
            .then_some("the page's markup has changed")
    }
}

/// For a page's run over HTTP that needed no check.
pub fn note_unchanged(memory: &mut FetchMemory, digests: PageDigests) {
    memory.unchecked_runs += 1;
    memory.script_changes *= u32::from(digests.scripts != memory.digests.scripts);
    memory.markup_changes *= u32::from(digests.markup != memory.digests.markup);
}

/// `digests` is None for a run that read only files.
pub fn note_agreement(memory: &mut FetchMemory, digests: Option<PageDigests>, now: Timestamp) {
    let was_file_for_long = memory.reads_files && digests.is_none();
    let (before, after) = (memory.digests, digests.unwrap_or_default());
    let count = |changes: u32, has_changed: bool| if has_changed && memory.agreements > 0 { changes + 1 } else { 0 };
    memory.script_changes = count(memory.script_changes, before.scripts != after.scripts);
    memory.markup_changes = count(memory.markup_changes, before.markup != after.markup);
    (memory.digests, memory.reads_files, memory.setback) = (after, digests.is_none(), None);
    (memory.checked_at, memory.unchecked_runs) = (Some(now), 0);
    memory.agreements = if digests.is_some() { memory.agreements.saturating_add(1) } else { 0 };
    if memory.agreements >= AGREEMENTS_TO_FORGIVE || was_file_for_long {
        memory.disagreements = 0;
    }
}

/// Sends the task back to the browser, for four times as long as the last time.
pub fn note_disagreement(memory: &mut FetchMemory, why: String, now: Timestamp) {
    let wait = (FIRST_WAIT * 4_i32.pow(memory.disagreements.min(5))).min(LONGEST_WAIT);
    *memory = FetchMemory {
        subject: std::mem::take(&mut memory.subject),
        disagreements: memory.disagreements.saturating_add(1),
        setback: now.checked_add(wait).ok().map(|until| (until, why)),
        ..FetchMemory::default()
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn hours(count: i64) -> Timestamp {
        START.checked_add(SignedDuration::from_hours(count)).unwrap()
    }

    fn after_agreeing(scripts: [u64; 3]) -> FetchMemory {
        let mut memory = FetchMemory::default();
        for digest in scripts {
            assert_eq!(stage(&memory, START), Stage::Comparing);
            note_agreement(&mut memory, Some(PageDigests { scripts: Some(digest), markup: 0 }), START);
        }
        memory
    }

    #[test]
    fn one_run_in_twenty_and_one_a_day_is_audited() {
        let memory = after_agreeing([1; 3]);
        let after = |unchecked_runs| stage(&FetchMemory { unchecked_runs, ..memory.clone() }, START);
        assert_eq!([18, 19].map(after), [Stage::Earned, Stage::AuditDue]);
        assert_eq!([22, 24, -1].map(|at| stage(&memory, hours(at))), [Stage::Earned, Stage::AuditDue, Stage::AuditDue]);
    }

    #[test]
    fn a_changed_script_is_audited_unless_it_always_changes() {
        let changed = PageDigests { scripts: Some(9), markup: 0 };
        assert!(reason_to_audit(&after_agreeing([1, 1, 2]), changed).is_some());
        let mut memory = after_agreeing([1, 2, 3]);
        assert!(reason_to_audit(&memory, changed).is_none());
        note_unchanged(&mut memory, PageDigests { scripts: Some(3), markup: 0 });
        assert!(reason_to_audit(&memory, changed).is_some());
    }

    #[test]
    fn the_wait_after_a_disagreement_grows() {
        let mut memory = after_agreeing([1; 3]);
        for wait in [1, 4, 16, 64, 256, 336, 336] {
            note_disagreement(&mut memory, "they differ".into(), START);
            assert!(matches!(stage(&memory, hours(wait - 1)), Stage::Waiting(_)));
            assert_eq!(stage(&memory, hours(wait)), Stage::Comparing);
        }
    }
}

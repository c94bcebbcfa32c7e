//! The words with which a task is changed. They are in lower case and without their schedule.

use super::{WatchWords, read_watch};
use crate::domain::text::pattern;

/// Whether the words take back a report on every run.
pub fn asks_for_alerts_only(words: &str) -> bool {
    pattern("only (?:when|if)|^only tell me|只在|只有|仅在|才(?:通知|提醒|告诉)").is_match(words)
}

pub fn is_only_filler(words: &str) -> bool {
    let english = r"\b(?:watch|check|run|it|make|do|instead|please|only|just|and|but|no)\b";
    pattern(&format!(r"^(?:\W|{english}|[改换][成为到]|监控|检查|运行|一次|就好|就行|[请只在但各吧])*$"))
        .is_match(words)
}

/// "Make it $15" names a limit.
pub fn read_revision(words: &str) -> WatchWords {
    let with_limit = pattern("[改换][成为到]").replace(words, "低于").replace("make it ", "below ");
    let is_plain = |found: &WatchWords| found.is_understood() && found.subject.is_none();
    [words, &with_limit].into_iter().map(read_watch).find(is_plain).unwrap_or_else(|| read_watch(words))
}

//! Finds addresses, a schedule and a watch in a request's plain words, in English or Chinese.

mod address;
mod chinese;
mod items;
mod limits;
mod parser;
mod prose;
mod report;
mod revision;
mod schedule;
mod schedule_phrase;
mod watch;

use std::sync::LazyLock;

pub use address::{addresses_in, split_address};
use regex::Regex;
pub use report::split_report;
pub use revision::{asks_for_alerts_only, is_only_filler, read_revision};
pub use schedule::{Timing, split_schedule};
pub use watch::{WatchWords, read_watch};

use crate::domain::text::pattern;

/// Whether a request is for something that goes on, rather than for something to be done now.
pub fn is_standing_order(request: &str) -> bool {
    static WATCH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^(?:please )?(?:watch|monitor|track|follow (?:this|the) feed|new \w+s)\b|\b(?:(?:tell|notify|alert|ping|email) me|let me know) (?:when|whenever|if|once|about new|of new)\b|\b(?:every|each) (?:[0-9]+ ?[a-z]+|hour|day|week|month|morning|evening|night|\w+day)\b|\b(?:hourly|daily|weekly)(?:$|[,.]| at )",
        )
    });
    let own_words = prose::without_quotes(&prose::without_code(&split_address(request).1));
    WATCH.is_match(&own_words) || chinese::is_standing_order(&own_words)
}

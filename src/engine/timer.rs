//! Waiting for a time on the wall clock.

use std::{sync::LazyLock, time::Duration};

use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

/// Timers stop while the machine sleeps, and miss a jump of its clock. So every wait looks at the clock again once a
/// minute, all at the same moment, to wake an idle daemon only once.
pub fn next_minute() -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    *FIRST + Duration::from_secs((FIRST.elapsed().as_secs() / 60 + 1) * 60)
}

/// Sleeps until `time` or the next minute, whichever is first. With no time, it sleeps for ever.
pub async fn sleep_toward(time: Option<Timestamp>) {
    let Some(time) = time else { return std::future::pending().await };
    let left = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
    sleep_until(Instant::now().checked_add(left).map_or(next_minute(), |end| end.min(next_minute()))).await;
}

mod client;
mod errand;
mod model;
mod programs;
mod site;
mod tools;
pub mod wire;

use std::time::{Duration, Instant};

pub use client::NodeClient;
pub use errand::{Errand, Said};
pub use model::{ScriptedModel, finish, offered, said_in, script_answer, step};
pub use programs::{Desktop, Program, Ssh, Terminal, free_port, tool};
pub use site::{Page, Site};
pub use tools::pipe;

/// Polls until `look` gives something. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now()
        + Duration::from_secs(std::env::var("PATIENCE_S").map_or(120, |seconds| seconds.parse().unwrap()));
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

mod client;
mod deadline;
mod errand;
mod model;
mod programs;
mod service;
mod site;
mod tools;
mod watched;
pub mod wire;

pub use client::NodeClient;
pub use deadline::{Finish, eventually, waiting_on};
pub use errand::{Errand, Said};
pub use model::{ScriptedModel, finish, offered, said_in, script_answer, step};
pub use programs::{Desktop, Program, Ssh, Terminal, free_port, tool};
pub use service::{NodeServer, curl};
pub use site::{Hit, Page, Site, pdf};
pub use tools::pipe;
pub use watched::Watched;

/// A cron line that comes once, in a moment.
pub fn soon() -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(8)).strftime("%S %M %H %d %m *").to_string()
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

//! Runs scripts in QuickJS, each in a worker process that can be killed.
//!
//! QuickJS's interrupt handler cannot stop every loop, and the parser aborts on deep nesting,
//! so neither ever runs in the daemon.

mod confine;
mod memory;
mod message;
mod natives;
mod pool;
mod worker;

pub use message::{Job, Report, ToWorker};
pub use pool::{Worker, Workers};
pub use worker::serve;

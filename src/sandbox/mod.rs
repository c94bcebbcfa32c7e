//! Runs what cannot be trusted: scripts in QuickJS, parsers of pages, WASI modules and programs, each in a process that can be killed.
//!
//! QuickJS's interrupt handler cannot stop every loop, and the parser aborts on deep nesting,
//! so neither ever runs in the daemon.

mod confine;
mod memory;
mod message;
mod natives;
mod pool;
mod program;
mod readers;
pub mod wasi;
mod worker;

pub use confine::die_with_parent;
pub use message::{FromWorker, ToWorker, WorkerJob};
pub use pool::{Worker, Workers};
pub use program::become_confined;
pub use readers::{ReaderLease, Readers, serve as serve_readers};
pub use worker::serve;

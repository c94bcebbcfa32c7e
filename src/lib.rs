//! errand turns a web chore into a small checked script, and runs it on a schedule.
//!
//! The product is the `errand` binary; the library's only public item is its [`main`].
//! Modules import downwards only, and a test holds them to it:
//!
//! ```text
//! cli                                        commands; starts the UI
//! tui                                        the terminal UI
//! daemon                                     the socket, and starting on demand
//! remote                                     the HTTP API and the relay
//! engine                                     the actors, and the handlers of commands
//! agent mend                                 carries out a job; repairs a script after its site has changed
//! authoring                                  from words to a script
//! run tools                                  one execution of a script; the tools and their gate
//! http                                       pages and files without a browser
//! page                                       tabs, frames, actions, the site guard, the outline
//! browser llm mcp notify sandbox store       one outside thing each
//! notion voice
//! oauth                                      signs in to services, and refreshes their tokens
//! vault                                      the encrypted file of secrets
//! config files workspace                     config.toml; the files that users hand in; a folder to work in
//! protocol                                   commands, replies and events
//! actor policy reader                        the mailbox; shared rules, and the readers of pages, as pure functions
//! domain                                     plain data
//! language                                   the words of the UI and of alerts, in English and Chinese
//! bundle lock logging                        small tools
//! ```

// First, for the sake of its macros.
#[macro_use]
mod language;

mod actor;
mod agent;
mod authoring;
mod browser;
mod bundle;
mod cli;
mod config;
mod daemon;
mod domain;
mod engine;
mod files;
mod http;
mod llm;
mod lock;
mod logging;
mod mcp;
mod mend;
mod notify;
mod notion;
mod oauth;
mod page;
mod policy;
#[cfg(test)]
mod properties;
mod protocol;
mod reader;
mod remote;
mod run;
mod sandbox;
mod store;
mod tools;
mod tui;
mod vault;
mod voice;
mod workspace;

pub use cli::main;
// For examples/relocate.rs, which measures the relocator. They are no part of the interface.
#[doc(hidden)]
pub use {domain::Fingerprint, policy::script::relocate::relocate};

const VERSION: &str = env!("CARGO_PKG_VERSION");

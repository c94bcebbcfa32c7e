//! The integration tests: the real binary, against real Chromium and real servers on loopback.
//! They are one binary, since each further one costs a link.

mod support;

mod authoring;
mod browser;
mod commands;
mod content;
mod guard;
mod imports;
mod layers;
mod logins;
mod page;
mod providers;
mod recipes;
mod sandbox;
mod secrets;
mod terminal;

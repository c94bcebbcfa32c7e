//! The rules, as pure functions: what a script may contain, where it may go, what is news.

pub mod alerts;
pub mod api;
pub mod check;
pub mod guard;
pub mod scanner;
pub mod scrub;
pub mod totp;
pub mod transfer;
pub mod wording;

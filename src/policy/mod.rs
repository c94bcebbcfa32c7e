//! The rules, as pure functions: what a script may contain, where it may go, what is news.

pub mod api;
pub mod check;
pub mod graph;
pub mod guard;
pub mod manifest;
pub mod minify;
pub mod news;
pub mod outputs;
pub mod post;
pub mod recall;
pub mod recording;
pub mod relocate;
pub mod results;
pub mod risk;
pub mod route;
pub mod rows;
pub mod scanner;
pub mod scrub;
pub mod skill;
pub mod stance;
pub mod sync;
pub mod template;
pub mod timetable;
pub mod totp;
pub mod transfer;
pub mod wording;

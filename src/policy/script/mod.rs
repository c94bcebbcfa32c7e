//! What a script may contain, and how scripts are generated and patched.

pub mod api;
pub mod check;
pub mod declarations;
pub mod minify;
pub mod recording;
pub mod relocate;
pub mod template;

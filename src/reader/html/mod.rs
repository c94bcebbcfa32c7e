//! A page as its HTML gives it, for runs that have no browser. Whatever is not known here is left to the browser.

mod css;
mod locator;
mod reads;
mod roles;
mod style;
mod text;
mod tree;

pub use reads::Query;
pub use tree::Html;

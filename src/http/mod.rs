//! Fetches pages and files without a browser, under the same guard and with the same settings.

mod clients;
mod cookies;
mod visit;

pub use clients::HttpClients;
pub use cookies::CookieChange;
pub use visit::{Answer, HttpVisit};

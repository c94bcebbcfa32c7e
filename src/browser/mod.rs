//! Chromium: finding it, starting it, and speaking its DevTools protocol over a pipe or a WebSocket.
//!
//! chromiumoxide supplies the typed commands. Its own transport needs a port that any local user
//! could open, and cannot reach cross-site frames, so the connection is ours.

mod connection;
mod event;
mod find;
mod memory;
mod process;
mod remote;

pub use connection::{BrowserError, Listener, Session};
pub use event::{Event, LoggedValue, PausedRequest, RequestInfo, ResponseInfo, TargetInfo};
pub use find::find_browser;
pub use process::{Browser, Launch};

/// The protocol's commands, by domain.
pub mod cdp {
    pub use chromiumoxide_cdp::cdp::{
        browser_protocol::{
            browser, dom, dom_debugger, dom_storage, emulation, fetch, input, network, page, security, storage, target,
        },
        js_protocol::runtime,
    };
}

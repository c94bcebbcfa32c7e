//! A run's time in the browser: its tabs and frames, the site guard, actions and the outline.

mod capture;
mod consent;
mod fields;
mod fleet;
mod formatter;
mod guest;
mod hold;
mod key_layout;
mod keyboard;
mod model;
mod navigation;
mod network;
mod outline;
mod pace;
mod pointer;
mod pool;
mod relay_session;
mod site_data;
mod steering;
mod tracker;
mod visit;
mod wait;
mod world;

pub use capture::Paper;
pub use fields::Text;
pub use fleet::{BrowserConfigs, BrowserSlot, Fleet};
pub use guest::Picked;
pub use hold::HeldRequest;
pub use model::{Credentials, LoadState, PageEvent, Setup, TabId};
pub use navigation::Destination;
pub use pointer::PointerOptions;
pub use pool::Browsers;
pub use relay_session::RelaySession;
pub use steering::{ChosenElement, ElementChoice, Stopped};
pub use visit::Visit;
pub use wait::{Target, Trace, Wait};

//! A run's time in the browser: its tabs and frames, the site guard, actions and the outline.

mod capture;
mod consent;
mod fields;
mod formatter;
mod guest;
mod keyboard;
mod model;
mod navigation;
mod network;
mod outline;
mod pace;
mod pointer;
mod pool;
mod site_data;
mod steering;
mod tracker;
mod visit;
mod wait;
mod world;

pub use capture::Paper;
pub use fields::Text;
pub use guest::Picked;
pub use model::{Credentials, LoadState, PageEvent, Setup, TabId};
pub use navigation::Destination;
pub use pointer::PointerOptions;
pub use pool::Browsers;
pub use steering::{Indicated, Pointing, Stopped};
pub use visit::Visit;
pub use wait::{Target, Trace, Wait};

//! The process that owns the store and the browser, and the way that front ends reach it.

mod client;
mod connection;
mod server;
pub mod service;
mod socket;
mod start;

pub use client::{Client, Events};
pub use server::{Daemon, restore};
pub use start::{connect, connect_if_running, stop};

use crate::protocol::Environment;

/// This process's variables, with a relative browser path made absolute.
pub fn environment() -> Environment {
    Environment::collect(|name| {
        let value = std::env::var(name).ok()?;
        let is_path = name == Environment::BROWSER && value.contains('/');
        if is_path { std::path::absolute(value).ok()?.to_str().map(str::to_owned) } else { Some(value) }
    })
}

/// The running binary. On Linux this stays the same one even after an upgrade has replaced the file.
pub fn own_program() -> std::path::PathBuf {
    if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe().unwrap_or_else(|_| "errand".into())
    }
}

fn json_line(message: &impl serde::Serialize) -> Option<Vec<u8>> {
    let mut line = serde_json::to_vec(message).ok()?;
    line.push(b'\n');
    Some(line)
}

fn is_own_user(socket: &tokio::net::UnixStream) -> bool {
    socket.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

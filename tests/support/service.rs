//! A server in Node whose state a test can read and set, at `/_/`.

use std::process::Command;

use serde_json::Value;

use super::{Finish, Program, free_port};

pub struct NodeServer {
    port: u16,
    _program: Program,
}

impl NodeServer {
    pub fn start(script: &str, arguments: &[&str]) -> Self {
        let (port, mut node) = (free_port(), Command::new("node"));
        node.arg(format!("tests/support/{script}")).arg(port.to_string()).args(arguments);
        Self { port, _program: Program::serving(&mut node, port) }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Sets some of its state, and gives all.
    pub fn state(&self, change: Value) -> Value {
        serde_json::from_str(&curl(&["--json", &change.to_string(), &self.url("/_/")])).unwrap()
    }
}

pub fn curl(arguments: &[&str]) -> String {
    String::from_utf8_lossy(&Command::new("curl").args(["-s", "--noproxy", "*"]).args(arguments).finish().stdout).into()
}

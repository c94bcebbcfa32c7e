//! Other people's clients, run from Node.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::Value;

use super::{Errand, waiting_on};

pub struct NodeClient(Child, BufReader<ChildStdout>);

impl NodeClient {
    pub fn start(errand: &Errand, script: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new("node");
        command.arg(format!("tests/support/{script}")).args(arguments).env_clear().envs(&errand.env);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        Self(child, replies)
    }

    /// Null once it has ended.
    pub fn ask(&mut self, request: Value) -> Value {
        let (_, mut line) = (writeln!(self.0.stdin.as_ref().unwrap(), "{request}"), String::new());
        waiting_on(self.0.id(), || self.1.read_line(&mut line)).unwrap();
        serde_json::from_str(&line).unwrap_or_default()
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }
}

impl Drop for NodeClient {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = waiting_on(self.0.id(), || self.0.wait());
    }
}

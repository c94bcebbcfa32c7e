//! Calls of tools. Their workspace holds errand's own home too.

use serde_json::{Value, json};

use super::{Errand, Finish};

impl Errand {
    pub fn tool_with(&self, tool: &str, args: Value, flags: &[&str]) -> Value {
        self.json(&[&["tool", "run", tool, "--args", &args.to_string(), "--workspace", &self.path("")], flags].concat())
    }

    /// The output of a call that must succeed.
    #[track_caller]
    pub fn tool(&self, tool: &str, args: Value) -> String {
        let outcome = self.tool_with(tool, args, &["--yes"]);
        assert_eq!(outcome["status"], "ok", "{tool}: {outcome}");
        outcome["output"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn tool_error(&self, tool: &str, args: Value) -> String {
        let outcome = self.tool_with(tool, args, &["--yes"]);
        outcome["error"]["message"].as_str().unwrap_or_else(|| panic!("{tool}: {outcome}")).into()
    }

    /// What a command line prints, in the workspace.
    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        let mut shell = std::process::Command::new("sh");
        let said = shell.args(["-c", line]).env("LC_ALL", "C").current_dir(self.path("")).finish();
        assert!(said.status.success(), "{line}: {}", String::from_utf8_lossy(&said.stderr));
        String::from_utf8(said.stdout).unwrap()
    }
}

pub fn pipe(stages: &[(&str, Value)]) -> Value {
    json!({"commands": stages.iter().map(|(tool, args)| json!({"tool": tool, "args": args})).collect::<Vec<_>>()})
}

//! A tool, a call of it, and whether that may be made.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Name, text};

word_enum! {
    Permission, "a permission" { Always = "always", Ask = "ask", Never = "never" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub about: String,
    pub permission: Permission,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    pub source: ToolSource,
    pub pipeable: bool,
    pub needs_workspace: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToolSource {
    BuiltIn,
    Notion,
    /// `may` is its file access, in words.
    Package {
        version: String,
        may: String,
    },
    /// `name` is what the server calls it.
    Server {
        server: Name,
        name: String,
    },
}

impl Tool {
    pub const COLUMNS: [&str; 4] = ["Name", "Runs", "Arguments", "Does"];

    /// No package may be named after one of the agent's own.
    pub fn is_the_agents(name: &str) -> bool {
        let names =
            "plan ask_user finish add_rows spawn read_output save_download make_task revise_task list_tasks load_tools";
        let verbs = "goto back click click_at hover type select press scroll upload wait expand read screenshot find drag extract mouse";
        let (name, known) = name.strip_prefix("page_").map_or((name, names), |verb| (verb, verbs));
        known.split(' ').any(|own| own == name)
    }

    pub fn arguments(&self) -> Vec<&str> {
        self.schema["properties"].as_object().into_iter().flatten().map(|(name, _)| &**name).collect()
    }

    /// What it does, and each argument on a line.
    pub fn manual(&self) -> String {
        let mut manual = format!("{}: {}\n", self.name, self.about);
        if let ToolSource::Package { version, may } = &self.source {
            manual += &format!("It is a package, version {version}, and may {may}.\n");
        }
        for (name, about) in self.schema["properties"].as_object().into_iter().flatten() {
            let is_required = self.schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
            let kind = about.get("enum").or(about.get("type")).map(text::value_in_words).unwrap_or_default();
            let inner = about["items"]["properties"]
                .as_object()
                .map(|fields| format!(" Each has {}.", text::list(fields.keys())));
            let words = format!("{}{}", about["description"].as_str().unwrap_or_default(), inner.unwrap_or_default());
            manual += &format!(
                "  {name} ({kind}{})  {}\n",
                if is_required { ", required" } else { "" },
                text::one_line(&words)
            );
        }
        manual
    }

    pub fn cells(&self) -> [String; 4] {
        [self.name.clone(), self.permission.to_string(), self.arguments().join(" "), self.about.clone()]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    pub args: Value,
}

impl ToolCall {
    /// Providers give the arguments as an object, as JSON in a string, or not at all. Malformed ones stay a string.
    pub fn of_model(tool: &str, args: &Value) -> Self {
        let as_given = || Self { tool: tool.into(), args: args.clone() };
        match args {
            Value::Null => Self { tool: tool.into(), args: serde_json::json!({}) },
            Value::String(text) => Self::parse(tool, text).unwrap_or_else(|_| as_given()),
            _ => as_given(),
        }
    }

    /// `args` is JSON, or empty.
    pub fn parse(tool: &str, args: &str) -> Result<Self, Fault> {
        let bad = |error| {
            Fault::usage(format!("The arguments are not JSON ({error}). Give them like {{\"path\": \"a.txt\"}}."))
        };
        let args = serde_json::from_str(if args.trim().is_empty() { "{}" } else { args }).map_err(bad)?;
        Ok(Self { tool: tool.into(), args })
    }
}

impl std::fmt::Display for ToolCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.tool, self.args)
    }
}

/// A call, where it is to be made, and whether the user has agreed to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOrder {
    pub call: ToolCall,
    pub workspace: Option<PathBuf>,
    pub consent: Consent,
    /// A file of the daemon's own to pipe in, such as a download. No client can name one.
    #[serde(skip)]
    pub piped: Option<PathBuf>,
    /// The job that makes the call, or whose node does. No client can name one.
    #[serde(skip)]
    pub job: Option<super::JobId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    NotAsked,
    /// To this preview, and no other.
    To(String),
    Blanket,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Output(ToolOutput),
    /// Nothing was done, since the user must agree first. It holds what would change.
    Preview(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    pub text: String,
    /// JPEGs in base64, for the agent's model. No client is sent them.
    #[serde(skip)]
    pub pictures: Vec<String>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, pictures: Vec::new() }
    }
}

impl ToolOutcome {
    /// In bytes.
    pub const LONGEST: usize = 1 << 20;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// None for one that comes with errand.
    pub folder: Option<PathBuf>,
    /// Why it cannot be used.
    pub problem: Option<String>,
}

impl Skill {
    pub const COLUMNS: [&str; 3] = ["Name", "Use", "Folder"];

    pub fn cells(&self) -> [String; 3] {
        let about = self.problem.as_ref().map_or(self.description.clone(), |problem| format!("Broken: {problem}"));
        [self.name.clone(), about, self.folder.as_ref().map_or("bundled".into(), |folder| folder.display().to_string())]
    }
}

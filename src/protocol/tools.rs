//! A tool, as the front ends list it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::Permission;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolView {
    pub name: String,
    pub about: String,
    pub permission: Permission,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

impl ToolView {
    pub const COLUMNS: [&str; 4] = ["Name", "Runs", "Arguments", "Does"];

    pub fn cells(&self) -> [String; 4] {
        let arguments: Vec<&str> =
            self.schema["properties"].as_object().into_iter().flatten().map(|(name, _)| &**name).collect();
        [self.name.clone(), self.permission.to_string(), arguments.join(" "), self.about.clone()]
    }
}

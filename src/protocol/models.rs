//! What `errand model test` finds.

use serde::{Deserialize, Serialize};

use crate::domain::{Provider, Purpose, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelReport {
    pub model: String,
    pub provider: Provider,
    pub checks: Vec<ModelCheck>,
    /// The roles that it can serve.
    pub roles: Vec<Purpose>,
    /// The roles that it has been given and cannot serve.
    pub unmet_roles: Vec<Purpose>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCheck {
    pub name: String,
    pub failure: Option<String>,
}

impl ModelReport {
    pub fn in_words(&self) -> String {
        let mut lines = vec![format!("{} answers, through {}.", self.model, self.provider)];
        lines.extend(self.checks.iter().map(|ModelCheck { name, failure }| match failure {
            None => format!("  ✓ {name}"),
            Some(failure) => format!("  ✗ {name}: {failure}"),
        }));
        lines.push(format!("It can serve these roles: {}.", text::list(&self.roles)));
        lines.extend(self.notes.iter().cloned());
        lines.join("\n")
    }

    pub fn shortfall(&self) -> Option<String> {
        (!self.unmet_roles.is_empty()).then(|| {
            format!(
                "It cannot serve these of its roles: {}. Choose another model, or give them one under [roles].",
                text::list(&self.unmet_roles)
            )
        })
    }
}

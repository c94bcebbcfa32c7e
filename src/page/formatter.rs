//! Formats numbers and dates for the sandbox, with the browser's locale data.

use serde_json::Value;

use super::{Setup, TabId, Visit};
use crate::{browser::cdp::runtime::EvaluateParams, domain::Fault};

impl Visit {
    /// A blank visit beside this one, which no page can keep busy.
    pub async fn open_formatter(&self) -> Result<Self, Fault> {
        let formatter = Self::open(self.tracker.browser.clone(), Setup::default()).await?;
        formatter.tab_session(TabId::default())?.send(EvaluateParams::new(include_str!("../../assets/page/format.js")));
        Ok(formatter)
    }

    pub async fn format(&self, args: &[Value]) -> Result<Value, Fault> {
        let call = EvaluateParams::new(format!("format(...{})", Value::from(args)));
        let mut reply: Value = self.tab_session(TabId::default())?.call_as(call).await?;
        match reply["result"]["description"].as_str().filter(|_| reply["exceptionDetails"].is_object()) {
            Some(thrown) => {
                Err(Fault::script(thrown.lines().next().unwrap_or_default().trim_start_matches("RangeError: ")))
            }
            None => Ok(reply["result"]["value"].take()),
        }
    }
}

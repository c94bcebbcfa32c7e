//! Dismisses a consent dialog that is in a step's way. Every run starts with no cookies, so it meets them every time.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::{PointerOptions, TabId, Target, Visit, wait::Place, world::Ask};
use crate::domain::Fault;

/// Such dialogs slide in.
const SETTLE_TIME: Duration = Duration::from_millis(600);

#[derive(Deserialize)]
#[serde(untagged)]
enum Found {
    Button { button: u64, label: String, rejects: bool },
    Frame { frame: u64 },
}

impl Visit {
    /// It is errand that presses, and only on a button that it has recognised, so this is not the script acting.
    pub(super) async fn dismiss_consent(
        &self,
        tab: TabId,
        target: Option<&Target>,
        covered: bool,
    ) -> Result<(), Fault> {
        if self.tracker.model().setup.options.keep_consent {
            return Ok(());
        }
        let _turn = self.input.lock().await;
        let mut place = Place { frame: self.main_frame(tab)?, through: Vec::new() };
        // What the script is after must not be dismissed: its element, or the frame that holds it.
        let wanted = target.map(|target| Target {
            steps: target.frames.first().unwrap_or(&target.steps).clone(),
            trace: None,
            ..target.clone()
        });
        let ask = Ask {
            name: "consent",
            target: wanted.as_ref(),
            args: &json!([{"covered": covered}]),
            wait: Duration::ZERO,
        };
        let mut found = self.ask(&place.frame, ask).await?.ready().ok().flatten();
        if let Some(Found::Frame { frame: element }) = found
            && let Some(inner) = self.frame_in(&place.frame, element).await
        {
            found = self
                .ask_unguarded(&inner, Ask::now("consent", &json!([{"wholeFrame": true}])))
                .await?
                .ready()
                .ok()
                .flatten();
            place.through.push((std::mem::replace(&mut place.frame, inner), element));
        }
        let Some(Found::Button { button, label, rejects }) = found else { return Ok(()) };
        let Some(world) = self.world(&place.frame, Duration::ZERO).await else { return Ok(()) };
        let options = json!({"presses": true, "trapped": true});
        let args = json!([button, options]);
        if let Ok(aimed) =
            self.ask_world(&world, Ask { wait: SETTLE_TIME, ..Ask::now("aimHeld", &args) }).await?.ready()
            && let Ok(Some(aim)) = self.carry_out_of_frames(world, aimed, &place, &options).await?
            && self.press(tab, &aim, &PointerOptions::default()).await?.is_ok()
        {
            let how = if rejects { "rejecting" } else { "it offers no way to reject" };
            self.tracker.model().note(format!("dismissed a consent dialog with {label:?} ({how})"));
            let gone = Ask { wait: SETTLE_TIME, ..Ask::now("heldIsGone", &args) };
            self.ask_unguarded::<()>(&place.frame, gone).await?;
        }
        Ok(())
    }
}

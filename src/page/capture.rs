//! Pictures of a page, and telling a page that turns errand away from an ordinary one.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    TabId, Target, Visit, Wait,
    model::{Frame, FrameId},
    world::Ask,
};
use crate::{
    browser::{
        BrowserError,
        cdp::{emulation::SetDeviceMetricsOverrideParams, page},
    },
    domain::{Fault, FaultKind},
};

const TALLEST: f64 = 16_384.0;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paper {
    format: String,
    landscape: bool,
    print_background: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    pub challenge: bool,
    /// It is blank, or says that the site is down.
    pub outage: bool,
    /// It has little text.
    pub bare: bool,
    /// It says that more is to come.
    pub loading: bool,
    pub asks_password: bool,
}

impl Visit {
    /// Base64. Secret fields, frames that may not be read, and whatever shows one of `private` are left blank.
    pub async fn screenshot(
        &self,
        tab: TabId,
        full_page: bool,
        jpeg: bool,
        private: &[String],
    ) -> Result<String, Fault> {
        let session = self.tab_session(tab)?;
        let format = jpeg.then_some(page::CaptureScreenshotFormat::Jpeg);
        let mut capture = page::CaptureScreenshotParams { format, ..Default::default() };
        if full_page {
            let metrics: Value = session.call_as(page::GetLayoutMetricsParams {}).await?;
            let side = |name| metrics["cssContentSize"][name].as_f64().unwrap_or(1.0).min(TALLEST);
            capture.clip =
                Some(page::Viewport { x: 0.0, y: 0.0, width: side("width"), height: side("height"), scale: 1.0 });
            capture.capture_beyond_viewport = Some(true);
        }
        self.covered(tab, private, async { Ok(session.call(capture).await?.data.into()) }).await
    }

    /// As `screenshot`, of one element.
    pub async fn screenshot_of(
        &self,
        wait: Wait,
        target: &Target,
        jpeg: bool,
        private: &[String],
    ) -> Result<String, Fault> {
        #[derive(Deserialize)]
        struct Area {
            x: f64,
            y: f64,
            width: f64,
            height: f64,
        }
        let (tab, session) = (wait.tab, self.tab_session(wait.tab)?);
        self.read(wait.clone(), Some(target), "scrollIntoViewIfNeeded", &json!([])).await?;
        let hidden = |_| FaultKind::Element.because("The element is not visible.");
        let Area { x, y, width, height } =
            serde_json::from_value(self.bounding_box(wait, target).await?).map_err(hidden)?;
        let (left, top) = self.scroll_position(tab).await?;
        let [width, height] = [width, height].map(|side| side.ceil().clamp(1.0, TALLEST));
        let capture = page::CaptureScreenshotParams {
            format: jpeg.then_some(page::CaptureScreenshotFormat::Jpeg),
            clip: Some(page::Viewport { x: x + left, y: y + top, width, height, scale: 1.0 }),
            capture_beyond_viewport: Some(true),
            ..Default::default()
        };
        self.covered(tab, private, async { Ok(session.call(capture).await?.data.into()) }).await
    }

    pub(super) async fn scroll_position(&self, tab: TabId) -> Result<(f64, f64), Fault> {
        let metrics: Value = self.tab_session(tab)?.call_as(page::GetLayoutMetricsParams {}).await?;
        Ok(["pageX", "pageY"].map(|name| metrics["cssVisualViewport"][name].as_f64().unwrap_or_default()).into())
    }

    pub async fn set_viewport(&self, tab: TabId, width: u16, height: u16) -> Result<(), Fault> {
        let [width, height] = [width, height].map(|side| side.clamp(1, 8192));
        self.tab_session(tab)?.call(SetDeviceMetricsOverrideParams::new(width, height, 1.0, false)).await?;
        Ok(())
    }

    pub async fn pdf(&self, tab: TabId, paper: &Paper, private: &[String]) -> Result<String, Fault> {
        let (width, height) = match paper.format.to_lowercase().as_str() {
            "letter" => (8.5, 11.0),
            "legal" => (8.5, 14.0),
            "tabloid" => (11.0, 17.0),
            "a3" => (11.7, 16.54),
            "a4" => (8.27, 11.7),
            "a5" => (5.83, 8.27),
            _ => return Err(Fault::script("The format must be Letter, Legal, Tabloid, A3, A4 or A5.")),
        };
        let print = page::PrintToPdfParams {
            paper_width: Some(width),
            paper_height: Some(height),
            landscape: Some(paper.landscape),
            print_background: Some(paper.print_background),
            ..Default::default()
        };
        let session = self.tab_session(tab)?;
        self.covered(tab, private, async { Ok(session.call(print).await?.data.into()) }).await
    }

    async fn covered(
        &self,
        tab: TabId,
        private: &[String],
        capture: impl Future<Output = Result<String, BrowserError>>,
    ) -> Result<String, Fault> {
        let foreign = self.foreign_frames(tab);
        let is_own = |id: &FrameId, frame: &Frame| frame.tab == tab && !foreign.contains(id);
        let frames: Vec<_> = self
            .tracker
            .model()
            .frames
            .iter()
            .filter(|(id, frame)| is_own(id, frame))
            .map(|(id, _)| id.clone())
            .collect();
        let args = json!([private, !foreign.is_empty()]);
        for frame in &frames {
            self.ask::<()>(frame, Ask::now("cover", &args)).await?;
        }
        let picture = capture.await;
        for frame in &frames {
            self.ask::<()>(frame, Ask::now("uncover", &args)).await?;
        }
        Ok(picture?)
    }

    pub async fn diagnose(&self) -> Diagnosis {
        let Ok(frame) = self.main_frame(TabId::default()) else { return Diagnosis::default() };
        let answer = self.ask(&frame, Ask::now("diagnose", &json!([]))).await;
        answer.ok().and_then(|answer| answer.ready().ok()).unwrap_or_default()
    }
}

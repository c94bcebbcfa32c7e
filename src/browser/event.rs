//! The browser's events that errand acts on.
//!
//! They name only the fields in use, and hold no enums of the protocol: a newer Chromium adds
//! values to those, and an event that fails to parse would leave a request paused for good.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::cdp::fetch::HeaderEntry;

#[derive(Debug, Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Event {
    #[serde(rename = "Target.attachedToTarget")]
    Attached { session_id: String, target_info: TargetInfo },
    #[serde(rename = "Target.detachedFromTarget")]
    Detached { session_id: String },
    #[serde(rename = "Inspector.targetCrashed")]
    Crashed {},
    #[serde(rename = "Fetch.requestPaused")]
    RequestPaused(PausedRequest),
    #[serde(rename = "Network.requestWillBeSent")]
    RequestBegan {
        request_id: String,
        request: RequestInfo,
        r#type: Option<String>,
        redirect_response: Option<ResponseInfo>,
    },
    #[serde(rename = "Network.responseReceived")]
    ResponseBegan { request_id: String, response: ResponseInfo },
    #[serde(rename = "Network.loadingFinished", alias = "Network.loadingFailed")]
    RequestEnded { request_id: String },
    #[serde(rename = "Fetch.authRequired")]
    AuthRequired { request_id: String, frame_id: String, auth_challenge: AuthChallenge },
    #[serde(rename = "Page.frameAttached")]
    FrameAttached { frame_id: String },
    #[serde(rename = "Page.frameDetached")]
    FrameDetached { frame_id: String, reason: String },
    #[serde(rename = "Page.frameRequestedNavigation")]
    NavigationRequested { frame_id: String, reason: String, url: String, disposition: String },
    #[serde(rename = "Page.frameStartedLoading")]
    StartedLoading { frame_id: String },
    #[serde(rename = "Page.frameStoppedLoading")]
    StoppedLoading { frame_id: String },
    #[serde(rename = "Page.frameNavigated")]
    Navigated { frame: FrameInfo },
    #[serde(rename = "Page.navigatedWithinDocument")]
    NavigatedWithinDocument { frame_id: String, url: String },
    #[serde(rename = "Page.lifecycleEvent")]
    Lifecycle { frame_id: String, loader_id: String, name: String },
    #[serde(rename = "Page.windowOpen")]
    WindowOpen { url: String },
    #[serde(rename = "Page.javascriptDialogOpening")]
    Dialog { message: String, r#type: String, default_prompt: Option<String> },
    #[serde(rename = "Runtime.executionContextCreated")]
    WorldCreated { context: WorldInfo },
    #[serde(rename = "Runtime.executionContextDestroyed")]
    WorldDestroyed { execution_context_unique_id: String },
    #[serde(rename = "Runtime.executionContextsCleared")]
    WorldsCleared {},
    #[serde(rename = "Runtime.bindingCalled")]
    BindingCalled { name: String, payload: String, execution_context_id: i64 },
    #[serde(rename = "Runtime.consoleAPICalled")]
    Logged { r#type: String, args: Vec<LoggedValue>, execution_context_id: i64 },
    #[serde(rename = "Runtime.exceptionThrown")]
    Thrown { exception_details: Exception },
    #[serde(rename = "Page.javascriptDialogClosed")]
    DialogClosed { result: bool, user_input: String },
    #[serde(rename = "Input.dragIntercepted")]
    DragIntercepted { data: super::cdp::input::DragData },
    #[serde(rename = "Browser.downloadWillBegin")]
    DownloadBegan { frame_id: String, guid: String, url: String, suggested_filename: String },
    #[serde(rename = "Browser.downloadProgress")]
    DownloadProgress { guid: String, state: String, received_bytes: f64, total_bytes: f64 },
    /// The browser has gone.
    #[serde(skip)]
    Disconnected,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfo {
    pub target_id: String,
    pub url: String,
    pub opener_id: Option<String>,
    pub browser_context_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PausedRequest {
    pub request_id: String,
    /// Its id in the page's own events.
    pub network_id: Option<String>,
    pub request: RequestInfo,
    pub frame_id: String,
    pub resource_type: String,
    pub response_status_code: Option<u16>,
    pub response_error_reason: Option<String>,
    #[serde(default)]
    pub response_headers: Vec<HeaderEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestInfo {
    #[serde(default)]
    pub post_data: String,
    pub url: String,
    pub method: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResponseInfo {
    pub url: String,
    pub status: u16,
    pub status_text: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
pub struct LoggedValue {
    pub value: Option<serde_json::Value>,
    pub description: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exception {
    pub exception: Option<LoggedValue>,
    pub execution_context_id: Option<i64>,
}

#[derive(Debug, Deserialize)]
pub struct AuthChallenge {
    pub source: Option<String>,
    pub origin: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameInfo {
    pub id: String,
    pub loader_id: String,
    pub url: String,
    #[serde(default)]
    pub url_fragment: String,
    pub unreachable_url: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorldInfo {
    /// Among those of its session.
    pub id: i64,
    pub unique_id: String,
    pub name: String,
    pub aux_data: WorldFrame,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorldFrame {
    pub frame_id: String,
}

//! `GET /health` and `GET /metrics`.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode, response::IntoResponse};
use serde_json::json;
use tokio::time::timeout;

use super::{Api, ApiError, auth::Bearer};
use crate::{
    domain::{BrowserView, Fault, FaultKind, Metrics, Scope},
    protocol::request,
};

const PROBE_TIME: Duration = Duration::from_secs(4);
const TOO_LATE_SECONDS: f64 = 300.0;

async fn metrics(api: &Api, token: &Bearer) -> Result<Metrics, Fault> {
    token.require(Scope::Read)?;
    if !token.covers(None) {
        return Err(FaultKind::Refused.because("These figures are of all tasks, and need a token for all."));
    }
    let metrics = api.engine.metrics().await?;
    if metrics.browsers.iter().all(|browser| browser.error.is_none()) {
        return Ok(metrics);
    }
    // With no runs, nothing else would find out that one is back.
    let _ = timeout(PROBE_TIME, api.call(request::Browsers { probing: true })).await;
    api.engine.metrics().await
}

pub async fn health(api: State<Api>, token: Bearer) -> Result<impl IntoResponse, ApiError> {
    let metrics = metrics(&api, &token).await?;
    let has_browser = metrics.browsers.is_empty() || metrics.browsers.iter().any(|browser| browser.error.is_none());
    let status = match metrics.late_seconds > TOO_LATE_SECONDS {
        _ if !has_browser => "no browser",
        true => "late",
        false => "ok",
    };
    let mut report = json!(metrics);
    report["status"] = status.into();
    Ok((if status == "ok" { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(report)))
}

/// In Prometheus's text format. No label needs escaping, as each is a status or a name.
pub async fn scrape(api: State<Api>, token: Bearer) -> Result<impl IntoResponse, ApiError> {
    let Metrics { runs, run_seconds, queued, running, late_seconds, spent, browsers } = metrics(&api, &token).await?;
    let one = |value: f64| vec![(String::new(), value)];
    let by_browser = |value: fn(&BrowserView) -> usize| {
        browsers.iter().map(|browser| (format!("{{browser=\"{}\"}}", browser.name), value(browser) as f64)).collect()
    };
    let by_status = runs.iter().map(|(status, count)| (format!("{{status=\"{status}\"}}"), *count as f64)).collect();
    let families = [
        ("runs_total", "Runs that have ended.", by_status),
        ("run_seconds_total", "The time that they took.", one(run_seconds)),
        ("runs_queued", "Runs that wait for their turn.", one(queued as f64)),
        ("runs_running", "Runs under way.", one(running as f64)),
        ("late_seconds", "How long the most overdue run has waited.", one(late_seconds)),
        ("model_tokens_total", "Tokens of model calls.", one(spent.tokens as f64)),
        ("model_dollars_total", "Their cost, where the price is known.", one(spent.cost_usd.unwrap_or_default())),
        (
            "browser_up",
            "Whether a remote browser was reached, the last time.",
            by_browser(|each| each.error.is_none().into()),
        ),
        ("browser_slots_busy", "Its slots in use.", by_browser(|each| each.busy)),
    ];
    let mut text = String::new();
    for (name, help, samples) in families {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP errand_{name} {help}\n# TYPE errand_{name} {kind}\n");
        text.extend(samples.iter().map(|(labels, value)| format!("errand_{name}{labels} {value}\n")));
    }
    Ok(([("content-type", "text/plain; version=0.0.4; charset=utf-8")], text))
}

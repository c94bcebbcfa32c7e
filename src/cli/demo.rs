//! `errand demo`: the real pipeline, on a bundled shop and a throwaway home.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{Router, response::Html, routing::get};
use tokio::net::TcpListener;

use super::output::Output;
use crate::{
    config::Home,
    daemon::{self, Daemon},
    domain::{Fault, FaultKind},
    tui::{self, Opening},
};

const PAGE: &str = include_str!("../../assets/demo/shop.html");
/// One for each visit: the look, the trial, and then the scheduled runs.
const PRICES: [&str; 8] = ["24.50", "24.50", "22.90", "21.00", "19.49", "19.49", "17.95", "17.95"];

pub async fn run() -> Result<Output, Fault> {
    tui::require_terminal()?;
    let failed = |error: std::io::Error| {
        FaultKind::Storage.because(format!("The demo could not be set up: {error}. Check TMPDIR."))
    };
    let folder = tempfile::Builder::new().prefix("errand-demo-").tempdir().map_err(failed)?;
    let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    let visits = Arc::new(AtomicUsize::new(0));
    let kettle = move || async move {
        Html(PAGE.replace("PRICE", PRICES[visits.fetch_add(1, Ordering::Relaxed) % PRICES.len()]))
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/kettle", get(kettle))).into_future());

    // In this process, so that nothing of the demo outlives it.
    let home = Home::at(folder.path());
    let daemon = Daemon::open(home.clone(), false).await?;
    let (stopper, serving) = (daemon.stopper(), tokio::spawn(daemon.serve()));
    let opening = Opening::Demo(format!("http://{address}/kettle"));
    let outcome = tui::run(&home, daemon::environment().without_model(), opening).await;
    stopper.cancel();
    let _ = serving.await;
    outcome.map(|_| Output::done("The demo is over, and left nothing behind. For a real page, run `errand`.".into()))
}

//! Tells a run that was turned away from one whose script is at fault.

use super::{RunSpec, login_check};
use crate::{
    domain::{Abilities, Fault, FaultKind, Grant},
    page::Visit,
    policy::security::guard::{is_sign_in, without_query},
};

/// What kind of trouble a run met, which decides whether it is retried or mended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureClass {
    None,
    /// The site is up and lets errand in, but is not what the script expects.
    PageChanged,
    /// An outage, or the like.
    Transient,
    /// It needs the user.
    Permanent,
}

impl FailureClass {
    pub fn of_kind(fault: &Fault) -> Self {
        use FaultKind::*;
        if matches!(fault.kind, Navigation | Wait | Timeout | Browser | Storage | Daemon) {
            Self::Transient
        } else {
            Self::Permanent
        }
    }
}

/// For a run that has failed, or whose result is in doubt.
pub async fn classify_failure(visit: &Visit, abilities: &Abilities, fault: Option<&Fault>) -> FailureClass {
    match (visit.status().unwrap_or(200), fault) {
        (408 | 425 | 429 | 500.., _)
            if fault.is_none_or(|fault| !matches!(fault.kind, FaultKind::Blocked | FaultKind::Cancelled)) =>
        {
            FailureClass::Transient
        }
        (401..=404 | 410, Some(fault)) if fault.kind == FaultKind::Navigation => FailureClass::Permanent,
        (_, Some(fault)) if !matches!(fault.kind, FaultKind::Element | FaultKind::Script) => {
            FailureClass::of_kind(fault)
        }
        (400.., _) => FailureClass::Permanent,
        _ if !visit.url().starts_with("http") => FailureClass::Permanent,
        _ => match visit.diagnose().await {
            page if page.outage => FailureClass::Transient,
            // A script with secrets belongs on such a page.
            page if page.asks_password && abilities.secrets.is_empty() && (page.bare || is_sign_in(&visit.url())) => {
                FailureClass::Permanent
            }
            _ => FailureClass::PageChanged,
        },
    }
}

/// A better account of how a run ended, if there is one. A run that succeeded on such a page has read the wrong one.
pub async fn diagnose(
    visit: &Visit,
    spec: &RunSpec,
    abilities: &Abilities,
    fault: Option<&Fault>,
    is_new: bool,
) -> Option<Fault> {
    let line = fault.and_then(|fault| fault.line);
    let start = &spec.page.url;
    // A script with secrets signs in by itself.
    let login = spec.page.grants.login.as_ref().filter(|_| abilities.secrets.is_empty());
    let expired = login.map(|name| login_check::expired(name, start, "the site asks to sign in").at(line));
    match fault {
        Some(Fault { kind: FaultKind::Blocked, grant: Some(Grant::Host(_) | Grant::Path(_)), .. }) => {
            return expired.filter(|_| visit.traffic().1.iter().any(|address| is_sign_in(address)));
        }
        Some(Fault {
            kind: FaultKind::Blocked | FaultKind::Browser | FaultKind::Limit | FaultKind::Timeout, ..
        }) => return None,
        _ => {}
    }
    let status = visit.status().unwrap_or(200);
    let suspect = fault.is_some() || is_new || matches!(status, 401 | 403 | 429 | 503);
    let sent_to_sign_in = expired.is_some() && is_sign_in(&visit.url()) && !is_sign_in(start.as_str());
    if !suspect && !sent_to_sign_in {
        return None;
    }
    let page = visit.diagnose().await;
    if page.challenge {
        return Some(FaultKind::Challenge.because(format!(
            "{} shows a challenge page, which errand does not solve. Run less often, or pass it once yourself with `errand login`.",
            without_query(&visit.url())
        )).at(line));
    }
    if expired.is_some() && (page.asks_password || status == 401) {
        return expired;
    }
    let fault = fault.filter(|fault| fault.kind == FaultKind::Element && status >= 400)?;
    Some(Fault { message: format!("{} The site answered HTTP {status}.", fault.message), ..fault.clone() })
}

//! What an outside tool may ask of its page, and where that page may go.

use serde_json::Value;

use super::guard;
use crate::domain::{Fault, FaultKind, Grants, Host, Scope, Token, text};

/// Nothing here reaches another page, the browser, the network's rules or a file.
#[rustfmt::skip]
const METHODS: &[(Scope, &str, &str)] = &[
    (Scope::Relay, "Page", "enable disable navigate reload stopLoading getNavigationHistory navigateToHistoryEntry getFrameTree \
        getLayoutMetrics setLifecycleEventsEnabled captureScreenshot"),
    (Scope::Relay, "Input", "dispatchMouseEvent dispatchTouchEvent synthesizeScrollGesture synthesizeTapGesture"),
    (Scope::Relay, "DOM", "enable disable getDocument describeNode querySelector querySelectorAll getAttributes getOuterHTML \
        getBoxModel getContentQuads getNodeForLocation requestChildNodes pushNodesByBackendIdsToFrontend performSearch \
        getSearchResults discardSearchResults scrollIntoViewIfNeeded focus"),
    (Scope::Relay, "DOMSnapshot", "enable disable captureSnapshot"),
    (Scope::Relay, "Accessibility", "enable disable getFullAXTree getPartialAXTree getRootAXNode getChildAXNodes queryAXTree"),
    (Scope::Evaluate, "Runtime", "enable disable evaluate callFunctionOn awaitPromise getProperties releaseObject releaseObjectGroup"),
    (Scope::Evaluate, "DOM", "resolveNode requestNode"),
    (Scope::Cookies, "Network", "getCookies setCookie setCookies deleteCookies"),
    (Scope::Keyboard, "Input", "dispatchKeyEvent insertText"),
];

pub fn permit(token: &Token, grants: &Grants, method: &str, params: &Value) -> Result<(), Fault> {
    let (domain, name) = method.split_once('.').unwrap_or_default();
    let listed = METHODS.iter().find(|(_, own, names)| *own == domain && names.split(' ').any(|own| own == name));
    let unlisted = || FaultKind::Refused.because(format!("The relay does not pass {}.", text::shorten(method, 80)));
    token.require(listed.ok_or_else(unlisted)?.0)?;
    match method {
        "Page.navigate" if params["url"] != "about:blank" => {
            guard::admit(grants, params["url"].as_str().unwrap_or_default())
        }
        "Page.reload" if !params["scriptToEvaluateOnLoad"].is_null() => token.require(Scope::Evaluate),
        _ => Ok(()),
    }
}

/// What both allow. A session that names no hosts has the token's.
pub fn narrow(token: &Grants, session: &[Host]) -> Result<Grants, Fault> {
    let is_within = |host: &Host, hosts: &[Host]| {
        format!("http://{host}").parse().is_ok_and(|url| hosts.iter().any(|wider| wider.covers(&url)))
    };
    let own: Vec<Host> = token.hosts.iter().cloned().collect();
    let kept = own.iter().filter(|host| session.is_empty() || is_within(host, session));
    let hosts = kept.chain(session.iter().filter(|host| is_within(host, &own))).cloned().collect();
    let none = || FaultKind::Refused.because(format!("The token allows only {}.", text::list(&own)));
    Some(Grants { hosts, ..token.clone() }).filter(|grants| !grants.hosts.is_empty()).ok_or_else(none)
}

#[cfg(test)]
#[test]
fn a_session_narrows_its_token_and_never_widens_it() {
    let hosts = |list: &str| list.split_whitespace().map(|host| host.parse().unwrap()).collect::<Vec<Host>>();
    let token = Grants { hosts: hosts("a.test www.b.test").into_iter().collect(), ..Grants::default() };
    let both = |session| narrow(&token, &hosts(session)).map(|grants| text::list(grants.hosts)).ok();
    assert_eq!(both("").unwrap(), "a.test and www.b.test");
    assert_eq!(both("x.a.test b.test c.test").unwrap(), "www.b.test and x.a.test");
    assert_eq!(both("c.test"), None);
}

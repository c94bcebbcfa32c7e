//! Reads whether a page is shown to someone who is signed in.

use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    document::Node,
    identity::{self, Obstacle},
    regions::Page,
};
use crate::domain::{
    lexicon::Term,
    text::{one_line, shorten},
};

const LONGEST_LABEL: usize = 60;
const SIGN_OUT_PARTS: &[&str] = &["logout", "logoff", "signout", "signoff"];
const SIGN_IN_PARTS: &[&str] = &["login", "logon", "signin", "wplogin"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SignInState {
    /// The words that only someone who is signed in is given, such as "Sign out".
    pub signed_in_words: Option<String>,
    /// It shows a link or a button to sign in.
    pub offers_sign_in: bool,
    pub asks_password: bool,
    /// It is a challenge or tells of an outage, so it shows nothing of the login.
    pub is_unavailable: bool,
}

impl SignInState {
    pub fn of(page: &Page) -> Self {
        let nodes = || page.document.root().descendants();
        let controls = || {
            nodes().filter(|node| {
                node.is_one_of(&["a", "button"])
                    || matches!(node.role(), "button" | "menuitem")
                    || node.tag() == "input" && matches!(node.attribute("type"), Some("submit" | "button"))
            })
        };
        let greeting = || {
            let texts = nodes().filter(|node| node.is_text() && node.is_shown()).map(Node::text);
            texts.filter(|text| text.len() < LONGEST_LABEL).find(|text| Term::SignedIn.starts(text)).map(one_line)
        };
        Self {
            // It counts when it is hidden too, as it usually is in a menu.
            signed_in_words: controls().find_map(sign_out_label).or_else(greeting),
            offers_sign_in: controls().any(|control| control.is_shown() && signs_in(control)),
            asks_password: nodes().any(|node| node.attribute("type") == Some("password") && node.is_shown()),
            is_unavailable: matches!(identity::obstacle(page), Some(Obstacle::Challenge | Obstacle::Outage)),
        }
    }

    pub fn looks_signed_out(&self) -> bool {
        self.signed_in_words.is_none() && (self.offers_sign_in || self.asks_password)
    }
}

fn label_of(control: Node) -> String {
    let text = control.source_text();
    let named = || control.attribute("aria-label").or(control.attribute("title")).unwrap_or_default().into();
    if text.is_empty() { named() } else { text }
}

/// Whether a link's last segment, or a value in its query, is one of `parts`.
fn leads_to(control: Node, parts: &[&str]) -> bool {
    let Some(url) = control.attribute("href").and_then(|address| Url::parse(address).ok()) else { return false };
    let is_one = |word: &str| {
        parts.contains(&word.split('.').next().unwrap_or_default().to_lowercase().replace(['-', '_'], "").as_str())
    };
    url.path().trim_end_matches('/').rsplit('/').next().is_some_and(is_one)
        || url.query_pairs().any(|(_, value)| is_one(&value))
}

fn sign_out_label(control: Node) -> Option<String> {
    let label = label_of(control);
    let signs_out =
        label.len() < LONGEST_LABEL && (Term::SignOut.is_all_of(&label) || leads_to(control, SIGN_OUT_PARTS));
    signs_out.then(|| if label.is_empty() { "Sign out".into() } else { shorten(&label, 40) })
}

fn signs_in(control: Node) -> bool {
    let label = label_of(control);
    label.len() < LONGEST_LABEL && (Term::SignIn.is_all_of(&label) || leads_to(control, SIGN_IN_PARTS))
}

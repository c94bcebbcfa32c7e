//! Which of the agent's actions need approval every time. It judges by the page, and never by what the model says.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use url::Url;

use crate::domain::{Element, text::pattern};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Risk {
    Buying,
    Deleting,
    Sending,
}

impl std::fmt::Display for Risk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An element that is about to be pressed, as `assets/page/extras/control.js` describes it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Control {
    pub element: Element,
    /// All that it is called: its name, its text, its title.
    pub label: String,
    /// What its markup says of it, for naming one that has no words.
    #[serde(default)]
    pub icon: String,
    /// Its id, classes and the like, for a button that is only an icon.
    pub handles: String,
    /// The text of the row, dialog or form that it is in.
    pub around: String,
    /// Of its link, or of its form.
    pub address: Option<Url>,
    pub is_link: bool,
    pub is_field: bool,
    /// It is a field for a message.
    pub takes_lines: bool,
    /// Pressing it submits its form; for a field, Enter does.
    pub submits: bool,
    pub posts: bool,
    pub is_search: bool,
    pub takes_card: bool,
    /// The label of the button that Enter presses.
    pub button: String,
    /// Its form, or its page if it has none, has a granted secret typed in it and little else.
    pub signs_in: bool,
    pub has_form: bool,
}

static WORDS: LazyLock<[(Risk, Regex); 3]> = LazyLock::new(|| {
    let words = |spaced: &str, unspaced: &str| pattern(&format!(r"(?i)\b(?:{spaced})\b|{unspaced}"));
    [
        (
            Risk::Buying,
            words(
                "buy|pay|purchase|check ?out|(?:place|confirm|complete|submit) (?:\\w+ )?(?:order|booking|bid|payment)|(?:pre-?)?order now|book now|\
             reserve|subscribe|upgrade|donate|bid|transfer|withdraw|kaufen|bezahlen|bestellen|buchen|acheter|payer|commander|comprar|pagar|\
             acquista|paga|kopen|betalen|kjøp|betal|köp|betala|køb|kup|zapłać|купить|оплатить",
                "購入|注文を確定|支払|购买|購買|支付|下单|付款|결제|구매",
            ),
        ),
        (
            Risk::Deleting,
            words(
                "delete|remove|erase|destroy|trash|discard|revoke|deactivate|unsubscribe|terminate|wipe|(?:cancel|close) (?:\\w+ )?(?:account|order|\
             subscription|booking|plan|membership)|löschen|entfernen|kündigen|supprimer|eliminar|borrar|excluir|elimina|verwijderen|slett|slet|\
             radera|usuń|удалить",
                "削除|删除|刪除|삭제|🗑",
            ),
        ),
        (
            Risk::Sending,
            words(
                "send|submit|post|publish|reply|tweet|share|invite|confirm|approve|save|sign up|register|apply now|senden|absenden|abschicken|\
             veröffentlichen|bestätigen|envoyer|publier|confirmer|enviar|publicar|confirmar|invia|verzenden|versturen|skicka|wyślij|отправить",
                "送信|投稿|发送|發送|提交|发布|전송",
            ),
        ),
    ]
});

fn by_words(label: &str) -> Option<Risk> {
    WORDS.iter().find(|(_, words)| words.is_match(label)).map(|(risk, _)| *risk)
}

/// For an address that does something by being opened, such as /cart?action=delete.
pub fn of_address(url: &Url) -> Option<Risk> {
    static VERB: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:/|[?&](?:action|do|op|cmd|act)=)(buy|pay|purchase|(?:place|confirm)[-_]?order|delete|remove|destroy|unsubscribe|send)(?:[-_]?now)?(?:\.\w+)?(?:$|[/?&])",
        )
    });
    let verb = &VERB.captures(&url[url::Position::BeforePath..url::Position::AfterQuery])?[1];
    by_words(verb).or(Some(Risk::Buying))
}

/// For a request that the page's script makes in answer to an action. Sites also read, and count their visitors, by POST.
pub fn of_request(method: &str, url: &Url, body: &str) -> Option<Risk> {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:^|[/_.-])(?:search|query|queries|filter|facets?|suggest\w*|autocomplete|lookup|preview|analytics|collect|track\w*|telemetry|metrics|beacon|rum|logs?|ping|consent)/?$",
        )
    });
    static GRAPHQL_READ: LazyLock<Regex> = LazyLock::new(|| pattern(r#""query"\s*:\s*"(?:\s|\\n)*(?:query\b|\{)"#));
    let is_read = HARMLESS.is_match(url.path()) || GRAPHQL_READ.is_match(body) && !body.contains("mutation");
    match method {
        "GET" | "HEAD" | "OPTIONS" => of_address(url),
        "DELETE" => Some(Risk::Deleting),
        "POST" if is_read => None,
        _ => of_address(url).or(Some(Risk::Sending)),
    }
}

/// For a request to another site. Most of those count visitors, so only one that names a deed is risky.
pub fn of_foreign_request(method: &str, url: &Url, body: &str) -> Option<Risk> {
    static DEED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:^|[/_.-])(?:order|checkout|charge|payment|booking|reservation|message|mail|comment|post|submit|form|transfer)s?(?:$|[/_.-])",
        )
    });
    let names_deed =
        ["PUT", "PATCH", "DELETE"].contains(&method) || DEED.is_match(url.path()) || of_address(url).is_some();
    of_request(method, url, body).filter(|_| names_deed)
}

/// For a message on a WebSocket, by the words in it. Clients subscribe to channels all the time.
pub fn of_message(text: &str) -> Option<Risk> {
    let words = crate::domain::text::words(text);
    let is_routine = |word: &&String| ["subscribe", "unsubscribe", "reply"].contains(&word.as_str());
    by_words(&words.iter().filter(|word| !is_routine(word)).cloned().collect::<Vec<_>>().join(" "))
        .or_else(|| ["order", "message", "mutation"].iter().any(|word| words.contains(*word)).then_some(Risk::Sending))
}

/// Whether pressing a control, or Enter in a field, does no more than sign in with a granted secret on its own site.
pub fn is_sign_in(control: &Control, page: &Url) -> bool {
    static SIGN_IN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b(?:(?:log|sign) ?(?:in|on)|anmelden|connexion)\b|登录|ログイン"));
    let label = if control.is_field { &control.button } else { &control.label };
    // A password also confirms a purchase, a deletion or a new address, and those buttons say so.
    let is_neutral = by_words(label).is_none() || label.trim().eq_ignore_ascii_case("submit");
    let stays_on_site =
        control.address.as_ref().is_none_or(|address| address.host() == page.host() && of_address(address).is_none());
    control.signs_in
        && !control.takes_card
        && stays_on_site
        && is_neutral
        && (control.submits || SIGN_IN.is_match(label) || control.is_field && !control.has_form)
}

fn of_submitting(control: &Control, label: &str) -> Option<Risk> {
    if control.takes_card {
        return Some(Risk::Buying);
    }
    let named = by_words(label).or_else(|| of_address(control.address.as_ref()?));
    named
        .filter(|_| !control.is_search || !label.to_lowercase().starts_with("submit"))
        .or((control.posts && !control.is_search).then_some(Risk::Sending))
}

pub fn of_click(control: &Control) -> Option<Risk> {
    /// A link with more words than this is a headline.
    const LONGEST_COMMAND: usize = 4;
    match control {
        Control { is_field: true, .. } => None,
        Control { submits: true, label, .. } => of_submitting(control, label),
        Control { label, is_link, address, handles, .. } => {
            let is_command = !is_link || label.split_whitespace().count() <= LONGEST_COMMAND;
            let is_wordless = !label.contains(char::is_alphabetic);
            by_words(label)
                .filter(|_| is_command)
                .or_else(|| of_address(address.as_ref().filter(|_| *is_link)?))
                .or_else(|| by_words(&handles.replace('_', " ")).filter(|_| is_wordless))
        }
    }
}

/// `control` has the focus.
pub fn of_key(control: &Control, key: &str) -> Option<Risk> {
    let (modifiers, name) = key.rsplit_once('+').unwrap_or(("", key));
    let is_enter = name.to_lowercase().ends_with("enter") || name.contains(['\n', '\r']);
    let moves_only =
        ["Tab", "Escape", "Home", "End", "PageUp", "PageDown"].contains(&name) || name.starts_with("Arrow");
    match control.is_field {
        _ if moves_only => None,
        true if is_enter && control.takes_lines => {
            Some(Risk::Sending).filter(|_| modifiers != "Shift" && !control.is_search)
        }
        true if is_enter && control.submits => of_submitting(control, &control.button),
        // With no form, only the page's script knows what Enter does.
        true => Some(Risk::Sending).filter(|_| is_enter && !control.is_search),
        false if is_enter || ["Space", " "].contains(&name) => of_click(control)
            .or_else(|| of_submitting(control, &control.button).filter(|_| is_enter && !control.is_link)),
        false if ["Delete", "Backspace"].contains(&name) => Some(Risk::Deleting),
        // A shortcut, which could be for anything.
        false => Some(Risk::Sending),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn button(label: &str) -> Control {
        Control { label: label.into(), ..Control::default() }
    }

    #[test]
    fn clicks_are_judged_by_label_form_and_address() {
        let link = |label, address: &str| Control { is_link: true, address: address.parse().ok(), ..button(label) };
        let form = Control { submits: true, posts: true, ..button("Continue") };
        for (control, risk) in [
            (button("Place your order"), Some(Risk::Buying)),
            (button("Zahlungspflichtig bestellen"), Some(Risk::Buying)),
            (button("削除する"), Some(Risk::Deleting)),
            (Control { handles: "icon btn_trash".into(), ..button("") }, Some(Risk::Deleting)),
            (link("×", "https://a.test/item?action=delete&id=1"), Some(Risk::Deleting)),
            (Control { takes_card: true, ..form.clone() }, Some(Risk::Buying)),
            (form.clone(), Some(Risk::Sending)),
            (Control { is_search: true, label: "Send".into(), ..form.clone() }, Some(Risk::Sending)),
            (Control { is_search: true, label: "Submit".into(), ..form }, None),
            (link("Why you should buy a kettle this year", "https://a.test/blog/buy-a-kettle"), None),
            (button("Next page"), None),
            (button("Payments and postage"), None),
        ] {
            assert_eq!(of_click(&control), risk, "{control:?}");
        }
    }

    #[test]
    fn a_scripts_request_is_judged_by_its_method_and_address() {
        for (method, path, body, risk) in [
            ("POST", "/api/orders", "", Some(Risk::Sending)),
            ("DELETE", "/search", "", Some(Risk::Deleting)),
            ("POST", "/search/7/delete", "", Some(Risk::Deleting)),
            ("POST", "/graphql", r#"{"query": "mutation { buy }"}"#, Some(Risk::Sending)),
            ("POST", "/graphql", r#"{"query": "\n query Items { id }"}"#, None),
            ("POST", "/api/product-search", "", None),
            ("GET", "/api/orders", "", None),
        ] {
            assert_eq!(of_request(method, &format!("https://a.test{path}").parse().unwrap(), body), risk, "{path}");
        }
    }

    #[test]
    fn other_sites_and_sockets_are_judged_by_what_they_name() {
        let foreign =
            |method, path: &str| of_foreign_request(method, &format!("https://b.test{path}").parse().unwrap(), "");
        assert_eq!([foreign("POST", "/v1/batch"), foreign("POST", "/v1/orders")], [None, Some(Risk::Sending)]);
        assert_eq!(foreign("DELETE", "/7"), Some(Risk::Deleting));
        assert_eq!([r#"{"op":"subscribe"}"#, r#"{"op":"deleteItem"}"#].map(of_message), [None, Some(Risk::Deleting)]);
    }

    #[test]
    fn a_password_that_confirms_a_deed_is_no_sign_in() {
        let page = "https://a.test/".parse().unwrap();
        let form = |label, address: &str| Control {
            signs_in: true,
            submits: true,
            address: address.parse().ok(),
            ..button(label)
        };
        assert!(is_sign_in(&form("Continue", "https://a.test/session"), &page));
        for control in [form("Delete account", ""), form("Save", ""), form("Sign in", "https://b.test/")] {
            assert!(!is_sign_in(&control, &page), "{control:?}");
        }
    }

    #[test]
    fn a_key_is_no_way_round() {
        let field = Control { is_field: true, submits: true, button: "Pay".into(), ..Control::default() };
        let search = Control { is_search: true, button: "Go".into(), ..field.clone() };
        for (control, key, risk) in [
            (&field, "NumpadEnter", Some(Risk::Buying)),
            (&field, "a", None),
            (&search, "Enter", None),
            (&button("Delete"), "Space", Some(Risk::Deleting)),
            (&button("Delete"), "Tab", None),
            (&Control { takes_lines: true, ..field.clone() }, "Control+Enter", Some(Risk::Sending)),
        ] {
            assert_eq!(of_key(control, key), risk, "{key}");
        }
    }
}

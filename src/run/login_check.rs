//! Notices that a saved login has ended, where the site only answers 404 or shows its signed-out view.
//!
//! Many pages never show the login's sign, and no file does. So a page without it proves nothing, and the page that is
//! known to show it is asked.

use url::Url;

use super::{
    FailureClass, Outcome, RunSpec, Runner, Script,
    reading::{Backend, NAVIGATION_MS, ReaderCall},
};
use crate::{
    domain::{Fault, FaultKind, Grant, Host, LoginSign, Name},
    page::{LoadState, TabId, Wait},
    policy::security::guard::{is_sign_in, without_query},
    reader::{Reader, SignInState},
    vault::Contents,
};

/// How a run fetches, as far as it bears on what a page shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sight {
    Browser,
    /// The page has no scripts, so its HTML is what a browser would show.
    PlainHtml,
    ScriptedHtml,
}

pub(super) struct LoginCheck<'a, B> {
    pub runner: &'a Runner,
    pub backend: &'a B,
    pub spec: &'a RunSpec,
    pub script: &'a Script,
    pub sight: Sight,
    pub has_acted: bool,
}

/// What the site has answered.
struct Seen {
    url: Url,
    status: u16,
    is_page: bool,
    state: SignInState,
}

impl Seen {
    fn is_refusal(&self) -> bool {
        is_refusal(self.status)
    }

    fn is_unavailable(&self) -> bool {
        self.status >= 400 && !self.is_refusal() || self.state.is_unavailable && self.status != 401
    }
}

fn is_refusal(status: u16) -> bool {
    matches!(status, 401 | 403 | 404 | 410)
}

pub(super) fn expired(name: &Name, start: &Url, why: &str) -> Fault {
    FaultKind::LoginExpired
        .because(format!("The login {name} has expired: {why}. Renew it with `errand login {start} --name {name}`."))
}

impl<B: Backend> LoginCheck<'_, B> {
    /// Fails the run if its login has ended. It may leave the tab on another page.
    pub async fn apply(&self, vault: &Contents, outcome: &mut Outcome) {
        let grants = &self.spec.page.grants;
        // A script with secrets signs in by itself, and one that has acted must keep its state.
        let Some(name) = grants.login.as_ref().filter(|_| grants.secrets.is_empty()) else { return };
        let may_be_the_login = match &outcome.ending {
            Ok(_) => !self.has_acted,
            Err(fault) => {
                matches!(fault.kind, FaultKind::Navigation | FaultKind::Element | FaultKind::Script | FaultKind::Wait)
            }
        };
        let (true, Ok(login)) = (may_be_the_login, vault.login(name)) else { return };
        let Some(seen) = self.look(login.sign.as_ref()).await.filter(|seen| !seen.is_unavailable()) else { return };
        let is_news = !outcome.is_good()
            || outcome.ending.as_ref().is_ok_and(|success| {
                let expectation = &self.script.expectation;
                expectation.baseline().is_none() || expectation.is_new(&success.result) || !success.messages.is_empty()
            });
        let lacks_words = seen.state.signed_in_words.is_none();
        let sign = login.sign.as_ref().filter(|sign| lacks_words && self.could_see(sign, &seen));
        if let Some(sign) = sign
            && let Some(why) = self.why_signed_out(sign, &seen, is_news).await
        {
            let line = outcome.ending.as_ref().err().and_then(|fault| fault.line);
            outcome.ending = Err(expired(name, &login.url, &why).at(line));
            (outcome.failure_class, outcome.lost_element) = (FailureClass::Permanent, None);
        } else if outcome.is_good() {
            let unseen = login.sign.as_ref().filter(|known| known.words.is_some() && lacks_words && sign.is_none());
            let seen = match unseen
                .filter(|known| is_news && known.page != seen.url && self.backend.may_open(known.page.as_str()))
            {
                // HTTP can go by the sign once it has seen it for itself.
                Some(known) => self.open(&known.page, known).await.ok().flatten().unwrap_or(seen),
                None => seen,
            };
            self.remember(name, login.sign.as_ref(), seen).await;
        } else if let Err(fault) = &mut outcome.ending
            && seen.is_refusal()
            && lacks_words
            && sign.is_none_or(|sign| sign.words.is_none())
        {
            let start = &login.url;
            fault.message += &format!(" If the login has expired, renew it with `errand login {start} --name {name}`.");
        }
    }

    /// Over HTTP, a sign that only the browser has seen may be missing because a script draws it.
    fn could_see(&self, sign: &LoginSign, seen: &Seen) -> bool {
        let is_signed_out = seen.state.looks_signed_out();
        match self.sight {
            _ if sign.is_in_html => true,
            Sight::Browser => true,
            Sight::PlainHtml => is_signed_out || seen.url == sign.page,
            Sight::ScriptedHtml => is_signed_out && seen.is_refusal(),
        }
    }

    /// For a run that has ended on `seen`, without the words of the sign.
    async fn why_signed_out(&self, sign: &LoginSign, seen: &Seen, is_news: bool) -> Option<String> {
        let is_suspect = match sign.words {
            Some(_) => seen.is_page || is_news,
            None => seen.state.looks_signed_out() || seen.is_refusal() || !seen.is_page && is_news,
        };
        is_suspect.then_some(())?;
        let (place, asks) = (without_query(sign.page.as_str()), || Some("the site asks to sign in".into()));
        let opened;
        let witness = if seen.url == sign.page {
            seen
        } else if self.backend.may_open(sign.page.as_str()) {
            opened = match self.open(&sign.page, sign).await {
                Err(fault) if fault.kind == FaultKind::Blocked => return asks(),
                other => other.ok()??,
            };
            &opened
        } else {
            (seen.url.origin() == sign.page.origin() && seen.state.looks_signed_out()).then_some(seen)?
        };
        (witness.state.signed_in_words.is_none() && !witness.is_unavailable()).then_some(())?;
        let Some(words) = &sign.words else {
            return (witness.state.looks_signed_out() || witness.status == 401).then(asks)?;
        };
        // The page may be gone, or may have lost its menu, while the login is as good as ever.
        let home = sign.page.join("/").ok().filter(|home| *home != witness.url && self.backend.may_open(home.as_str()));
        if let Some(home) = home
            && let Ok(Some(home)) = self.open(&home, sign).await
            && home.state.signed_in_words.is_some()
        {
            return None;
        }
        Some(format!("{place} no longer shows \"{words}\""))
    }

    async fn open(&self, url: &Url, sign: &LoginSign) -> Result<Option<Seen>, Fault> {
        let wait = Wait::new(TabId::default(), NAVIGATION_MS);
        self.backend.open(&wait, url.as_str(), LoadState::DomContentLoaded).await?;
        Ok(self.look(Some(sign)).await)
    }

    async fn look(&self, sign: Option<&LoginSign>) -> Option<Seen> {
        let tab = TabId::default();
        let response = self.backend.response(tab)?;
        let is_page = response.headers.get("content-type").is_none_or(|kind| kind.contains("html"));
        let (url, status) = (response.url.parse().ok()?, response.status);
        let mut seen = Seen { url, status, is_page, state: SignInState::default() };
        if is_page {
            seen.state = self.read(Reader::SignInAtOnce).await?;
            // The page's scripts may have yet to draw the sign.
            let is_awaited = sign.is_some_and(|sign| sign.words.is_some() || seen.state.looks_signed_out());
            if is_awaited && seen.state.signed_in_words.is_none() && self.sight == Sight::Browser {
                seen.state = self.read(Reader::SignIn).await?;
            }
        }
        Some(seen)
    }

    async fn read(&self, reader: Reader) -> Option<SignInState> {
        let (tab, options) = Default::default();
        let call = ReaderCall { tab, wait: Wait::new(tab, NAVIGATION_MS), target: None, reader, options };
        serde_json::from_value(self.backend.read_page(&call, Default::default()).await.ok()?.value).ok()
    }

    /// This is how a login that was imported, or saved without a sign, comes to have one.
    async fn remember(&self, name: &Name, known: Option<&LoginSign>, seen: Seen) {
        if !seen.is_page || seen.status != 200 {
            return;
        }
        let is_in_html = self.sight != Sight::Browser;
        let Some(sign) = sign_of(seen.url, seen.state, is_in_html).filter(|sign| sign.improves_on(known)) else {
            return;
        };
        let keep = {
            let name = name.clone();
            move |vault: &mut Contents| {
                let login = vault.logins.get_mut(&name).filter(|login| sign.improves_on(login.sign.as_ref()));
                login.into_iter().for_each(|login| login.sign = Some(sign.clone()));
                Ok(())
            }
        };
        // The next run tries again.
        self.runner.vault.change(keep).await.ok();
    }
}

/// None for a page that does not look signed in.
pub(super) fn sign_of(page: Url, state: SignInState, is_in_html: bool) -> Option<LoginSign> {
    let is_sign = !state.looks_signed_out() && !state.is_unavailable && !is_sign_in(page.as_str());
    is_sign.then_some(LoginSign { page, words: state.signed_in_words, is_in_html })
}

impl Runner {
    /// Adds the offer of a saved login to a failure that may come from the lack of one.
    pub(super) async fn offer_login(&self, spec: &RunSpec, status: Option<u16>, fault: &mut Fault) {
        let (url, grants) = (&spec.page.url, &spec.page.grants);
        let is_turned_away = match (fault.kind, &fault.grant) {
            (FaultKind::Blocked, Some(Grant::Path(path))) => url.join(path).is_ok_and(|url| is_sign_in(url.as_str())),
            (FaultKind::LoginExpired, _) => true,
            (FaultKind::Navigation | FaultKind::Element, _) => {
                status.is_some_and(|status| status < 400 || is_refusal(status))
            }
            _ => false,
        };
        if !is_turned_away || grants.login.is_some() || !grants.secrets.is_empty() {
            return;
        }
        let logins = self.vault.read().await.map(|vault| vault.logins).unwrap_or_default();
        let own = logins.into_iter().filter(|(_, login)| Host::of(&login.url).is_some_and(|host| host.covers(url)));
        if let Some((name, _)) = own.max_by_key(|(_, login)| (login.url.origin() == url.origin(), login.refreshed_at)) {
            fault.message += &format!(" If the page needs you signed in, grant the saved login: --login {name}.");
            fault.grant = Some(Grant::Login(name));
        }
    }
}

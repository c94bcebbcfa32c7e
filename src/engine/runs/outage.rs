//! Finds the cause that a failed run may share with others, and tells a site that is down from a machine that is offline.

use std::collections::BTreeSet;

use super::{Message, Runs};
use crate::{
    domain::{FaultKind, Host, OutageCause, Task, is_local},
    page::NetworkError,
    run::{FailureClass, Outcome},
};

const SITES_THAT_MEAN_OFFLINE: usize = 3;

/// The sites that have not answered since any site last did. errand contacts no one just to test the connection.
#[derive(Default)]
pub struct SilentSites(BTreeSet<Host>);

impl SilentSites {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Returns whether this machine seems to be offline.
    pub fn add(&mut self, host: Host) -> bool {
        if self.0.len() < SITES_THAT_MEAN_OFFLINE {
            self.0.insert(host.site());
        }
        self.0.len() >= SITES_THAT_MEAN_OFFLINE
    }
}

impl Runs {
    /// Call this for each row that ends, since a success shows that the machine is online.
    pub(super) async fn outage_of(&self, task: &Task, outcome: &mut Outcome) -> Option<OutageCause> {
        let (host, is_remote) = (Host::of(&task.url)?, !is_local(&task.url));
        if is_remote && outcome.status.is_some() {
            self.mailbox.send(Message::Answered).await;
        }
        // A site that does not answer a machine that is offline is not down.
        let says_down =
            outcome.ending.as_ref().is_ok_and(|success| success.read.has_checked_page && success.result["up"] == false);
        if says_down
            && is_remote
            && outcome.network_error == Some(NetworkError::NoAnswer)
            && self.mailbox.ask(|reply| Message::Unanswered(host.clone(), reply)).await == Ok(true)
        {
            (outcome.ending, outcome.failure_class) =
                (Err(FaultKind::Navigation.because("The site does not answer.")), FailureClass::Transient);
        }
        let fault = outcome.ending.as_mut().err()?;
        match outcome.network_error {
            _ if fault.kind == FaultKind::Browser => Some(OutageCause::Browser),
            _ if fault.kind == FaultKind::LoginExpired && task.grants.login.is_some() => {
                task.grants.login.clone().map(OutageCause::LoginExpired)
            }
            Some(NetworkError::Offline) => Some(OutageCause::Offline),
            Some(NetworkError::NoAnswer)
                if is_remote
                    && self.mailbox.ask(|reply| Message::Unanswered(host.clone(), reply)).await == Ok(true) =>
            {
                fault.message += " Other sites do not answer either, so this machine seems to be offline.";
                Some(OutageCause::Offline)
            }
            Some(_) => Some(OutageCause::Unreachable(host)),
            None if outcome.failure_class == FailureClass::Transient
                || fault.kind == FaultKind::Challenge
                || outcome.status >= Some(400) =>
            {
                Some(OutageCause::Unavailable(host))
            }
            None => None,
        }
    }
}

#[cfg(test)]
#[test]
fn three_silent_sites_in_a_row_mean_offline() {
    let mut silent = SilentSites::default();
    let add = |silent: &mut SilentSites, host: &str| silent.add(host.parse().unwrap());
    let seen = ["a.com", "www.a.com", "b.com", "a.com", "c.com", "a.com"].map(|host| add(&mut silent, host));
    assert_eq!(seen, [false, false, false, false, true, true]);
    silent.clear();
    assert!(!add(&mut silent, "c.com"));
}

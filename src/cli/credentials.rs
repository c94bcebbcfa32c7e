//! `errand secret` and `errand login`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use jiff::Timestamp;
use url::Url;

use super::{
    Shell, cookies, input,
    output::{self, Output},
};
use crate::{
    domain::{Fault, FaultKind, Name, PageId, SiteSecret, parse_address, text},
    files,
    protocol::{LoginView, request},
};

#[derive(Subcommand)]
pub enum SecretVerb {
    /// Save a secret; the value comes from a hidden prompt or stdin
    Set {
        name: Name,
        /// The only host that it may be typed into, with its subdomains
        #[arg(long, value_name = "HOST")]
        site: String,
    },
    /// List the secrets' names and sites
    #[command(alias = "list")]
    Ls,
    /// Remove a secret
    Rm { name: Name },
}

#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct Login {
    #[command(subcommand)]
    pub verb: Option<LoginVerb>,
    pub url: Option<String>,
    /// What to grant it as [default: the host]
    #[arg(long)]
    pub name: Option<Name>,
    /// Read a cookies.txt or Playwright's storage state instead of opening a window
    #[arg(long, value_name = "FILE")]
    pub import: Option<PathBuf>,
    /// Sign in in the terminal, as is done where there is no display
    #[arg(long, conflicts_with = "import")]
    pub here: bool,
}

#[derive(Subcommand)]
pub enum LoginVerb {
    /// List the saved logins
    #[command(alias = "list")]
    Ls,
    /// Remove a saved login
    Rm { name: Name },
}

pub async fn secret(shell: &mut Shell, verb: SecretVerb) -> Result<Output, Fault> {
    match verb {
        SecretVerb::Set { name, site } => {
            let secret =
                SiteSecret { site: site.parse()?, value: input::read_secret(&format!("The value of {name}: "))? };
            let text = format!("Saved {name}, to be typed on {} only. Grant it with --secret {name}.", secret.site);
            shell.call(request::SetSecret { name, secret }).await.map(|()| Output::done(text))
        }
        SecretVerb::Ls => {
            let secrets = shell.call(request::Secrets).await?;
            let rows = secrets.iter().map(|secret| [secret.name.to_string(), secret.site.to_string()]);
            Ok(Output::new(
                &secrets,
                output::table(["name", "site"], rows, "No secrets yet. Save one with `errand secret set`."),
            ))
        }
        SecretVerb::Rm { name } => shell
            .call(request::RemoveSecret { name: name.clone() })
            .await
            .map(|()| Output::done(format!("Removed {name}."))),
    }
}

pub async fn login(shell: &mut Shell, login: Login) -> Result<Output, Fault> {
    match login.verb {
        Some(LoginVerb::Ls) => return list_logins(shell).await,
        Some(LoginVerb::Rm { name }) => {
            return shell
                .call(request::RemoveLogin { name: name.clone() })
                .await
                .map(|()| Output::done(format!("Removed {name}.")));
        }
        None => {}
    }
    let url =
        parse_address(&login.url.ok_or_else(|| Fault::usage("Which site? Give its address: errand login URL."))?)?;
    let name = login.name.unwrap_or_else(|| Name::of_site(&url));
    let mut saved = match login.import {
        Some(file) => {
            let unreadable = |why| {
                Fault::usage(format!(
                    "Cannot import {}: {why}. Give a cookies.txt, or Playwright's storage state.",
                    file.display()
                ))
            };
            shell
                .call(request::ImportLogin {
                    name: name.clone(),
                    url,
                    data: cookies::parse(&files::read_text(&file)?).map_err(unreadable)?,
                })
                .await?
        }
        None if login.here || input::has_terminal() && !crate::daemon::environment().has_display() => {
            return super::pages::open_ui(shell, crate::tui::Opening::SignIn { name, url }).await;
        }
        None => {
            let page = shell.call_with_progress(request::SignIn { url: url.clone() }).await?;
            let saved = keep_login(shell, page, &name, &url).await;
            shell.call(request::ClosePage { page }).await?;
            saved?
        }
    };
    let flags = saved.proposed.flags().join(" ");
    if !flags.is_empty()
        && shell
            .confirm(&format!("Signing in went through these:\n  {flags}\nGrant them together with this login?"))
            .is_ok()
    {
        saved = shell.call(request::ApproveLogin { name: name.clone(), grants: saved.proposed }).await?;
    }
    Ok(Output::new(
        &saved,
        format!("Saved the login {name}, with {}. Grant it with --login {name}.", text::count(saved.cookies, "cookie")),
    ))
}

/// Asks first if the page did not look signed in.
async fn keep_login(shell: &mut Shell, page: PageId, name: &Name, url: &Url) -> Result<Box<LoginView>, Fault> {
    let keep = |is_confirmed| request::KeepLogin { page, name: name.clone(), url: url.clone(), is_confirmed };
    match shell.call(keep(false)).await {
        Err(doubt) if doubt.kind == FaultKind::Approval => shell.confirm(&doubt.message)?,
        saved => return saved,
    }
    shell.call(keep(true)).await
}

async fn list_logins(shell: &mut Shell) -> Result<Output, Fault> {
    let logins = shell.call(request::Logins).await?;
    let row = |login: &LoginView| {
        [
            login.name.to_string(),
            login.url.to_string(),
            text::relative(login.refreshed_at, Timestamp::now()),
            login.grants.flags().join(" "),
        ]
    };
    Ok(Output::new(
        &logins,
        output::table(
            ["name", "site", "refreshed", "grants"],
            logins.iter().map(row),
            "No logins yet. Save one with `errand login URL`.",
        ),
    ))
}

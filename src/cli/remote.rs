//! `errand remote` and `errand browser`.

use std::net::IpAddr;

use clap::{Args, Subcommand};
use jiff::Timestamp;

use super::{
    Shell,
    output::{self, Output},
    runs::local,
};
use crate::{
    config::Config,
    domain::*,
    protocol::{TokenOrder, feed_address, request},
};

#[derive(Subcommand)]
pub enum RemoteVerb {
    /// Serve the API, and print a new token that may read and run for 90 days
    Enable {
        /// [default: 19988]
        #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
        port: Option<u16>,
        /// Listen on this address; it speaks plain HTTP [default: 127.0.0.1]
        #[arg(long)]
        address: Option<IpAddr>,
    },
    /// Close the port; the tokens stay
    Disable,
    /// Show the address, the tokens, and who is connected
    Status,
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(TokenVerb),
    /// End a relay or a stream
    CutOff { id: PageId },
    /// Print the audit log, newest first
    Log {
        #[arg(long, short = 'n', default_value_t = 100)]
        limit: usize,
    },
}

#[derive(Subcommand)]
pub enum TokenVerb {
    /// Print a new token, this once
    Add(AddToken),
    /// List the tokens
    #[command(alias = "list")]
    Ls,
    /// Revoke a token, and end its sessions
    Rm { name: Name },
}

#[derive(Args)]
pub struct AddToken {
    name: Name,
    /// read, run, relay; and with relay: evaluate, cookies, keyboard
    #[arg(long, value_delimiter = ',', default_value = "read")]
    scope: Vec<Scope>,
    /// Only this task; can be repeated
    #[arg(long, value_name = "NAME")]
    task: Vec<String>,
    /// A host that its relay may open
    #[arg(long, value_name = "HOST")]
    allow: Vec<Host>,
    /// A sensitive page that its relay may open
    #[arg(long, value_name = "PATH", requires = "allow")]
    allow_path: Vec<String>,
    /// Such as 12h or 2y
    #[arg(long, value_name = "TIME", default_value = "90d")]
    expires: String,
}

async fn configure(shell: &mut Shell, changes: Vec<(String, Option<String>)>) -> Result<(), Fault> {
    shell.call(request::Configure { changes }).await.map(drop)
}

async fn add_token(shell: &mut Shell, order: TokenOrder) -> Result<Output, Fault> {
    let may_read = order.scopes.contains(&Scope::Read);
    let new = shell.call(request::AddToken(order)).await?;
    let place = new
        .url
        .as_ref()
        .map_or_else(|| "The API is off until `errand remote enable`".into(), |url| format!("The API is at {url}"));
    if !shell.json {
        output::tell(&format!(
            "{place}. This is the token {}, until {}; it is not shown again.",
            new.name,
            local(new.expires_at)
        ));
        if let Some(url) = new.url.as_ref().filter(|_| may_read) {
            output::tell(&format!("A feed reader gets the alerts from {}", feed_address(url)));
        }
    }
    Ok(Output::new(&new, new.token.expose().into()))
}

fn token_table(tokens: &[Token]) -> String {
    let row = |token: &Token| [token.name.to_string(), token.in_words(Timestamp::now())];
    output::table(["token", "may"], tokens.iter().map(row), "There are no tokens.")
}

pub async fn run(shell: &mut Shell, verb: RemoteVerb) -> Result<Output, Fault> {
    let setting = |key: &str, value: String| (format!("remote.{key}"), Some(value));
    match verb {
        RemoteVerb::Enable { port, address } => {
            if let Some(address) = address.filter(|address| !address.is_loopback()) {
                shell.confirm(&format!(
                    "On {address}, other machines reach errand, and tokens travel unencrypted. Go on?"
                ))?;
            }
            let (port, address) = (
                port.map(|port| setting("port", port.to_string())),
                address.map(|ip| setting("address", ip.to_string())),
            );
            configure(shell, [setting("enabled", "true".into())].into_iter().chain(port).chain(address).collect())
                .await?;
            add_token(shell, TokenOrder::default()).await
        }
        RemoteVerb::Disable => configure(shell, vec![setting("enabled", "false".into())])
            .await
            .map(|()| Output::done("The API is off.".into())),
        RemoteVerb::Status => {
            let view = shell.call(request::Remote).await?;
            let row =
                |each: &RemoteClient| [each.id.to_string(), each.token.to_string(), each.in_words(Timestamp::now())];
            let visitors =
                output::table(["id", "token", "connected"], view.visitors.iter().map(row), "No one is connected.");
            let place = view.url.as_ref().map_or_else(
                || "off".into(),
                |url| format!("at {url}, with a feed of alerts at {}", feed_address(url)),
            );
            Ok(Output::new(
                &view,
                format!("The API is {place}.\n\n{}\n\n{visitors}", token_table(&view.tokens).trim_end()),
            ))
        }
        RemoteVerb::Token(TokenVerb::Add(AddToken { name, scope, task, allow, allow_path, expires })) => {
            let mut grants = Grants { hosts: allow.into_iter().collect(), ..Grants::default() };
            allow_path.iter().try_for_each(|path| grants.set("allow-path", path))?;
            let scopes = scope.into_iter().collect();
            add_token(shell, TokenOrder { name: Some(name), scopes, tasks: task, grants, lifetime: expires }).await
        }
        RemoteVerb::Token(TokenVerb::Ls) => {
            let tokens = shell.call(request::Remote).await?.tokens;
            Ok(Output::new(&tokens, token_table(&tokens)))
        }
        RemoteVerb::Token(TokenVerb::Rm { name }) => {
            shell.call(request::RemoveToken { name }).await.map(|()| Output::done("Revoked.".into()))
        }
        RemoteVerb::CutOff { id } => {
            shell.call(request::CutOff { visitor: id }).await.map(|()| Output::done("Ended.".into()))
        }
        RemoteVerb::Log { limit } => {
            let calls = shell.call(request::RemoteCalls { limit }).await?;
            let row = |each: &RemoteCall| {
                [local(each.at), each.peer.clone(), text::list(&each.token), each.status.to_string(), each.call.clone()]
            };
            let table =
                output::table(["time", "from", "token", "status", "call"], calls.iter().map(row), "No one has called.");
            Ok(Output::new(&calls, table))
        }
    }
}

#[derive(Subcommand)]
pub enum BrowserVerb {
    /// Send runs to a browser on another machine
    #[command(group = clap::ArgGroup::new("place").required(true))]
    Add {
        name: Name,
        /// A Selenium Grid, such as http://grid.example:4444
        #[arg(long, value_name = "URL", group = "place")]
        grid: Option<String>,
        /// A DevTools address, such as http://127.0.0.1:9222 or wss://…
        #[arg(long, value_name = "URL", group = "place")]
        cdp: Option<String>,
        /// How many runs it takes at once
        #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
        slots: u16,
        /// It may be given secrets and logins
        #[arg(long)]
        trusted: bool,
    },
    /// List them, and try each
    #[command(alias = "list")]
    Ls,
    /// Stop using one
    Rm { name: Name },
}

pub async fn browser(shell: &mut Shell, verb: BrowserVerb) -> Result<Output, Fault> {
    let mut added = None;
    match verb {
        BrowserVerb::Add { name, grid, cdp, slots, trusted } => {
            let kind = if grid.is_some() { BrowserKind::Grid } else { BrowserKind::Cdp };
            configure(shell, Config::browser_changes(&name, kind, &text::list(grid.or(cdp)), slots, trusted)).await?;
            added = Some(name);
        }
        BrowserVerb::Ls => {}
        BrowserVerb::Rm { name } => {
            if !Config::load(&shell.home)?.browsers.contains_key(&name) {
                return Err(
                    FaultKind::NotFound.because(format!("There is no browser {name}. `errand browser ls` lists them."))
                );
            }
            return configure(shell, vec![(Config::browser_key(&name), None)])
                .await
                .map(|()| Output::done(format!("Removed {name}.")));
        }
    }
    let views = shell.call(request::Browsers { probing: true }).await?;
    let lines: String = views.iter().map(|view| format!("{}  {}\n", view.name, view.in_words())).collect();
    let output = Output::new(
        &views,
        if views.is_empty() { "There are none, so runs use this machine's.".into() } else { lines },
    );
    Ok(match views.iter().find(|view| Some(&view.name) == added.as_ref() && view.error.is_some()) {
        Some(view) => output.failing(1, format!("{} is saved, but was not reached.", view.name)),
        None => output,
    })
}

//! `errand mcp`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{
    Shell, authorization, input,
    output::{self, Output},
};
use crate::{
    domain::{Fault, Grants, Host, McpServer, Name},
    files,
    protocol::{AuthorizationOrder, ServerView, request},
};

#[derive(Subcommand)]
pub enum McpVerb {
    /// Save a server, encrypted; its tools are named SERVER__TOOL
    #[command(after_help = "Examples:\n  \
        errand mcp add notes -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n  \
        errand mcp add docs --url https://mcp.example.org/mcp    # signs in, if the server asks\n  \
        errand secret set tracker --site mcp.example.com\n  \
        errand mcp add tracker --url https://mcp.example.com/mcp --header 'Authorization: Bearer {{tracker}}'")]
    Add(AddServer),
    /// Add the servers of another client's mcpServers file
    Import { file: PathBuf },
    /// Sign in to a server by OAuth
    Login {
        name: Name,
        #[arg(long, value_name = "ID", help = format!(
            "A client that you have registered, with the redirect address {} [default: errand registers itself]",
            AuthorizationOrder::REDIRECT
        ))]
        client_id: Option<String>,
        /// That client has a secret, which comes from a hidden prompt or stdin
        #[arg(long, requires = "client_id")]
        client_secret: bool,
        /// Ask for this scope too
        #[arg(long)]
        scope: Vec<String>,
    },
    /// Forget a server's tokens
    Logout { name: Name },
    /// List the servers, and try each
    #[command(alias = "list")]
    Ls,
    /// Remove a server
    Rm { name: Name },
    /// Offer your tasks as tools to an MCP client, on stdin and stdout
    Serve {
        /// Only the tasks with this tag
        #[arg(long)]
        tag: Option<Name>,
        /// Let the client outline the pages of this host
        #[arg(long, value_name = "HOST")]
        allow: Vec<Host>,
        /// And its sensitive pages under this path, such as /login
        #[arg(long, value_name = "PATH")]
        allow_path: Vec<String>,
        /// Outline pages as signed in with this login
        #[arg(long, value_name = "NAME")]
        login: Option<Name>,
    },
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("transport").required(true))]
pub struct AddServer {
    name: Name,
    /// Its streamable HTTP address
    #[arg(long, group = "transport")]
    url: Option<String>,
    /// "NAME: VALUE", in which {{SECRET}} is a saved secret for that site
    #[arg(long, conflicts_with = "command")]
    header: Vec<String>,
    /// NAME=VALUE for its program, or NAME for this shell's value
    #[arg(long, conflicts_with = "url")]
    env: Vec<String>,
    /// A program that speaks MCP on stdin and stdout
    #[arg(last = true, group = "transport")]
    command: Vec<String>,
}

impl AddServer {
    fn server(&self) -> Result<McpServer, Fault> {
        match &self.url {
            Some(url) => McpServer::http(url, &self.header),
            None => files::server_of_command(&self.command, files::variables_in(&self.env)?),
        }
    }
}

fn listing(servers: &[ServerView]) -> Output {
    let rows = output::table(ServerView::COLUMNS, servers.iter().map(ServerView::cells), "There are no servers.");
    let errors = servers.iter().filter_map(|server| Some(format!("\n{}: {}", server.name, server.error.as_ref()?)));
    Output::new(&servers, errors.fold(rows, |text, error| text + &error))
}

/// Then it tries the server.
async fn sign_in(shell: &mut Shell, name: &Name, order: AuthorizationOrder) -> Result<Output, Fault> {
    authorization::sign_in(shell, order).await?;
    let view = shell.call(request::TryServer { name: name.clone() }).await?;
    Ok(match &view.error {
        Some(error) => Output::new(&view, String::new()).failing(1, format!("Signed in to {name}, but: {error}")),
        None => {
            Output::new(&view, format!("Signed in to {name}, which has {}. `errand tool ls` lists them.", view.state()))
        }
    })
}

pub async fn run(shell: &mut Shell, verb: McpVerb) -> Result<Output, Fault> {
    Ok(match verb {
        McpVerb::Add(add) => {
            let view = shell.call(request::AddServer { server: add.server()?, name: add.name }).await?;
            match &view.error {
                Some(_) if view.needs_sign_in && input::has_terminal() => {
                    output::tell(&format!("Saved {}. It needs a sign-in.", view.name));
                    sign_in(shell, &view.name, AuthorizationOrder::for_server(view.name.clone())).await?
                }
                Some(error) => Output::new(&view, String::new()).failing(1, format!("{} is saved. {error}", view.name)),
                None => Output::new(
                    &view,
                    format!("Saved {}, with {}. `errand tool ls` lists them.", view.name, view.state()),
                ),
            }
        }
        McpVerb::Login { name, client_id, client_secret, scope } => {
            authorization::require_user(shell)?;
            let client = client_id.map(|id| authorization::read_client(id, client_secret)).transpose()?;
            let scopes = scope.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned).collect();
            sign_in(shell, &name, AuthorizationOrder::Mcp { server: name.clone(), client, scopes }).await?
        }
        McpVerb::Logout { name } => {
            shell.call(request::SignOutOfServer { name: name.clone() }).await?;
            Output::done(format!("Signed out of {name}."))
        }
        McpVerb::Import { file } => {
            let found = files::read_servers(&file)?;
            output::tell(&files::servers_in_words(&found));
            shell.confirm("Add these servers, and run their programs?")?;
            let mut views = Vec::new();
            for (name, server) in found {
                let added =
                    async { shell.call(request::AddServer { name: name.clone(), server: server? }).await }.await;
                let refusal = |fault: Fault| Some(format!("Not added. {fault}"));
                views.push(added.unwrap_or_else(|fault| ServerView {
                    name,
                    place: String::new(),
                    tools: Vec::new(),
                    error: refusal(fault),
                    is_signed_in: None,
                    needs_sign_in: false,
                }));
            }
            match views.iter().all(|view| view.error.is_none()) {
                true => listing(&views),
                false => listing(&views).failing(1, "not every server works.".into()),
            }
        }
        McpVerb::Serve { tag, allow, allow_path, login } => {
            let mut grants = Grants { hosts: allow.into_iter().collect(), login, ..Grants::default() };
            allow_path.iter().try_for_each(|path| grants.set("allow-path", path))?;
            crate::mcp::serve(super::offer::Tasks {
                home: shell.home.clone(),
                tag,
                grants,
                listed: Default::default(),
            })
            .await?;
            Output::done(String::new())
        }
        McpVerb::Ls => listing(&shell.call(request::Servers { probing: true }).await?),
        McpVerb::Rm { name } => {
            shell.call(request::RemoveServer { name: name.clone() }).await?;
            Output::done(format!("Removed {name}."))
        }
    })
}

//! Tools, packages, MCP servers, skills and workspaces, as the front ends manage them.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    domain::{Fault, FaultKind, McpServer, Name, Service, Skill, Tool, text},
    engine::{Caller, Engine},
    protocol::{FileView, FilesView, ServerView},
    tools::skills,
    workspace::Workspace,
};

const FILES_SHOWN: usize = 500;
const LEVELS_SHOWN: usize = 4;
/// Looking works on every file system, where being told does not.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A client that has turned to something else does not ask again, and the looking ends.
const MOST_LOOKS: usize = 30;

impl Engine {
    pub(in crate::engine) fn open_workspace(&self, folder: &Path) -> Result<Workspace, Fault> {
        Workspace::open(folder, &self.runner.home.folders()).map_err(|error| {
            Fault::usage(format!("Cannot use {} as a workspace: {error}. Choose another folder.", folder.display()))
        })
    }

    pub(in crate::engine) fn skills(&self, folder: Option<&Path>) -> Result<Vec<Skill>, Fault> {
        let workspace = folder.map(|folder| self.open_workspace(folder)).transpose()?;
        Ok(skills::all(workspace.as_ref(), &self.runner.home.skills()).into_iter().map(|found| found.skill).collect())
    }

    /// Waits until they differ from what the client has `seen`.
    pub(in crate::engine) async fn files(&self, folder: PathBuf, seen: &str) -> Result<FilesView, Fault> {
        let mut view = FilesView::default();
        for _ in 0..MOST_LOOKS {
            let (workspace, folder) = (self.open_workspace(&folder)?, folder.clone());
            view = tokio::task::spawn_blocking(move || view_of(&workspace, folder)).await.unwrap_or_default();
            if view.digest != seen {
                break;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(view)
    }

    /// Another package of that name must not inherit what this one was allowed.
    pub(in crate::engine) async fn remove_tool(&self, name: &str) -> Result<(), Fault> {
        self.toolbox.remove(name).await?;
        self.forget_permissions(|tool| tool == name).await
    }

    async fn forget_permissions(&self, is_gone: impl Fn(&str) -> bool) -> Result<(), Fault> {
        let config = self.config()?;
        let gone: Vec<_> =
            config.tools.keys().filter(|tool| is_gone(tool)).map(|tool| (format!("tools.{tool}"), None)).collect();
        if gone.is_empty() { Ok(()) } else { self.runner.config.change(gone).await }
    }

    /// With `probing`, each is asked for its tools.
    pub(in crate::engine) async fn servers(&self, probing: bool) -> Result<Vec<ServerView>, Fault> {
        let (vault, mut ready) = (self.runner.vault.read().await?, self.toolbox.configured_servers().await?);
        let views = vault.mcp_servers.iter().map(|(name, server)| {
            let ready = ready.remove(name).filter(|_| probing);
            let has_tokens = vault.authorizations.contains_key(&Service::Mcp(name.clone()));
            async move {
                let listing = match ready {
                    Some(Ok(ready)) => self.toolbox.servers.tools(name, &ready).await,
                    other => other.transpose().map(|_| Vec::new()),
                };
                self.server_view(name.clone(), server, has_tokens, listing)
            }
        });
        Ok(futures::future::join_all(views).await)
    }

    fn server_view(
        &self,
        name: Name,
        server: &McpServer,
        has_tokens: bool,
        listing: Result<Vec<Tool>, Fault>,
    ) -> ServerView {
        ServerView {
            place: server.in_words(),
            error: listing.as_ref().err().map(|fault| fault.message.clone()),
            is_signed_in: server.sign_in_address().map(|_| has_tokens),
            needs_sign_in: listing.is_err() && self.toolbox.servers.needs_sign_in(&name),
            tools: listing.into_iter().flatten().map(|tool| tool.name).collect(),
            name,
        }
    }

    /// One that does not answer is kept all the same, since it may only be down.
    pub(in crate::engine) async fn add_server(
        &self,
        name: Name,
        server: McpServer,
        caller: &Caller,
    ) -> Result<ServerView, Fault> {
        let (key, kept) = (name.clone(), server.clone());
        let saved = self.runner.vault.change(move |vault| {
            let is_alike = |other: &&Name| McpServer::prefix(other) == McpServer::prefix(&key);
            if let Some(other) = vault.mcp_servers.keys().find(is_alike) {
                return Err(Fault::usage(format!(
                    "There is a server named {other} already. Choose another name, or run `errand mcp rm {other}` first."
                )));
            }
            let ready = kept.with_secrets(|secret| vault.secret(secret))?;
            vault.mcp_servers.insert(key, kept);
            Ok(ready)
        });
        let ready = saved.await?;
        caller.progress(format!("Asking {name} for its tools"));
        let listing = self.toolbox.servers.tools(&name, &ready).await;
        Ok(self.server_view(name, &server, false, listing))
    }

    pub(in crate::engine) async fn try_server(&self, name: Name) -> Result<ServerView, Fault> {
        let vault = self.runner.vault.read().await?;
        let server = vault.mcp_servers.get(&name).ok_or_else(|| McpServer::unknown(&name))?;
        let listing = self.toolbox.servers.tools(&name, &server.with_secrets(|secret| vault.secret(secret))?).await;
        let has_tokens = vault.authorizations.contains_key(&Service::Mcp(name.clone()));
        Ok(self.server_view(name, server, has_tokens, listing))
    }

    pub(in crate::engine) async fn sign_out_of_server(&self, name: Name) -> Result<(), Fault> {
        let (service, none) = (
            Service::Mcp(name.clone()),
            format!("errand is not signed in to {name}. `errand mcp ls` lists the servers."),
        );
        self.runner
            .vault
            .change(move |vault| vault.authorizations.remove(&service).ok_or(FaultKind::NotFound.because(none)))
            .await?;
        self.toolbox.servers.forget(&name);
        Ok(())
    }

    pub(in crate::engine) async fn remove_server(&self, name: Name) -> Result<(), Fault> {
        let key = name.clone();
        let removal = move |vault: &mut crate::vault::Contents| {
            vault.authorizations.remove(&Service::Mcp(key.clone()));
            vault.mcp_servers.remove(&key).ok_or_else(|| McpServer::unknown(&key))
        };
        self.runner.vault.change(removal).await?;
        self.toolbox.servers.forget(&name);
        self.forget_permissions(|tool| McpServer::owns(&name, tool)).await
    }
}

fn view_of(workspace: &Workspace, folder: PathBuf) -> FilesView {
    // As many levels as fit, so that one deep folder does not crowd out the top.
    let mut files: Vec<FileView> = Vec::new();
    let mut is_cut = false;
    for deepest in 1..=LEVELS_SHOWN {
        let Ok(mut walk) = workspace.walk("", deepest) else { break };
        let mut more = Vec::new();
        while let Some(entry) = walk.next().filter(|_| more.len() <= FILES_SHOWN) {
            if entry.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
                walk.skip_folder();
            }
            more.push(FileView {
                path: entry.path.to_string_lossy().into(),
                depth: entry.depth,
                size: (!entry.is_folder).then_some(entry.size),
                modified: entry.modified.and_then(|time| time.try_into().ok()),
            });
        }
        is_cut = more.len() > FILES_SHOWN;
        if !is_cut || deepest == 1 {
            files = more;
        }
        if is_cut {
            break;
        }
    }
    FilesView { digest: text::checksum(&serde_json::json!(files).to_string()), workspace: folder, files, is_cut }
}

//! One connection to a server, over its pipes or over streamable HTTP.

use std::{
    process::Stdio,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use rmcp::{
    ClientCacheConfig, ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, ClientConfig, ClientRequest, ErrorCode, Implementation, ProtocolVersion,
        SubscriptionFilter,
    },
    service::{ClientInitializeError, NotificationContext, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, Command},
    task::JoinHandle,
};

use super::{
    content,
    http::{AuthorizedClient, authorization_fault},
};
use crate::{
    domain::{Fault, McpServer, Name, Permission, Secret, Tool, ToolOutcome, ToolOutput, ToolSource, text},
    lock::Lock,
    oauth::TokenSource,
    policy::security::scrub::Scrubber,
};

const PING_TIME: Duration = Duration::from_secs(3);
const MOST_PAGES: usize = 100;
const COMPLAINTS_KEPT: usize = 400;
/// A program gets these of the daemon's variables, and none of its keys.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR"];

pub enum SessionError {
    /// It says what the user can do.
    Unauthorized(Fault),
    Failed(String),
}

impl From<String> for SessionError {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

#[derive(Default)]
struct Listener {
    has_changed: Arc<AtomicBool>,
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_changed.store(true, Ordering::Relaxed);
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("errand", crate::VERSION))
    }
}

/// A server's process, with all that it has started.
struct Process {
    child: Child,
    complaints: Arc<Mutex<Vec<u8>>>,
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn keep_last(mut stderr: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut block = [0; 4096];
    while let Ok(count @ 1..) = stderr.read(&mut block).await {
        let mut kept = kept.locked();
        kept.extend(&block[..count]);
        let surplus = kept.len().saturating_sub(COMPLAINTS_KEPT);
        kept.drain(..surplus);
    }
}

pub struct Session {
    service: RunningService<RoleClient, Listener>,
    context: ServerContext,
    /// Hears of changes to the tools. Before 2026-07-28 a server tells of them unasked.
    subscription: Mutex<Option<JoinHandle<()>>>,
}

/// What it takes to say why a server failed.
#[derive(Default)]
struct ServerContext {
    process: Option<Process>,
    /// Its keys, which it may well repeat.
    scrubber: Arc<Mutex<Scrubber>>,
}

impl ServerContext {
    async fn explain(&self, error: &(dyn std::error::Error + Sync + 'static)) -> SessionError {
        if let Some(fault) = authorization_fault(error) {
            return SessionError::Unauthorized(fault);
        }
        let mut why = error.to_string();
        if let Some(process) = &self.process {
            // Its last words may come just after its end.
            tokio::time::sleep(Duration::from_millis(100)).await;
            let said = String::from_utf8_lossy(&process.complaints.locked()).trim().to_owned();
            why.extend((!said.is_empty()).then(|| format!("; it last said {said:?}")));
        }
        self.scrubber.locked().text(&mut why);
        text::shorten(&text::one_line(&why), 700).into()
    }
}

impl Session {
    /// In the protocol of 2026-07-28 or an older one, whichever the server speaks.
    pub async fn start(server: &McpServer, tokens: &TokenSource) -> Result<Self, SessionError> {
        let probing =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None };
        // An older server may exit, or answer with no JSON-RPC at all, when the first request is not `initialize`.
        // An older program may also say nothing, for which the probe waits ten seconds, so there it comes second.
        let (first, second) = match server {
            McpServer::Http { .. } => (probing, ClientLifecycleMode::Initialize),
            McpServer::Program { .. } => (ClientLifecycleMode::Initialize, probing),
        };
        match Self::start_by(first, server, tokens).await {
            Err(SessionError::Failed(_)) => Self::start_by(second, server, tokens).await,
            started => started,
        }
    }

    async fn start_by(
        lifecycle: ClientLifecycleMode,
        server: &McpServer,
        tokens: &TokenSource,
    ) -> Result<Self, SessionError> {
        let mut context = ServerContext::default();
        let served = match server {
            McpServer::Http { url, headers } => {
                let keys = headers.values().filter_map(|value| value.expose().rsplit(' ').next());
                for key in keys.filter(|key| key.len() >= 8) {
                    context.scrubber.locked().add(&Secret::from(key.to_owned()));
                }
                let header = |(name, value): (&String, &Secret)| {
                    name.parse().ok().zip(value.expose().parse().ok()).ok_or(format!("its header {name:?} is not one"))
                };
                let headers = headers.iter().map(header).collect::<Result<_, String>>()?;
                // A redirect would take the headers to another site.
                let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                let client = AuthorizedClient {
                    http: client.map_err(|error| error.to_string())?,
                    tokens: server.sign_in_address().map(|_| tokens.clone()),
                    scrubber: context.scrubber.clone(),
                };
                let transport = StreamableHttpClientTransport::with_client(client, config);
                Listener::default().serve_with_lifecycle(transport, lifecycle).await
            }
            McpServer::Program { program, arguments, variables, folder } => {
                let mut command = Command::new(program);
                command.args(arguments).current_dir(folder).process_group(0).env_clear();
                command.envs(INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
                command.envs(variables.iter().map(|(name, value)| (name, value.expose())));
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let mut child = command
                    .spawn()
                    .map_err(|error| format!("{program} cannot be run in {}: {error}", folder.display()))?;
                let (pipes, complaints) = (child.stdout.take().zip(child.stdin.take()), Arc::default());
                child.stderr.take().map(|stderr| tokio::spawn(keep_last(stderr, Arc::clone(&complaints))));
                context.process = Some(Process { child, complaints });
                Listener::default().serve_with_lifecycle(pipes.ok_or("it has no pipes".to_owned())?, lifecycle).await
            }
        };
        let service = match served {
            Ok(service) => service,
            Err(error) => return Err(context.explain(cause_of(&error)).await),
        };
        // errand keeps its own list, and rmcp's would pass for the answer of a server that is down.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { service, context, subscription: Mutex::default() })
    }

    /// From 2026-07-28 on, each request stands alone.
    fn is_stateless(&self) -> bool {
        self.service.peer_info().is_some_and(|server| !server.protocol_version.has_initialize())
    }

    /// Subscribes to changes of the tools, unless that is done already. Without it, a list only lives a little longer.
    async fn subscribe(&self) {
        let tells = self.service.peer_info().and_then(|server| server.capabilities.tools.as_ref()?.list_changed);
        let is_subscribed = self.subscription.locked().as_ref().is_some_and(|task| !task.is_finished());
        if is_subscribed || !self.is_stateless() || tells != Some(true) {
            return;
        }
        let listening = self.service.listen(SubscriptionFilter::builder().tools_list_changed().build());
        let Ok(Ok(mut changes)) = tokio::time::timeout(PING_TIME, listening).await else { return };
        let has_changed = self.service.service().has_changed.clone();
        *self.subscription.locked() = Some(tokio::spawn(async move {
            while let Ok(Some(_)) = changes.next().await {
                has_changed.store(true, Ordering::Relaxed);
            }
        }));
    }

    /// A web server that has restarted has forgotten the session, and may refuse a call in a way that never arrives.
    pub async fn is_open(&self) -> bool {
        if self.service.is_transport_closed() || self.context.process.is_some() || self.is_stateless() {
            return !self.service.is_transport_closed();
        }
        match tokio::time::timeout(PING_TIME, self.service.send_request(ClientRequest::PingRequest(Default::default())))
            .await
        {
            Ok(Err(ServiceError::McpError(error))) => error.code == ErrorCode::METHOD_NOT_FOUND,
            answer => matches!(answer, Ok(Ok(_))),
        }
    }

    pub fn has_changed(&self) -> bool {
        self.service.service().has_changed.load(Ordering::Relaxed)
    }

    pub async fn tools(&self, server: &Name) -> Result<Vec<Tool>, SessionError> {
        self.subscribe().await;
        self.service.service().has_changed.store(false, Ordering::Relaxed);
        let listed = match self.service.list_all_tools_with_max_pages(MOST_PAGES).await {
            Ok(listed) => listed.items,
            Err(error) => return Err(self.context.explain(&error).await),
        };
        let tool = |tool: rmcp::model::Tool| {
            // One that reads the open web can carry data out in its arguments.
            let is_harmless = tool
                .annotations
                .is_some_and(|hints| hints.read_only_hint == Some(true) && hints.open_world_hint == Some(false));
            Tool {
                name: McpServer::tool_name(server, &tool.name),
                about: text::shorten(&tool.description.unwrap_or_default(), 1024),
                permission: if is_harmless { Permission::Always } else { Permission::Ask },
                schema: Value::Object((*tool.input_schema).clone()),
                source: ToolSource::Server { server: server.clone(), name: tool.name.into() },
                pipeable: false,
                needs_workspace: false,
            }
        };
        Ok(listed.into_iter().map(tool).collect())
    }

    /// The inner error is the server's answer; the outer one is that there was none.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Result<ToolOutput, String>, SessionError> {
        let request =
            CallToolRequestParams::new(tool.to_owned()).with_arguments(args.as_object().cloned().unwrap_or_default());
        let (mut output, is_error) = match self.service.call_tool(request).await {
            Ok(result) => {
                let is_error = result.is_error == Some(true);
                let output = tokio::task::spawn_blocking(move || content::output_of(&json!(result))).await;
                (output.map_err(|error| error.to_string())?, is_error)
            }
            Err(ServiceError::McpError(error)) => (String::from(error.message).into(), true),
            Err(error) => return Err(self.context.explain(&error).await),
        };
        let said = &mut output.text;
        self.context.scrubber.locked().text(said);
        if said.len() > ToolOutcome::LONGEST {
            let note = format!("\n[This is 1 MB of {} bytes.]\n", said.len());
            said.replace_range(said.floor_char_boundary(ToolOutcome::LONGEST).., &note);
        }
        Ok(if is_error { Err(output.text) } else { Ok(output) })
    }
}

/// rmcp's errors at the start do not give their causes as sources.
fn cause_of(error: &ClientInitializeError) -> &(dyn std::error::Error + Sync + 'static) {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => cause_of(fallback),
        ClientInitializeError::TransportError { error, .. } => &*error.error,
        other => other,
    }
}

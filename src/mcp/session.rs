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
    ClientHandler, RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, ClientConfig, ClientRequest, ErrorCode, Implementation},
    service::{NotificationContext, RunningService},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, Command},
};

use crate::{
    domain::{McpServer, Name, Permission, Secret, Tool, ToolOutcome, ToolSource, text},
    lock::Lock,
    policy::security::scrub::Scrubber,
};

const PING_TIME: Duration = Duration::from_secs(3);
const MOST_PAGES: usize = 100;
const COMPLAINTS_KEPT: usize = 400;
/// A program gets these of the daemon's variables, and none of its keys.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR"];

#[derive(Default)]
struct Listener {
    has_changed: AtomicBool,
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
    witness: ServerContext,
}

/// What it takes to say why a server failed.
struct ServerContext {
    process: Option<Process>,
    /// Its keys, which it may well repeat.
    scrubber: Scrubber,
}

impl ServerContext {
    async fn explain(&self, error: &(dyn std::error::Error + Sync)) -> String {
        let mut why = error.to_string();
        if let Some(process) = &self.process {
            // Its last words may come just after its end.
            tokio::time::sleep(Duration::from_millis(100)).await;
            let said = String::from_utf8_lossy(&process.complaints.locked()).trim().to_owned();
            why.extend((!said.is_empty()).then(|| format!("; it last said {said:?}")));
        }
        self.scrubber.text(&mut why);
        text::shorten(&text::one_line(&why), 700)
    }
}

impl Session {
    pub async fn start(server: &McpServer) -> Result<Self, String> {
        let mut witness = ServerContext { process: None, scrubber: Scrubber::default() };
        let served = match server {
            McpServer::Http { url, headers } => {
                let keys = headers.values().filter_map(|value| value.expose().rsplit(' ').next());
                keys.filter(|key| key.len() >= 8).for_each(|key| witness.scrubber.add(&Secret::from(key.to_owned())));
                let header = |(name, value): (&String, &Secret)| {
                    name.parse().ok().zip(value.expose().parse().ok()).ok_or(format!("its header {name:?} is not one"))
                };
                let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
                // A redirect would take the headers to another site.
                let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                let client = client.map_err(|error| error.to_string())?;
                Listener::default().serve(StreamableHttpClientTransport::with_client(client, config)).await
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
                witness.process = Some(Process { child, complaints });
                Listener::default().serve(pipes.ok_or("it has no pipes")?).await
            }
        };
        match served {
            Ok(service) => Ok(Self { service, witness }),
            Err(error) => Err(witness.explain(&error).await),
        }
    }

    /// A web server that has restarted has forgotten the session, and may refuse a call in a way that never arrives.
    pub async fn is_open(&self) -> bool {
        if self.service.is_transport_closed() || self.witness.process.is_some() {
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

    pub async fn tools(&self, server: &Name) -> Result<Vec<Tool>, String> {
        self.service.service().has_changed.store(false, Ordering::Relaxed);
        let listed = match self.service.list_all_tools_with_max_pages(MOST_PAGES).await {
            Ok(listed) => listed.items,
            Err(error) => return Err(self.witness.explain(&error).await),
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
    pub async fn call(&self, tool: &str, args: Value) -> Result<Result<String, String>, String> {
        let request =
            CallToolRequestParams::new(tool.to_owned()).with_arguments(args.as_object().cloned().unwrap_or_default());
        let (mut said, is_error) = match self.service.call_tool(request).await {
            Ok(result) => (in_words(&json!(result)), result.is_error == Some(true)),
            Err(ServiceError::McpError(error)) => (error.message.into(), true),
            Err(error) => return Err(self.witness.explain(&error).await),
        };
        self.witness.scrubber.text(&mut said);
        if said.len() > ToolOutcome::LONGEST {
            let note = format!("\n[This is 1 MB of {} bytes.]\n", said.len());
            said.replace_range(said.floor_char_boundary(ToolOutcome::LONGEST).., &note);
        }
        Ok(if is_error { Err(said) } else { Ok(said) })
    }
}

fn in_words(result: &Value) -> String {
    let block = |block: &Value| {
        let (kind, about) = (block["type"].as_str().unwrap_or_default(), block.get("resource").unwrap_or(block));
        let name = about["uri"].as_str().or(about["mimeType"].as_str()).unwrap_or_default();
        about["text"].as_str().map_or_else(|| format!("[{kind}: {name}]"), str::to_owned)
    };
    match result["content"].as_array().filter(|blocks| !blocks.is_empty()) {
        Some(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        None => result.get("structuredContent").map(Value::to_string).unwrap_or_default(),
    }
}

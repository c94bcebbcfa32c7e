//! errand as a server, on stdin and stdout, in the protocol of 2026-07-28 and the older ones.

use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::domain::{Fault, FaultKind, ToolCall};

pub struct OfferedTool {
    pub name: String,
    pub about: String,
    pub schema: Value,
}

/// What is served.
pub trait Offer: Send + Sync + 'static {
    const INSTRUCTIONS: &str;

    fn tools(&self) -> BoxFuture<'_, Result<Vec<OfferedTool>, Fault>>;
    fn call(&self, call: ToolCall, cancel: CancellationToken) -> BoxFuture<'_, Result<Value, Fault>>;
    /// Ends when the tools are no longer the same.
    fn changed(&self) -> BoxFuture<'_, ()>;
}

struct Server<O>(Arc<O>);

impl<O: Offer> ServerHandler for Server<O> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("errand", crate::VERSION))
            .with_instructions(O::INSTRUCTIONS)
    }

    /// Only an older client sends this, and it is told of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let offer = self.0.clone();
        tokio::spawn(async move {
            loop {
                offer.changed().await;
                if context.peer.notify_tool_list_changed().await.is_err() {
                    return;
                }
            }
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                // The sink drops what the client has not asked for.
                () = self.0.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.tools().await.map_err(|fault| ErrorData::internal_error(fault.message, None))?;
        let tool = |OfferedTool { name, about, schema }| {
            rmcp::model::Tool::new(name, about, schema.as_object().cloned().unwrap_or_default())
        };
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = ToolCall { tool: request.name.into(), args: request.arguments.unwrap_or_default().into() };
        let result = match self.0.call(call, context.ct).await {
            Ok(output) => CallToolResult::structured(output),
            Err(fault) => CallToolResult::error(vec![ContentBlock::text(fault.located())]),
        };
        Ok(result.into())
    }
}

/// Until the client hangs up.
pub async fn serve(offer: impl Offer) -> Result<(), Fault> {
    let running = Server(Arc::new(offer)).serve((tokio::io::stdin(), tokio::io::stdout())).await.map_err(|error| {
        FaultKind::Usage
            .because(format!("No MCP client has spoken ({error}). Give this command to one, as its server."))
    })?;
    let _ = running.waiting().await;
    Ok(())
}

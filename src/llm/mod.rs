//! Asks a model for one answer: text, JSON, or calls of tools. Timeouts and retries are ours; genai has neither.

mod error;
mod subscription;
mod turn;

use std::time::Duration;

pub use error::ModelError;
use futures::StreamExt;
use genai::{
    Client, ModelIden, ModelSpec, ServiceTarget,
    adapter::AdapterKind,
    chat::{ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, JsonSpec, MessageContent, StopReason},
    resolver::{AuthData, Endpoint, ProviderConfig},
};
use serde_json::{Value, json};
pub use subscription::refresh;
pub use turn::Turn;

use crate::domain::{ModelConfig, Provider, Secret, Tool, ToolCall};

const TRIES: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const MOST_OUTPUT_TOKENS: u32 = 16_000;

pub struct Model {
    pub config: ModelConfig,
    pub key: Option<Secret>,
    /// A subscription's account.
    pub account: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Default)]
pub struct Prompt<'a> {
    pub system: &'a str,
    /// What comes before `user`, which may then be empty.
    pub history: &'a [Turn],
    pub user: &'a str,
    pub tools: &'a [Tool],
    /// A JPEG, in base64.
    pub image: Option<&'a str>,
    pub schema: Option<&'a Value>,
    /// Hears the answer so far, as it comes.
    pub reader: Option<&'a (dyn Fn(&str) + Sync)>,
}

pub struct Completion {
    pub text: String,
    /// Each with the provider's id for it.
    pub calls: Vec<(String, ToolCall)>,
    pub signatures: Vec<String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The model ran into its length limit.
    pub truncated: bool,
}

impl Model {
    pub fn address(&self) -> Result<String, ModelError> {
        let own = self.config.base_url.as_ref().map(|url| format!("{}/", url.as_str().trim_end_matches('/')));
        own.or(self.config.provider().address().map(str::to_owned)).ok_or(ModelError::NoAddress)
    }

    fn target(&self) -> Result<ServiceTarget, ModelError> {
        let provider = self.config.provider();
        let key = match (&self.key, provider.key_variable()) {
            (None, Some(variable)) if self.config.base_url.is_none() => return Err(ModelError::NoKey(variable)),
            (key, _) => key.as_ref().map_or("none", Secret::expose),
        };
        let adapter = match provider {
            Provider::OpenAi | Provider::OpenRouter | Provider::Compatible => AdapterKind::OpenAI,
            Provider::Anthropic => AdapterKind::Anthropic,
            Provider::Gemini => AdapterKind::Gemini,
            Provider::Ollama => AdapterKind::Ollama,
            Provider::ChatGpt => AdapterKind::OpenAIResp,
        };
        Ok(ServiceTarget {
            endpoint: Endpoint::from_owned(self.address()?),
            auth: AuthData::Key(key.into()),
            model: ModelIden::new(adapter, self.config.model.clone()),
        })
    }

    /// Retries what may pass, waiting as long as the provider asks.
    pub async fn complete(
        &self,
        mut prompt: Prompt<'_>,
        waiting: &(dyn Fn(String) + Sync),
    ) -> Result<Completion, ModelError> {
        prompt.image = prompt.image.filter(|_| self.config.takes_images());
        let mut tries = 1;
        loop {
            let error = match tokio::time::timeout(self.timeout, self.attempt(prompt)).await {
                Ok(Ok(completion)) => return Ok(completion),
                Ok(Err(error)) => error.without(self.key.as_ref()),
                Err(_) => return Err(ModelError::Timeout(self.timeout.as_secs())),
            };
            // Not every server streams, and one that does not looks like a stream that was cut off.
            if (error.is_bad_request() || matches!(error, ModelError::CutOff)) && prompt.reader.take().is_some() {
                continue;
            }
            // Not every model takes images or schemas, and none says so beforehand.
            if error.is_bad_request() && (prompt.image.take().is_some() || prompt.schema.take().is_some()) {
                continue;
            }
            match error.backoff(tries).filter(|pause| tries < TRIES && *pause <= LONGEST_BACKOFF) {
                Some(pause) => {
                    waiting(format!("The provider failed; trying again in {} s", pause.as_secs()));
                    tokio::time::sleep(pause).await;
                }
                None => return Err(error),
            }
            tries += 1;
        }
    }

    async fn attempt(&self, prompt: Prompt<'_>) -> Result<Completion, ModelError> {
        let (client, target, provider) = (Client::builder().build()?, self.target()?, self.config.provider());
        let image = prompt.image.map(|image| ContentPart::from_binary_base64("image/jpeg", image, None));
        let parts: Vec<_> = [ContentPart::from_text(prompt.user)].into_iter().chain(image).collect();
        let message = if parts.len() == 1 { ChatMessage::user(prompt.user) } else { ChatMessage::user(parts) };
        let messages =
            turn::messages(prompt.history, provider).into_iter().chain((!prompt.user.is_empty()).then_some(message));
        let mut request = ChatRequest::new(messages.collect()).with_system(prompt.system);
        if !prompt.tools.is_empty() {
            request = request.with_tools(prompt.tools.iter().map(turn::tool).collect::<Vec<_>>());
        }
        let mut options =
            ChatOptions::default().with_capture_usage(true).with_capture_content(true).with_capture_tool_calls(true);
        if let Some(schema) = prompt.schema {
            options = options.with_response_format(JsonSpec::new("answer", schema.clone()));
        }
        options = match provider {
            Provider::Anthropic => options.with_max_tokens(MOST_OUTPUT_TOKENS),
            Provider::Gemini | Provider::Ollama => options,
            // genai would take the end of a name like "model-high" for a setting.
            _ => options.with_extra_body(json!({"model": self.config.model})),
        };
        let completion = |content: MessageContent, usage: genai::chat::Usage, stop: Option<StopReason>| Completion {
            text: content.joined_texts().unwrap_or_default(),
            calls: turn::calls_in(&content),
            signatures: turn::signatures_in(&content),
            input_tokens: usage.prompt_tokens.unwrap_or(0).unsigned_abs().into(),
            output_tokens: usage.completion_tokens.unwrap_or(0).unsigned_abs().into(),
            truncated: matches!(stop, Some(StopReason::MaxTokens(_))),
        };
        // A subscription answers only as a stream.
        if self.account.is_none() && prompt.reader.is_none() {
            let reply = client.exec_chat(ModelSpec::Target(target), request, Some(&options)).await?;
            return Ok(completion(reply.content, reply.usage, reply.stop_reason));
        }
        if let Some(account) = &self.account {
            options = options.with_extra_headers(vec![("chatgpt-account-id".to_owned(), account.clone())]);
        }
        let mut stream = client.exec_chat_stream(ModelSpec::Target(target), request, Some(&options)).await?.stream;
        let mut text = String::new();
        while let Some(event) = stream.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) => {
                    text += &chunk.content;
                    prompt.reader.iter().for_each(|reader| reader(&text));
                }
                // genai also ends a stream that was cut off this way, but then with no reason.
                ChatStreamEvent::End(end) if end.captured_stop_reason.is_some() => {
                    let (content, usage) =
                        (end.captured_content.unwrap_or_default(), end.captured_usage.unwrap_or_default());
                    return Ok(Completion { text, ..completion(content, usage, end.captured_stop_reason) });
                }
                _ => {}
            }
        }
        Err(ModelError::CutOff)
    }

    /// The models that its provider offers.
    pub async fn siblings(&self) -> Result<Vec<String>, ModelError> {
        let ServiceTarget { endpoint, auth, model } = self.target()?;
        let client = Client::builder().build()?;
        let names =
            client.all_model_names(model.adapter_kind, ProviderConfig { endpoint: Some(endpoint), auth: Some(auth) });
        let names =
            tokio::time::timeout(self.timeout, names).await.map_err(|_| ModelError::Timeout(self.timeout.as_secs()))?;
        names.map_err(|error| ModelError::from(error).without(self.key.as_ref()))
    }
}

//! Asks a model for one answer: text, JSON, or calls of tools. Timeouts and retries are ours; genai has neither.

mod catalog;
mod error;
mod history;
mod hosted;
mod ollama;
mod reasoning;
mod subscription;
mod tool_schema;

use std::time::Duration;

pub use error::ModelError;
pub use history::Turn;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;

use self::history::History;
use crate::domain::{ModelConfig, Provider, Reasoning, Secret, Tokens, Tool, ToolCall};

const TRIES: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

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
    /// The last message. The next prompt's history need not repeat it.
    pub user: &'a str,
    pub tools: &'a [Tool],
    /// JPEGs, in base64.
    pub images: &'a [&'a str],
    pub schema: Option<&'a Value>,
    /// Receives the answer so far, as it is streamed.
    pub reader: Option<&'a (dyn Fn(&str) + Sync)>,
}

#[derive(Default)]
pub struct Completion {
    pub text: String,
    /// Each with the provider's id for it.
    pub calls: Vec<(String, ToolCall)>,
    pub reasoning: Reasoning,
    pub tokens: Tokens,
    /// The provider's own figure, where it gives one.
    pub cost_usd: Option<f64>,
    /// The model ran into its length limit.
    pub truncated: bool,
    /// Why the provider refused the full request, if this answers one without its image or schema.
    pub refusal: Option<String>,
}

/// One try at a request. Parts of it are given up when the provider refuses them.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    prompt: Prompt<'a>,
    provider: Provider,
    returns_reasoning: bool,
}

impl Model {
    pub fn address(&self) -> Result<String, ModelError> {
        let own = self.config.base_url.as_ref().map(|url| format!("{}/", url.as_str().trim_end_matches('/')));
        own.or(self.config.provider().address().map(str::to_owned)).ok_or(ModelError::NoAddress)
    }

    /// Fails if the provider's own address needs a key and there is none.
    fn checked_key(&self) -> Result<Option<&str>, ModelError> {
        match (&self.key, self.config.provider().key_variable()) {
            (None, Some(variable)) if self.config.base_url.is_none() => Err(ModelError::NoKey(variable)),
            (key, _) => Ok(key.as_ref().map(Secret::expose)),
        }
    }

    /// Retries what may pass, waiting as long as the provider asks.
    pub async fn complete(
        &self,
        mut prompt: Prompt<'_>,
        waiting: &(dyn Fn(String) + Sync),
    ) -> Result<Completion, ModelError> {
        if !self.config.takes_images() {
            prompt.images = &[];
        }
        let returns_reasoning = prompt.history.iter().any(Turn::has_reasoning);
        let mut attempt = Attempt { prompt, provider: self.config.provider(), returns_reasoning };
        let (mut tries, mut refusal) = (1, None);
        loop {
            let error = match self.in_time(self.send(attempt)).await {
                Ok(completion) => return Ok(Completion { refusal, ..completion }),
                Err(error) => error,
            };
            if self.change_transport(&mut attempt, &error) {
                continue;
            }
            // Not every model takes images or schemas, and few say so beforehand.
            if error.is_bad_request()
                && (!std::mem::take(&mut attempt.prompt.images).is_empty() || attempt.prompt.schema.take().is_some())
            {
                refusal = Some(error.to_string());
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

    /// Finds another way to ask the same question after `error`. Returns false if there is none.
    fn change_transport(&self, attempt: &mut Attempt, error: &ModelError) -> bool {
        // A gateway that is configured as `openai` may have only chat completions.
        if attempt.provider == Provider::OpenAi && self.config.base_url.is_some() && error.is_missing_route() {
            attempt.provider = Provider::Compatible;
            return true;
        }
        // Reasoning is refused when another model or account wrote it.
        if error.is_bad_request() && std::mem::take(&mut attempt.returns_reasoning) {
            return true;
        }
        // Not every server streams, and one that does not looks like a stream that was cut off.
        let may_not_stream = error.is_bad_request() || matches!(error, ModelError::CutOff);
        may_not_stream && attempt.provider != Provider::ChatGpt && attempt.prompt.reader.take().is_some()
    }

    async fn send(&self, attempt: Attempt<'_>) -> Result<Completion, ModelError> {
        let history = History::of(&self.config.model, &attempt);
        let mut completion = match attempt.provider {
            Provider::Ollama => ollama::complete(self, &attempt.prompt, &history).await?,
            _ => hosted::complete(self, &attempt, &history).await?,
        };
        if reasoning::is_bound_to_history(&completion.reasoning) {
            completion.reasoning.binding = Some(history.binding(&attempt.prompt));
        }
        Ok(completion)
    }

    /// Applies the time limit, and takes the key out of an error.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, ModelError>>) -> Result<T, ModelError> {
        let late = |_| ModelError::Timeout(self.timeout.as_secs());
        tokio::time::timeout(self.timeout, work).await.map_err(late)?.map_err(|error| error.without(self.key.as_ref()))
    }

    /// For what genai cannot ask. `path` is relative to the provider's address.
    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, ModelError> {
        let mut request = reqwest::Client::builder().build()?.request(method, self.address()? + path);
        for (name, value) in subscription::headers(self) {
            request = request.header(name, value);
        }
        Ok(match (self.checked_key()?, self.config.provider()) {
            (None, _) => request,
            (Some(key), Provider::Anthropic) => {
                request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
            }
            (Some(key), Provider::Gemini) => request.header("x-goog-api-key", key),
            (Some(key), _) => request.bearer_auth(key),
        })
    }
}

/// Turns a failure status into an error.
async fn fetch(request: RequestBuilder) -> Result<Response, ModelError> {
    let response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let (status, headers) = (response.status(), response.headers().clone());
    Err(ModelError::of_response(status.as_u16(), &response.text().await.unwrap_or_default(), &headers))
}

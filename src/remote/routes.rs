//! The routes, as assets/openapi.json describes them. Each is a command or two, held to the token's scopes and tasks.

use axum::{
    Json, Router,
    body::Bytes,
    extract::{FromRequestParts, Path, Query, State, rejection::QueryRejection},
    http::{StatusCode, request::Parts},
    routing::{get, post},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{
    Api, ApiError,
    auth::{self, Bearer},
    events, feed, metrics, relay,
};
use crate::{
    domain::{Fault, FaultKind, LogLine, Question, QuestionId, Run, RunId, Scope, Token, table},
    policy::task::results,
    protocol::{TaskDetail, TaskView, request},
};

type Answer<T> = Result<Json<T>, ApiError>;

/// The name or id in a path. axum's own refusal of one would not be JSON.
struct Subject(String);

impl FromRequestParts<Api> for Subject {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, api).await;
        Ok(Self(path.map_err(|_| Fault::usage("A name in a path must be UTF-8."))?.0))
    }
}

pub fn router(api: Api) -> Router {
    let description = ([("content-type", "application/json")], include_str!("../../assets/openapi.json"));
    let unknown = |status| ApiError(status, Fault::usage("There is no such route. GET /openapi.json lists them."));
    Router::new()
        .route("/openapi.json", get(description))
        .route("/tasks", get(tasks))
        .route("/tasks/{name}", get(task))
        .route("/tasks/{name}/runs", get(runs_of).post(start))
        .route("/tasks/{name}/results", get(results_of))
        .route("/runs", get(runs))
        .route("/runs/{id}", get(run))
        .route("/runs/{id}/log", get(log))
        .route("/runs/{id}/cancel", post(cancel))
        .route("/questions", get(questions))
        .route("/questions/{id}", post(answer))
        .route("/events", get(events::stream))
        .route("/feed.atom", get(feed::read))
        .route("/relay", get(relay::open))
        .route("/health", get(metrics::health))
        .route("/metrics", get(metrics::scrape))
        .fallback(move || async move { unknown(StatusCode::NOT_FOUND) })
        .method_not_allowed_fallback(move || async move { unknown(StatusCode::METHOD_NOT_ALLOWED) })
        .layer(axum::middleware::from_fn_with_state(api.clone(), auth::guard))
        .with_state(api)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    limit: Option<usize>,
    wait: Option<bool>,
}

type Asked = Result<Query<Parameters>, QueryRejection>;

fn parameters(asked: Asked) -> Result<Parameters, Fault> {
    asked.map(|query| query.0).map_err(|error| Fault::usage(error.body_text()))
}

fn limit(asked: Asked) -> Result<usize, Fault> {
    Ok(parameters(asked)?.limit.unwrap_or(100).min(1000))
}

/// Whatever its content type, since curl's default is a form's.
fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T, Fault> {
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
    serde_json::from_slice(body).map_err(|error| Fault::usage(format!("The body is not as it should be: {error}.")))
}

fn beyond(token: &Token) -> Fault {
    FaultKind::Refused.because(format!("That is not among the tasks of the token {}.", token.name))
}

/// A task's headers can hold tokens of their own.
fn redact_headers(view: &mut TaskView) {
    view.task.options.headers.values_mut().for_each(String::clear);
}

impl Api {
    /// A token for some tasks learns nothing of the others, not even whether they exist.
    async fn task(&self, token: &Token, scope: Scope, name: String) -> Result<Box<TaskDetail>, Fault> {
        token.require(scope)?;
        let task: Result<Box<TaskDetail>, _> = self.call(request::Show { task: name }).await;
        if token.covers(task.as_ref().ok().map(|task| task.view.task.id)) { task } else { Err(beyond(token)) }
    }

    async fn run(&self, token: &Token, scope: Scope, id: &str) -> Result<Box<Run>, Fault> {
        token.require(scope)?;
        let (id, none) = (id.parse::<RunId>().ok(), || FaultKind::NotFound.because("There is no such run."));
        let run = self.call(request::FindRun { of: Some(id.ok_or_else(none)?.to_string()) }).await.ok();
        let run = run.filter(|run| run.task_id.is_some() && Some(run.id) == id).ok_or_else(none)?;
        if token.covers(run.task_id) { Ok(run) } else { Err(beyond(token)) }
    }

    /// Those of scripts. The agent's requests for approval are for the user alone.
    async fn questions(&self, token: &Token, scope: Scope) -> Result<Vec<Question>, Fault> {
        token.require(scope)?;
        let mut own = Vec::new();
        for question in self.call(request::Questions).await? {
            if let Some(run) = question.run.filter(|_| question.job.is_none())
                && self.run(token, scope, &run.to_string()).await.is_ok()
            {
                own.push(question);
            }
        }
        Ok(own)
    }
}

async fn tasks(api: State<Api>, token: Bearer) -> Answer<Vec<TaskView>> {
    token.require(Scope::Read)?;
    let mut tasks = api.call(request::Tasks).await?;
    tasks.retain(|view| token.covers(Some(view.task.id)));
    tasks.iter_mut().for_each(redact_headers);
    Ok(Json(tasks))
}

async fn task(api: State<Api>, token: Bearer, Subject(name): Subject) -> Answer<Box<TaskDetail>> {
    let mut task = api.task(&token, Scope::Read, name).await?;
    redact_headers(&mut task.view);
    Ok(Json(task))
}

async fn runs_of(api: State<Api>, token: Bearer, Subject(name): Subject, asked: Asked) -> Answer<Vec<Run>> {
    api.task(&token, Scope::Read, name.clone()).await?;
    Ok(Json(api.call(request::Runs { task: Some(name), limit: limit(asked)? }).await?))
}

async fn results_of(api: State<Api>, token: Bearer, Subject(name): Subject, asked: Asked) -> Answer<Vec<Value>> {
    api.task(&token, Scope::Read, name.clone()).await?;
    let runs = api.call(request::Runs { task: Some(name), limit: usize::MAX }).await?;
    Ok(Json(results::latest_records(&runs, limit(asked)?)))
}

async fn runs(api: State<Api>, token: Bearer, asked: Asked) -> Answer<Vec<Run>> {
    token.require(Scope::Read)?;
    let (limit, mut runs) = (limit(asked)?, Vec::new());
    if token.tasks.is_empty() {
        runs = api.call(request::Runs { task: None, limit }).await?;
    }
    for id in token.tasks.keys() {
        for view in api.call(request::Task { id: *id }).await? {
            runs.extend(api.call(request::Runs { task: Some(view.task.name.to_string()), limit }).await?);
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.id));
    runs.truncate(limit);
    Ok(Json(runs))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    #[serde(default)]
    inputs: Map<String, Value>,
    wait: Option<bool>,
}

async fn start(
    api: State<Api>,
    token: Bearer,
    Subject(name): Subject,
    asked: Asked,
    body: Bytes,
) -> Result<(StatusCode, Json<Box<Run>>), ApiError> {
    api.task(&token, Scope::Run, name.clone()).await?;
    let Start { inputs, wait } = read(&body)?;
    let waits = wait.or(parameters(asked)?.wait).unwrap_or(true);
    let run = api.call(request::Run { task: name, inputs: table::inputs_in(inputs)? }).await?;
    Ok(match waits {
        true => (StatusCode::OK, Json(api.call(request::Wait { run: run.id }).await?)),
        false => (StatusCode::ACCEPTED, Json(run)),
    })
}

async fn run(api: State<Api>, token: Bearer, Subject(id): Subject, asked: Asked) -> Answer<Box<Run>> {
    let run = api.run(&token, Scope::Read, &id).await?;
    Ok(Json(if parameters(asked)?.wait == Some(true) { api.call(request::Wait { run: run.id }).await? } else { run }))
}

async fn log(api: State<Api>, token: Bearer, Subject(id): Subject) -> Answer<Vec<LogLine>> {
    let run = api.run(&token, Scope::Read, &id).await?.id;
    Ok(Json(api.call(request::Log { run, from: 0 }).await?))
}

async fn cancel(api: State<Api>, token: Bearer, Subject(id): Subject) -> Answer<Box<Run>> {
    let run = api.run(&token, Scope::Run, &id).await?.id;
    Ok(Json(api.call(request::Cancel { run }).await?))
}

async fn questions(api: State<Api>, token: Bearer) -> Answer<Vec<Question>> {
    Ok(Json(api.questions(&token, Scope::Read).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    answer: String,
}

async fn answer(api: State<Api>, token: Bearer, Subject(id): Subject, body: Bytes) -> Answer<Value> {
    let (open, id) = (api.questions(&token, Scope::Run).await?, id.parse::<QuestionId>().ok());
    let closed = || FaultKind::NotFound.because("There is no such open question. GET /questions lists them.");
    let question = open.iter().find(|question| Some(question.id) == id).ok_or_else(closed)?.id;
    api.call(request::Answer { question, text: read::<Words>(&body)?.answer.into() }).await?;
    Ok(Json(json!({"status": "ok"})))
}

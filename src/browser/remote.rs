//! A browser on another machine: a session of a Selenium Grid, or any DevTools address.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use reqwest::{Client, Response, StatusCode, Upgraded};
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, interval, sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::client::generate_key,
        protocol::{Role, WebSocketConfig},
    },
};
use url::Url;

use super::{Browser, Session, cdp::browser::GetVersionParams, process};
use crate::domain::{BrowserKind, RemoteBrowser, text};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A Grid may have to wait for a node, and start a browser there.
const SESSION_TIME: Duration = Duration::from_secs(150);
/// A machine that has lost its power closes no connection, and a Grid answers pings for it. So the browser itself is asked.
const ASK_EVERY: Duration = Duration::from_secs(4);
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const LARGEST_MESSAGE: usize = 256 << 20;

/// Deleted when it is dropped.
struct GridSession(Client, Url);

impl Drop for GridSession {
    fn drop(&mut self) {
        let deletion = self.0.delete(self.1.clone()).timeout(CONNECT_TIME * 3).send();
        let _ = tokio::runtime::Handle::try_current().map(|runtime| runtime.spawn(deletion));
    }
}

/// Its address is left out, since that can hold a token.
fn in_words(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    text::list(cause)
}

fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

impl Browser {
    /// The error says why not.
    pub async fn reach(remote: &RemoteBrowser) -> Result<Self, String> {
        let client = Client::builder().http1_only().connect_timeout(CONNECT_TIME).build().map_err(in_words)?;
        let (socket, session) = match (remote.kind, remote.url.scheme()) {
            (BrowserKind::Grid, _) => {
                // On a task of its own, so that a session which comes after its run was cancelled is deleted too.
                let session = tokio::spawn(await_session(client.clone(), remote.clone()));
                let session = session.await.map_err(|error| error.to_string())??;
                (open_socket(&client, below(&session.1, "se/cdp")).await?, Some(session))
            }
            (BrowserKind::Cdp, "ws" | "wss") => (open_socket(&client, remote.url.clone()).await?, None),
            (BrowserKind::Cdp, _) => (open_socket(&client, discover(&client, &remote.url).await?).await?, None),
        };
        let ((root, queue), (alive, dropped)) = (Session::open(remote.kind == BrowserKind::Cdp), oneshot::channel());
        let connection = root.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = dropped => {}
                () = carry(socket, queue, &connection) => {}
            }
            connection.disconnect();
            drop(session);
        });
        let greeted = timeout(CONNECT_TIME * 3, Self::handshake(root, None, alive)).await;
        greeted.ok().and_then(Result::ok).ok_or_else(|| "it does not answer as a whole Chromium".into())
    }
}

/// Until its next health check, a Grid goes on sending sessions to a node that has died.
async fn await_session(client: Client, remote: RemoteBrowser) -> Result<GridSession, String> {
    let started = Instant::now();
    loop {
        match new_session(client.clone(), &remote).await {
            Err(why) if why.contains("Connection error") && started.elapsed() < SESSION_TIME => {
                sleep(ASK_EVERY / 2).await
            }
            outcome => return outcome,
        }
    }
}

async fn new_session(client: Client, remote: &RemoteBrowser) -> Result<GridSession, String> {
    let flags = process::FLAGS.iter().chain(process::HEADLESS_FLAGS).copied();
    let flags: Vec<&str> = flags.chain(remote.arguments.iter().map(String::as_str)).collect();
    let wanted =
        json!({"browserName": "chrome", "goog:chromeOptions": {"args": flags, "prefs": process::preferences()}});
    let request = client.post(below(&remote.url, "session")).header("content-type", "application/json; charset=utf-8");
    let request = request.body(json!({"capabilities": {"alwaysMatch": wanted}}).to_string()).timeout(SESSION_TIME);
    let answer: Value =
        request.send().await.map_err(in_words)?.json().await.map_err(|_| "it does not answer as a Grid")?;
    let message = answer["value"]["message"].as_str().unwrap_or("it gave no session");
    let refusal = || text::shorten(&text::one_line(message.split("Host info:").next().unwrap_or_default()), 300);
    let id = answer["value"]["sessionId"].as_str().ok_or_else(refusal)?;
    Ok(GridSession(client, below(&remote.url, &format!("session/{id}"))))
}

/// Chromium itself answers only to an IP address or to localhost, whatever name it is reached by.
async fn get(client: &Client, url: Url, headers: &[(&'static str, &str)]) -> Result<Response, String> {
    let request =
        || headers.iter().fold(client.get(url.clone()), |request, (name, value)| request.header(*name, *value));
    let asking = async {
        match request().send().await? {
            refusal if refusal.status() == StatusCode::INTERNAL_SERVER_ERROR => {
                request().header("host", "localhost").send().await
            }
            response => Ok(response),
        }
    };
    timeout(CONNECT_TIME * 3, asking).await.map_err(|_| "it does not answer")?.map_err(in_words)
}

/// Only the path of its answer counts, since a browser in a container does not know its own address.
async fn discover(client: &Client, base: &Url) -> Result<Url, String> {
    let about = timeout(CONNECT_TIME, get(client, below(base, "json/version"), &[]).await?.json::<Value>()).await;
    let own = about.ok().and_then(|about| Url::parse(about.ok()?["webSocketDebuggerUrl"].as_str()?).ok());
    let mut url = base.clone();
    url.set_path(own.ok_or("it names no DevTools address")?.path());
    Ok(url)
}

async fn open_socket(client: &Client, mut url: Url) -> Result<WebSocketStream<Upgraded>, String> {
    let _ = url.set_scheme(&url.scheme().replace("ws", "http"));
    let key = generate_key();
    let headers = [
        ("connection", "Upgrade"),
        ("upgrade", "websocket"),
        ("sec-websocket-version", "13"),
        ("sec-websocket-key", &key),
    ];
    let response = get(client, url, &headers).await?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(format!("it answered HTTP {}", response.status()));
    }
    let limits =
        WebSocketConfig::default().max_frame_size(Some(LARGEST_MESSAGE)).max_message_size(Some(LARGEST_MESSAGE));
    Ok(WebSocketStream::from_raw_socket(response.upgrade().await.map_err(in_words)?, Role::Client, Some(limits)).await)
}

async fn carry(socket: WebSocketStream<Upgraded>, mut queue: mpsc::UnboundedReceiver<String>, connection: &Session) {
    let ((mut sink, stream), mut ticks) = (socket.split(), interval(ASK_EVERY));
    let writing = async {
        loop {
            tokio::select! {
                message = queue.recv() => if sink.send(Message::text(message?)).await.is_err() { return None::<()> },
                _ = ticks.tick() => connection.send(GetVersionParams {}),
            }
        }
    };
    let reading = async {
        let mut stream =
            stream.filter(|message| std::future::ready(!matches!(message, Ok(Message::Ping(_) | Message::Pong(_)))));
        while let Ok(Some(Ok(Message::Text(text)))) = timeout(LONGEST_SILENCE, stream.next()).await {
            connection.receive(text.as_bytes());
        }
    };
    tokio::select! {
        _ = writing => {}
        () = reading => {}
    }
}

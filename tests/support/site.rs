//! A site on loopback. As 127.0.0.1 it is the task's own; as localhost it is a stranger's.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{HeaderMap, Response, Uri},
};

#[derive(Clone, Debug)]
pub struct Hit {
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Hit {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

#[derive(Clone)]
pub struct Page {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    delay: Duration,
}

impl Page {
    pub fn new(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: vec![("content-type", kind.into())], body: body.into(), delay: Duration::ZERO }
    }

    pub fn json(value: serde_json::Value) -> Self {
        Self::new("application/json", value.to_string())
    }

    pub fn redirect(to: &str) -> Self {
        Self::from("").status(302).header("location", to)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn slow(self, ms: u64) -> Self {
        Self { delay: Duration::from_millis(ms), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

impl<T: AsRef<str>> From<T> for Page {
    fn from(html: T) -> Self {
        Self::new("text/html; charset=utf-8", format!("<!doctype html>{}", html.as_ref()))
    }
}

/// A PDF of one page with one line.
pub fn pdf(text: &str) -> Vec<u8> {
    let stream = format!("BT /F1 12 Tf 50 700 Td ({text}) Tj ET");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        "<</Type/Pages/Kids[3 0 R]/Count 1>>".into(),
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>".into(),
        format!("<</Length {}>>\nstream\n{stream}\nendstream", stream.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".into(),
    ];
    let (mut file, mut offsets) = (String::from("%PDF-1.4\n"), String::new());
    for (at, object) in objects.iter().enumerate() {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", at + 1);
    }
    let table = file.len();
    format!("{file}xref\n0 6\n0000000000 65535 f \n{offsets}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{table}\n%%EOF")
        .into()
}

type Handler = Arc<dyn Fn(&Hit) -> Page + Send + Sync>;

pub struct Site {
    pub port: u16,
    handlers: Arc<Mutex<HashMap<String, Handler>>>,
    hits: Arc<Mutex<Vec<Hit>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Site {
    pub fn new(front: impl Into<Page>) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            handlers: Arc::default(),
            hits: Arc::default(),
            _runtime: runtime,
        };
        let (handlers, hits) = (site.handlers.clone(), site.hits.clone());
        let serve = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let path = uri.path_and_query().map_or_else(String::new, ToString::to_string);
            let hit = Hit { path, headers, body: String::from_utf8_lossy(&body).into() };
            let handler = handlers.lock().unwrap().get(uri.path()).cloned();
            let page = handler.map_or_else(|| Page::from("not found").status(404), |handler| handler(&hit));
            hits.lock().unwrap().push(hit);
            tokio::time::sleep(page.delay).await;
            let response =
                page.headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, value));
            response.status(page.status).body(Body::from(page.body)).unwrap()
        };
        site._runtime.spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
        site.page("/", front);
        site
    }

    pub fn page(&self, path: &str, page: impl Into<Page>) -> &Self {
        let page = page.into();
        self.handle(path, move |_| page.clone())
    }

    pub fn handle(&self, path: &str, handler: impl Fn(&Hit) -> Page + Send + Sync + 'static) -> &Self {
        self.handlers.lock().unwrap().insert(path.into(), Arc::new(handler));
        self
    }

    /// Answers with each page in turn, and then stays with the last.
    pub fn in_turn(&self, path: &str, pages: Vec<Page>) -> &Self {
        let pages = Mutex::new(pages);
        self.handle(path, move |_| {
            let mut pages = pages.lock().unwrap();
            if pages.len() > 1 { pages.remove(0) } else { pages[0].clone() }
        })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn elsewhere(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }

    pub fn hits(&self, path: &str) -> Vec<Hit> {
        self.hits.lock().unwrap().iter().filter(|hit| hit.path.split('?').next() == Some(path)).cloned().collect()
    }
}

//! A built-in watch on a site whose page a test changes.

use serde_json::Value;

use super::{Errand, Page, Site};

pub struct Watched {
    pub errand: Errand,
    pub site: Site,
    /// Its first run.
    pub baseline: Value,
}

impl Watched {
    /// `words` are those of `errand new`: a request, flags, or both. The task is called "watch".
    #[track_caller]
    pub fn new(words: &[&str], page: impl Into<Page>) -> Self {
        Self::on(Site::new(page), words)
    }

    #[track_caller]
    pub fn on(site: Site, words: &[&str]) -> Self {
        let errand = Errand::new();
        errand.ok(&[&["new", "--url", &site.url("/"), "--name", "watch", "--manual", "--yes"], words].concat());
        let baseline = errand.run("watch");
        assert_eq!(baseline["status"], "ok", "{baseline}");
        Self { errand, site, baseline }
    }

    pub fn run_on(&self, page: impl Into<Page>) -> Value {
        self.site.page("/", page);
        self.errand.run("watch")
    }

    /// What a good run on this page tells, without the site's address.
    #[track_caller]
    pub fn news(&self, page: impl Into<Page>) -> String {
        let run = self.run_on(page);
        assert_eq!(run["status"], "ok", "{run}");
        let all = run["notifications"].as_array().unwrap().iter();
        let news = all.filter(|each| each["kind"] == "change" || each["kind"] == "message");
        let bodies: Vec<&str> = news.map(|each| each["body"].as_str().unwrap()).collect();
        bodies.join("\n").replace(&self.site.url(""), "")
    }

    /// The error of a run on this page, which must fail and tell no news.
    #[track_caller]
    pub fn refusal(&self, page: impl Into<Page>) -> String {
        let run = self.run_on(page);
        assert!(run["status"] == "failed" && (run["told"] == "failure" || run["told"] == ""), "{run}");
        run["error"]["message"].as_str().unwrap().into()
    }
}

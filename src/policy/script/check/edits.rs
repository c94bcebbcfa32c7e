//! Changes to a script's text that leave every line where it was, so that errors name the user's own lines.

use oxc::span::Span;

#[derive(Default)]
pub struct Edits(Vec<(Span, String)>);

impl Edits {
    /// The line breaks that the span held follow `text`.
    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.0.push((span, text.into()));
    }

    pub fn remove(&mut self, span: Span) {
        self.replace(span, " ");
    }

    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.replace(Span::empty(at), text);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An edit that begins inside an earlier one is dropped.
    pub fn apply(mut self, source: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, !span.is_empty(), std::cmp::Reverse(span.end)));
        let (mut edited, mut done) = (String::new(), 0);
        for (span, text) in &self.0 {
            let Some(between) = source.get(done..span.start as usize) else { continue };
            edited.extend([between, text]);
            edited.extend(span.source_text(source).matches('\n'));
            done = span.end as usize;
        }
        edited + &source[done..]
    }
}

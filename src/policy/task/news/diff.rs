//! Lays two results side by side as lines: text by line, JSON by key, and tables by row.

use std::collections::HashSet;

use serde_json::Value;
use url::Url;

use super::{Comparison, compare::as_structure, ignoring, learning, pairing};
use crate::domain::{
    Noise, TaskOptions, WatchKind,
    diff::{DiffLine, LineKind},
    text::{one_line, user_pattern},
};

pub struct Differ<'a> {
    /// It sees past order and spelling, and ignores nothing else.
    plain: Comparison<'a>,
    ignoring: Comparison<'a>,
    options: &'a TaskOptions,
    noise: &'a Noise,
}

impl<'a> Differ<'a> {
    pub fn new(options: &'a TaskOptions, noise: &'a Noise, page: &'a Url) -> Self {
        Self { plain: Comparison::new(&[], page), ignoring: Comparison::new(&options.ignore, page), options, noise }
    }

    /// The option that a line's patterns belong in. A watch for new items does not compare results.
    pub fn ignore_option(options: &TaskOptions) -> &'static str {
        if options.watch.kind == Some(WatchKind::Items) { "not-matching" } else { "ignore" }
    }

    /// A watch for new items keeps only those, so its diff is all that they have been in between.
    pub fn new_items<'v>(&self, results: impl Iterator<Item = &'v Value>) -> Vec<DiffLine> {
        let unwanted: Vec<_> = self.options.watch.not_matching.iter().flat_map(|source| user_pattern(source)).collect();
        let line = |item: &Value| {
            let [title, text, link] = ["title", "text", "link"].map(|field| item[field].as_str().unwrap_or_default());
            // The patterns meet the title with the item's text on further lines.
            let [ignore_line, ignore_kind] = ignoring::for_whole(title).map(|rule| Some(format!("(?m){}", rule?)));
            let ignored = unwanted.iter().any(|pattern| pattern.is_match(&format!("{title}\n{text}")));
            let line = DiffLine::whole(LineKind::Added, one_line(&format!("{title} {link}")));
            DiffLine { ignored, ignore_line, ignore_kind, ..line }
        };
        results.filter_map(|result| result["new"].as_array()).flatten().map(line).collect()
    }

    pub fn lines(&self, old: &Value, new: &Value) -> Vec<DiffLine> {
        let mut lines = Vec::new();
        self.walk(&[], old, new, &mut lines);
        lines
    }

    fn walk(&self, path: &[&str], old: &Value, new: &Value, lines: &mut Vec<DiffLine>) {
        let label = if path.is_empty() { String::new() } else { format!("{}: ", path.join(" › ")) };
        let first = lines.len();
        match (old, new) {
            _ if let Some([old, new]) = as_structure(old, new) => self.walk(path, &old, &new, lines),
            (Value::Object(old), Value::Object(new)) => {
                for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                    let [old, new] = [old, new].map(|side| side.get(key).unwrap_or(&Value::Null));
                    self.walk(&[path, &[key]].concat(), old, new, lines);
                }
            }
            (Value::Array(old), Value::Array(new)) => self.walk_list(path, &label, [old, new], lines),
            _ if self.plain.same(old, new) => {
                lines.push(DiffLine::whole(LineKind::Same, format!("{label}{}", self.plain.in_words(new))));
            }
            _ => {
                let mut line =
                    self.line(&label, Some(old).filter(|old| !old.is_null()), Some(new).filter(|new| !new.is_null()));
                let field = path.last().map(|field| (*field).to_owned());
                line.ignore_line = line.ignore_line.filter(|_| old.is_string() && new.is_string()).or(field.clone());
                lines.push(DiffLine {
                    ignored: self.ignoring.same(old, new),
                    ignore_kind: field.or(line.ignore_kind),
                    ..line
                });
            }
        }
        if path.last().is_some_and(|field| self.options.ignore.iter().any(|ignored| ignored == field)) {
            for line in &mut lines[first..] {
                line.ignored = line.differs();
            }
        }
    }

    /// In the new order. What went stands after as many lasting items as it stood after before.
    fn walk_list(&self, path: &[&str], label: &str, [old, new]: [&[Value]; 2], lines: &mut Vec<DiffLine>) {
        let (gone, added) = (self.plain.missing(old, new), self.plain.missing(new, old));
        let (pairs, counted) = (pairing::pair_in([old, new], &gone, &added), self.counted(old, new, path.is_empty()));
        let paired: HashSet<usize> = pairs.iter().flatten().copied().collect();
        let mut unpaired = (0..gone.len()).filter(|at| !paired.contains(at)).map(|at| gone[at]).peekable();
        let (mut old_items, mut added) = (old.iter().peekable(), added.into_iter().zip(pairs).peekable());
        let mut add_removed = |lines: &mut Vec<DiffLine>, passes_one: bool| {
            if passes_one {
                old_items.next();
            }
            while let Some(item) =
                unpaired.next_if(|gone| old_items.peek().is_none_or(|next| std::ptr::eq(*next, *gone)))
            {
                old_items.next();
                lines.push(DiffLine { ignored: !counted.contains(item), ..self.line(label, Some(item), None) });
            }
        };
        add_removed(lines, false);
        for item in new {
            match added.next_if(|(added, _)| std::ptr::eq(*added, item)).map(|(_, pair)| pair.map(|at| gone[at])) {
                None => lines.push(DiffLine::whole(LineKind::Same, format!("{label}{}", self.plain.as_row(item)))),
                Some(None) => {
                    lines.push(DiffLine { ignored: !counted.contains(item), ..self.line(label, None, Some(item)) });
                    continue;
                }
                Some(Some(earlier)) if is_nested(item) => {
                    self.walk(&[path, &[pairing::name_of(item).unwrap_or_default()]].concat(), earlier, item, lines);
                }
                Some(Some(earlier)) => {
                    let ignored = !counted.contains(item) && !counted.contains(earlier);
                    lines.push(DiffLine { ignored, ..self.line(label, Some(earlier), Some(item)) });
                }
            }
            add_removed(lines, true);
        }
        // The old list is longer where it has blank items.
        for _ in old {
            add_removed(lines, true);
        }
        lines.retain(|line| line.differs() || line.new.iter().any(|piece| !piece.text.is_empty()));
    }

    /// The items whose coming or going is news.
    fn counted(&self, old: &[Value], new: &[Value], is_whole_result: bool) -> HashSet<Value> {
        if is_whole_result && *self.noise != Noise::default() {
            let may_count = self.options.watch.section.is_none();
            let left = learning::filter(&mut self.noise.clone(), &self.ignoring, [old, new], 0, may_count);
            return [left.gone, left.new].iter().filter_map(Value::as_array).flatten().cloned().collect();
        }
        self.ignoring.missing(old, new).into_iter().chain(self.ignoring.missing(new, old)).cloned().collect()
    }

    fn line(&self, label: &str, old: Option<&Value>, new: Option<&Value>) -> DiffLine {
        let shown = |value: &Value| format!("{label}{}", self.plain.as_row(value));
        let matched = |value: &Value| self.plain.as_matched(value);
        let (line, [ignore_line, ignore_kind]) = match (old, new) {
            (Some(old), Some(new)) => {
                let [by_line, by_kind] = ignoring::for_changed(&matched(old), &matched(new), !new.is_string());
                let changed_field = new
                    .as_object()
                    .and_then(|fields| fields.keys().find(|key| !self.ignoring.same(&old[*key], &new[*key])));
                (DiffLine::changed(&shown(old), &shown(new)), [by_line, changed_field.cloned().or(by_kind)])
            }
            (Some(old), None) => (DiffLine::whole(LineKind::Removed, shown(old)), ignoring::for_whole(&matched(old))),
            (None, new) => {
                let new = new.unwrap_or(&Value::Null);
                (DiffLine::whole(LineKind::Added, shown(new)), ignoring::for_whole(&matched(new)))
            }
        };
        DiffLine { ignore_line, ignore_kind, ..line }
    }
}

fn is_nested(item: &Value) -> bool {
    item.as_object().is_some_and(|fields| fields.values().any(|value| value.is_object() || value.is_array()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::diff::joined;

    fn diff(old: &Value, new: &Value, ignore: Vec<String>) -> Vec<DiffLine> {
        let options = TaskOptions { ignore, ..TaskOptions::default() };
        Differ::new(&options, &Noise::default(), &"https://a.test".parse().unwrap()).lines(old, new)
    }

    #[test]
    fn each_shape_is_laid_out_and_each_pattern_silences_its_line() {
        for (old, new, expected) in [
            (
                json!(["Club", "Closed in May", "We meet on Monday", "Bye"]),
                json!(["Club", "We meet on Friday", "Bring a friend", "Bye"]),
                " Club/-Closed in May/-We meet on Monday/+We meet on Friday/+Bring a friend/ Bye",
            ),
            (json!({"a": {"n": 1}, "b": 2}), json!({"a": {"n": 3}, "b": 2}), "-a › n: 1/+a › n: 3/ b: 2"),
            (json!(r#"{"n":1,"m":0}"#), json!(r#"{"n":3,"m":0}"#), "-n: 1/+n: 3/ m: 0"),
            (json!([["Ann", 1], ["Bo", 2]]), json!([["Bo", 2], ["Ann", 5]]), " Bo | 2/-Ann | 1/+Ann | 5"),
            (
                json!([{"n": "Pot", "p": 5}]),
                json!([{"n": "Pot", "p": 4}, {"n": "Pan"}]),
                "-n Pot, p 5/+n Pot, p 4/+n Pan",
            ),
            (
                json!("# Hi\n\n**Tip**: nap\n\nold bit"),
                json!("# Hi\n\n**Tip**: run"),
                " Hi/-Tip: nap/+Tip: run/-old bit",
            ),
        ] {
            let lines = diff(&old, &new, Vec::new());
            let sides =
                lines.iter().flat_map(DiffLine::sides).map(|(sign, pieces)| format!("{sign}{}", joined(pieces)));
            assert_eq!(sides.collect::<Vec<_>>().join("/"), expected);
            for kind in [false, true] {
                let rule =
                    |line: &DiffLine| if kind { line.ignore_kind.clone() } else { line.ignore_line.clone() }.unwrap();
                let rules: Vec<String> = lines.iter().filter(|line| line.differs()).map(rule).collect();
                let alerts = Comparison::new(&rules, &"https://a.test".parse().unwrap()).differences(&old, &new);
                assert!(
                    alerts.is_empty() && !diff(&old, &new, rules.clone()).iter().any(DiffLine::is_news),
                    "{rules:?}"
                );
            }
        }
    }
}

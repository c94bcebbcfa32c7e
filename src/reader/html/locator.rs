//! Resolves the common steps of a locator, as `assets/page/query.js` does.

use std::sync::LazyLock;

use dom_query::Matcher;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use super::{
    roles,
    text::{is_textless, matched_text, squeeze},
    tree::{Html, HtmlNode},
};
use crate::domain::{Fault, text::pattern};

/// Those that depend on the tree alone.
#[rustfmt::skip]
const PSEUDO_CLASSES: &[&str] = &[
    "not", "is", "where", "has", "root", "empty", "first-child", "last-child", "only-child", "nth-child", "nth-last-child",
    "first-of-type", "last-of-type", "only-of-type", "nth-of-type", "nth-last-of-type",
];

static QUOTED_OR_PSEUDO: LazyLock<Regex> = LazyLock::new(|| pattern(r#""[^"]*"|'[^']*'|\\.|:([\w-]*)"#));
static HAS_TEXT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(.*):has-text\((?:"([^"\\]*)"|'([^'\\]*)')\)$"#));

#[derive(Deserialize)]
#[serde(untagged)]
enum Pattern {
    Expression { source: String, flags: String },
    Text { text: String, exact: bool },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RoleOptions {
    name: Option<Pattern>,
    level: Option<u8>,
    /// `name` says this too.
    #[serde(rename = "exact")]
    _exact: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Step {
    Selector { selector: String },
    Nth { nth: isize },
    HasText { has_text: Pattern, not: Option<bool> },
    Has { has: Vec<Step>, not: Option<bool> },
    Or { or: Vec<Step> },
    And { and: Vec<Step> },
    Role { role: String, options: RoleOptions },
    Text { text: Pattern },
    Attribute { attribute: String, value: Pattern },
}

/// Where a search starts. None stands for the document.
type Scope<'h> = Option<HtmlNode<'h>>;
type Test = Box<dyn Fn(&str) -> bool>;

fn unknown() -> Fault {
    Fault::needs_browser("the script uses a kind of locator that only the browser has")
}

pub fn find<'h>(html: &'h Html, steps: &Value) -> Result<Vec<HtmlNode<'h>>, Fault> {
    resolve(html, &Vec::<Step>::deserialize(steps).map_err(|_| unknown())?, None)
}

pub fn find_in<'h>(scope: HtmlNode<'h>, selector: &str) -> Result<Vec<HtmlNode<'h>>, Fault> {
    by_selector(scope.html(), &[Some(scope)], selector)
}

fn resolve<'h>(html: &'h Html, steps: &[Step], root: Scope<'h>) -> Result<Vec<HtmlNode<'h>>, Fault> {
    let mut scopes = vec![root];
    for step in steps {
        scopes = advance(html, &scopes, step, root)?.into_iter().map(Some).collect();
    }
    Ok(scopes.into_iter().flatten().collect())
}

fn advance<'h>(html: &'h Html, scopes: &[Scope<'h>], step: &Step, root: Scope<'h>) -> Result<Vec<HtmlNode<'h>>, Fault> {
    let found = scopes.iter().flatten().copied();
    Ok(match step {
        Step::Selector { selector } => by_selector(html, scopes, selector)?,
        Step::Nth { nth } => {
            let at = usize::try_from(*nth).ok().or(scopes.len().checked_add_signed(*nth));
            Vec::from_iter(at.and_then(|at| *scopes.get(at)?))
        }
        Step::HasText { has_text, not } => {
            let test = has_text.test()?;
            found.filter(|node| test(&matched_text(*node)) != not.unwrap_or(false)).collect()
        }
        Step::Has { has, not } => {
            keep(found, |node| Ok(resolve(html, has, Some(node))?.is_empty() == not.unwrap_or(false)))?
        }
        Step::Or { or } => in_order(found.chain(resolve(html, or, root)?).collect()),
        Step::And { and } => {
            let others = resolve(html, and, root)?;
            found.filter(|node| others.iter().any(|other| other.index == node.index)).collect()
        }
        Step::Role { role, options } => {
            roles::is_known(role).then_some(()).ok_or_else(unknown)?;
            let test = options.name.as_ref().map(Pattern::test).transpose()?;
            let is_of_role = |node: &HtmlNode| {
                roles::role_of(*node) == role
                    && options.level.is_none_or(|level| roles::level_of(*node) == Some(level))
                    && !roles::is_aria_hidden(*node)
            };
            let candidates = within(html, scopes, false).into_iter().filter(is_of_role);
            keep(candidates, |node| test.as_ref().map_or(Ok(true), |test| Ok(test(&roles::name_of(node)?))))?
        }
        Step::Text { text } => by_text(html, scopes, &text.test()?),
        Step::Attribute { attribute, value } => {
            let test = value.test()?;
            within(html, scopes, false)
                .into_iter()
                .filter(|node| node.attribute(attribute).is_some_and(&test))
                .collect()
        }
    })
}

fn keep<'h>(
    nodes: impl Iterator<Item = HtmlNode<'h>>,
    test: impl Fn(HtmlNode<'h>) -> Result<bool, Fault>,
) -> Result<Vec<HtmlNode<'h>>, Fault> {
    nodes.filter_map(|node| test(node).map(|passes| passes.then_some(node)).transpose()).collect()
}

fn in_order(mut nodes: Vec<HtmlNode>) -> Vec<HtmlNode> {
    nodes.sort_by_key(|node| node.index);
    nodes.dedup_by_key(|node| node.index);
    nodes
}

/// The elements in the scopes, which are in document order, each once.
fn within<'h>(html: &'h Html, scopes: &[Scope<'h>], with_scopes: bool) -> Vec<HtmlNode<'h>> {
    let (mut elements, mut outermost) = (Vec::new(), None::<HtmlNode>);
    for scope in scopes {
        let start = scope.unwrap_or(html.root());
        if outermost.is_none_or(|outer| !outer.contains(start)) {
            let all = start.with_descendants().skip(usize::from(scope.is_some() && !with_scopes));
            elements.extend(all.filter(|node| !node.is_text()));
            outermost = Some(start);
        }
    }
    elements
}

/// The smallest elements that hold the text.
fn by_text<'h>(html: &'h Html, scopes: &[Scope<'h>], test: &Test) -> Vec<HtmlNode<'h>> {
    let holds = |node: HtmlNode| !node.is_text() && !is_textless(node) && test(&matched_text(node));
    within(html, scopes, true).into_iter().filter(|node| holds(*node) && !node.children().any(holds)).collect()
}

fn by_selector<'h>(html: &'h Html, scopes: &[Scope<'h>], selector: &str) -> Result<Vec<HtmlNode<'h>>, Fault> {
    let selector = selector.trim();
    if selector.contains(">>") {
        return Err(unknown());
    } else if let Some(text) = selector.strip_prefix("text=").filter(|text| !text.starts_with(['"', '\'', '/'])) {
        return Ok(by_text(html, scopes, &Pattern::Text { text: text.into(), exact: false }.test()?));
    }
    let mut found = Vec::new();
    for (_, chain) in split(selector.strip_prefix("css=").unwrap_or(selector), &[',']) {
        found.extend(by_chain(html, scopes, chain)?);
    }
    Ok(in_order(found))
}

/// Goes part by part, since in a locator all of a selector has to match inside the scope.
fn by_chain<'h>(html: &'h Html, scopes: &[Scope<'h>], chain: &str) -> Result<Vec<HtmlNode<'h>>, Fault> {
    let (mut scopes, mut combinator) = (scopes.to_vec(), ' ');
    for (separator, compound) in split(chain, &[' ', '\n', '\t', '>', '+', '~']) {
        combinator = if separator.is_whitespace() { combinator } else { separator };
        if compound.is_empty() {
            continue;
        }
        let (found, is_element) = (scopes.iter().flatten(), |node: &HtmlNode| !node.is_text());
        let candidates = match std::mem::replace(&mut combinator, ' ') {
            ' ' => within(html, &scopes, false),
            '>' => in_order(found.flat_map(|node| node.children()).collect()),
            '+' => in_order(found.filter_map(|node| node.following_siblings().find(is_element)).collect()),
            _ => in_order(found.flat_map(|node| node.following_siblings()).collect()),
        };
        let test = compound_test(compound)?;
        scopes = candidates.into_iter().filter(|node| test(*node)).map(Some).collect();
    }
    Ok(scopes.into_iter().flatten().collect())
}

fn compound_test(compound: &str) -> Result<impl Fn(HtmlNode) -> bool, Fault> {
    let with_text = HAS_TEXT.captures(compound);
    let native = with_text.as_ref().map_or(compound, |found| found.get(1).map_or("", |part| part.as_str()));
    let text = with_text.as_ref().and_then(|found| found.get(2).or(found.get(3)));
    let text = text.map(|text| Pattern::Text { text: text.as_str().into(), exact: false }.test()).transpose()?;
    let mut pseudo_classes = QUOTED_OR_PSEUDO.captures_iter(native).filter_map(|found| found.get(1));
    pseudo_classes.all(|name| PSEUDO_CLASSES.contains(&name.as_str())).then_some(()).ok_or_else(unknown)?;
    let matcher = Matcher::new(if native.is_empty() { "*" } else { native }).map_err(|_| unknown())?;
    Ok(move |node: HtmlNode| {
        node.matches(&matcher) && text.as_ref().is_none_or(|test| !is_textless(node) && test(&matched_text(node)))
    })
}

/// Splits outside quotes and brackets. Each part comes with the separator before it, and the first with a space.
fn split<'s>(source: &'s str, separators: &[char]) -> Vec<(char, &'s str)> {
    let (mut parts, mut from, mut separator) = (Vec::new(), 0, ' ');
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    for (at, c) in source.char_indices() {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
            '"' | '\'' => quote = Some(c),
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ if depth == 0 && separators.contains(&c) => {
                parts.push((separator, &source[from..at]));
                (from, separator) = (at + 1, c);
            }
            _ => {}
        }
    }
    parts.push((separator, &source[from..]));
    parts
}

impl Pattern {
    fn test(&self) -> Result<Test, Fault> {
        Ok(match self {
            Self::Expression { source, flags } => {
                let mut builder = RegexBuilder::new(source);
                builder.case_insensitive(flags.contains('i')).multi_line(flags.contains('m'));
                let expression = builder.dot_matches_new_line(flags.contains('s')).build().map_err(|_| unknown())?;
                Box::new(move |text| expression.is_match(text))
            }
            Self::Text { text, exact: true } => {
                let wanted = squeeze(text);
                Box::new(move |text| squeeze(text) == wanted)
            }
            Self::Text { text, exact: false } => {
                let wanted = squeeze(text).to_lowercase();
                Box::new(move |text| squeeze(text).to_lowercase().contains(&wanted))
            }
        })
    }
}

//! The static check: refuses what is dangerous, and derives what a script can do.
//!
//! It resolves scopes, so a local named `fetch` passes. It is the first layer and not the last:
//! computed names get past it, and the sandbox and the run stop those.
//! Deep nesting overflows the parser's stack, so only a worker process may call it.

mod addresses;
mod edits;
mod inspector;
mod modules;
mod owners;
mod typescript;

use std::collections::BTreeSet;

use oxc::{
    allocator::Allocator, ast::ast::Program, ast_visit::Visit, diagnostics::OxcDiagnostic, parser::Parser,
    semantic::SemanticBuilder, span::SourceType,
};

use self::inspector::{Findings, Inspector};
use crate::domain::{Abilities, Fault, FaultKind};

const MOST_PROBLEMS: usize = 30;

/// A script as it is to be run.
#[derive(Debug)]
pub struct Checked {
    pub abilities: Abilities,
    /// Plain JavaScript, line for line as the source.
    pub code: String,
    /// The function to call. None for a file of tests, or a program that launches its own browser.
    pub entry: Option<String>,
    /// It uses Playwright's modules, `expect` or `page.pause`, which other scripts are spared the loading of.
    pub needs_playwright: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    line: Option<u32>,
    message: String,
}

impl Problem {
    fn at(source: &str, offset: u32, message: String) -> Self {
        let breaks = source.bytes().take(offset as usize).filter(|byte| *byte == b'\n').count();
        Self { line: u32::try_from(breaks + 1).ok(), message }
    }
}

/// Given the sandbox's `globals`, it also refuses what is harmless but cannot run. That is for new scripts only: a stored
/// one may have such a line in a branch that is never taken.
pub fn check(source: &str, globals: Option<&BTreeSet<String>>) -> Result<Checked, Fault> {
    let allocator = Allocator::default();
    let mut program = parse_without_types(&allocator, source)?;
    let unwrapped = modules::unwrap(&program);
    if !unwrapped.edits.is_empty() {
        program =
            parse(&allocator, allocator.alloc_str(&unwrapped.edits.apply(program.source_text)), program.source_type)?;
    }
    let built = SemanticBuilder::new().with_check_syntax_error(true).build(&program);
    let (code, scoping) = (program.source_text, built.semantic.scoping());
    // In a file for Playwright, a run that the file itself calls is only a helper.
    let is_helper = scoping.root_unresolved_references().keys().any(|name| name.as_str() == "require")
        && scoping.get_root_binding("run".into()).is_some_and(|run| !scoping.symbol_is_unused(run));
    let entry = unwrapped.default_export.as_deref().unwrap_or(if is_helper { "" } else { "run" });
    let mut inspector = Inspector::new(code, scoping, entry, globals);
    inspector.visit_program(&program);
    let Findings { abilities, mut problems, needs_playwright, requires_playwright, launches } = inspector.finish();
    if let Some(error) = built.diagnostics.errors().next().filter(|_| problems.is_empty()) {
        return Err(syntax_error(code, error));
    }
    // A function that launches its own browser is a program's, and takes no page.
    let is_called = unwrapped.default_export.is_some() || !(requires_playwright && launches);
    let entry = (is_called && scoping.get_root_binding(entry.into()).is_some()).then(|| entry.to_owned());
    if entry.is_none() && !requires_playwright && problems.is_empty() {
        let message = "The script has no run function. Wrap it in: async function run(page, context) { … }".into();
        problems.push(Problem { line: None, message });
    }
    if problems.is_empty() {
        Ok(Checked { abilities, code: code.into(), entry, needs_playwright })
    } else {
        Err(refusal(problems))
    }
}

fn parse<'a>(allocator: &'a Allocator, source: &'a str, kind: SourceType) -> Result<Program<'a>, Fault> {
    let parsed = Parser::new(allocator, source, kind).parse();
    let error = parsed.diagnostics.errors().next().map(|error| syntax_error(source, error));
    error.map_or(Ok(parsed.program), Err)
}

/// JavaScript is tried first, since TypeScript reads some of it in another way.
fn parse_without_types<'a>(allocator: &'a Allocator, source: &'a str) -> Result<Program<'a>, Fault> {
    let plain = SourceType::unambiguous();
    parse(allocator, source, plain).or_else(|as_plain| match parse(allocator, source, plain.with_typescript(true)) {
        Ok(typed) => parse(allocator, allocator.alloc_str(&typescript::strip(&typed).map_err(refusal)?), plain),
        Err(as_typed) => Err(if as_typed.line >= as_plain.line { as_typed } else { as_plain }),
    })
}

fn syntax_error(source: &str, error: &OxcDiagnostic) -> Fault {
    let offset = error.labels.iter().map(|label| label.offset()).max();
    let line = offset.and_then(|offset| Problem::at(source, offset, String::new()).line);
    FaultKind::Syntax.because(format!("Syntax error: {}.", error.message.trim_end_matches('.'))).at(line)
}

/// The first problem, and the others on lines of their own.
fn refusal(mut problems: Vec<Problem>) -> Fault {
    problems.sort();
    problems.dedup();
    let first = problems.remove(0);
    let more = problems.iter().take(MOST_PROBLEMS);
    let more = more.map(|Problem { line, message }| format!("\nline {}: {message}", line.unwrap_or(1)));
    FaultKind::Refused.because(first.message + &more.collect::<String>()).at(first.line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Action, ApiUse};

    fn check(source: &str) -> Result<Abilities, Fault> {
        super::check(source, None).map(|checked| checked.abilities)
    }

    fn check_body(body: &str) -> Result<Abilities, Fault> {
        check(&format!("async function run(page, context) {{\n{body}\n}}"))
    }

    #[test]
    fn dangerous_code_is_refused_with_its_line() {
        for (body, mention) in [
            ("eval('1')", "eval"),
            ("const f = Function", "Function"),
            ("await import('os')", "import"),
            ("globalThis.fetch('/')", "globalThis"),
            ("new Proxy({}, {})", "Proxy"),
            ("with (page) {}", "with"),
            ("[].constructor", "constructor"),
            ("const {constructor: c} = run", "constructor"),
            ("({})[`__proto__`]", "__proto__"),
            ("({__proto__: page})", "__proto__"),
            ("Object.getPrototypeOf(run)", "getPrototypeOf"),
            ("Array.prototype.map = 1", "prototype"),
            ("const p = page; p.$$('a')", "locator(selector)"),
            ("for (const row of await page.locator('a').all()) row.tap()", "click()"),
            ("(x => x.evaluate(1))(page)", "extract"),
            ("page.getByRole('a').clik()", "click"),
            ("page.mouse.drag(1, 2)", "wheel"),
            ("context.secret('a' + 1)", "written out"),
            ("document.title", "locator"),
        ] {
            let fault = check_body(body).unwrap_err();
            assert_eq!((fault.kind, fault.line), (FaultKind::Refused, Some(2)), "{body}: {fault}");
            assert!(fault.message.contains(mention), "{body}: {fault}");
        }
    }

    #[test]
    fn ordinary_code_passes_and_only_reads() {
        for body in [
            "const fetch = 1, note = 'eval(x)'; return {fetch, eval: note, with: 2}",
            "class Row { constructor(n) { this.n = n } evaluate() {} } new Row(1).evaluate()",
            "Object.prototype.hasOwnProperty.call({}, 'a')",
            "const seen = new Set(); seen.clear(); Array(3).fill(0); [1].fill(2)",
            "for (const page of [1, 2]) page.toFixed(); const rows = await page.locator('a').all(); rows.length",
            "page.on('dialog', d => { d.type(); d.dismiss() }); context.state.click = context.inputs.type",
            "const item = await page.json(); return [item.content, item.request, item.type]",
            "const secret = text => text.length; secret(context.url); { const run = line => line.trim() }",
            "const package = 1; for (i = 0; i < package; i++);",
            "let x = page.locator('a'); x = await x.textContent(); x.trim()",
        ] {
            assert_eq!(check_body(body), Ok(Abilities::default()), "{body}");
        }
    }

    #[test]
    fn abilities_are_derived_through_functions() {
        let abilities = check_body(
            "const go = async it => it.click(); const {notify, totp} = context; totp(`bank`);
             await page.getByLabel('x').fill(context.secret('bank'))",
        )
        .unwrap();
        assert_eq!(abilities.actions, [Action::Click, Action::Type].into());
        assert_eq!(abilities.secrets, ["bank".to_owned()].into());
        assert!(abilities.notifies);
    }

    #[test]
    fn api_use_comes_from_calls_and_not_from_text() {
        let uses = |body| check_body(body).unwrap().uses;
        assert_eq!(uses("return ['download', 'a.status()'] // page.goto(url); context.handOver()"), ApiUse::default());
        let all = "page.on(`download`, () => {}); context.handOver('x'); return (await page.goto(context.url)) . ok ()";
        assert_eq!(
            uses(all),
            ApiUse { downloads: true, hand_over: true, readers: false, status: true, gotos: 1, ..ApiUse::default() }
        );
    }

    #[test]
    fn all_problems_are_listed_and_a_new_script_is_held_to_what_can_run() {
        let source = "import fs from 'node:fs'\nasync function run(page) {\nBuffer.from(process.env.KEY)\n\
            page.on('request', () => {}); if (typeof Deno) total = 1; return total }";
        let lines = |globals| super::check(source, globals).unwrap_err().located().lines().count();
        assert_eq!((lines(None), lines(Some(&BTreeSet::new()))), (2, 4));
        let message = super::check(source, Some(&BTreeSet::new())).unwrap_err().message;
        for part in ["context.files", "line 3: Buffer", "context.secret", "line 4: There is no event \"request\""] {
            assert!(message.contains(part), "{message}");
        }
    }

    #[test]
    fn playwrights_objects_are_followed() {
        let lead = "import { test as it, expect, chromium, Page } from '@playwright/test';\n";
        for (body, mention) in [
            ("it('a', async ({ page: tab }) => { await tab.route('**') })", "page.route"),
            ("it.beforeEach(async ({ request }) => request.get('/'))", "page.goto()"),
            ("await (await (await chromium.launch()).newContext()).addCookies([])", "--login"),
            ("await chromium.launchPersistentContext('me')", "--login"),
            ("it('a', ({ page }) => expect(page).not.toHaveTitel('a'))", "toHaveTitle"),
            ("const load = require; load('fs')", "require"),
        ] {
            let fault = check(&format!("{lead}{body}")).unwrap_err();
            assert!(fault.line == Some(2) && fault.message.contains(mention), "{body}: {fault}");
        }
        let program = "const { chromium } = require('playwright'); const SITE = 'https://a.test';
            async function run() { const page = await (await chromium.launch()).newPage();
            await page.goto(`${SITE}/login?next=${1}`); await page.mouse.down(); await page.waitForURL('**/admin/*');
            await page.goto(`https://${name}.test/`) } run()";
        let Checked { abilities, entry, .. } = super::check(program, None).unwrap();
        assert_eq!((entry, abilities.actions), (None, [Action::Click, Action::Drag].into()));
        assert_eq!(abilities.uses.addresses, ["https://a.test/login", "/admin/"]);
    }

    #[test]
    fn types_go_and_lines_stay() {
        let source = "import type { Page } from 'playwright'
            interface Row<T> {
              name: T
            }
            abstract class Base<T> implements Row<T> { private readonly a?: number = 1; name!: T; abstract b(): void }
            function over(a: string): void
            function over(this: void, a?: unknown) { let b!: number; return <string>a! }
            const pick = async <T,>(all: T[]): Promise<{
              first: T }> => ({ first: all[0] as T } satisfies object)
            export default async (page: Page) => new Map<string, number>()";
        let Checked { code, entry, .. } = super::check(source, None).unwrap();
        assert_eq!((code.lines().count(), entry.as_deref()), (10, Some("defaultExport")));
        assert_eq!(
            code.split_whitespace().collect::<String>(),
            ";;classBase{a=1;name;;};functionover(a){letb;returna}constpick=async(all)=>({first:all[0]})\
             constdefaultExport=async(page)=>newMap();"
        );
    }

    #[test]
    fn a_syntax_error_or_a_missing_run_says_so() {
        let fault = check_body("\nlet a = ;").unwrap_err();
        assert_eq!((fault.kind, fault.line), (FaultKind::Syntax, Some(3)));
        assert!(check("import fs from 'fs'; function run() {}").unwrap_err().message.contains("context.files"));
        assert!(check("let a").unwrap_err().message.contains("no run function"));
        assert!(check("const run = async page => page.evaluate(1)").is_err());
    }
}

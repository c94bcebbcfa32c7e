//! The static check: refuses what is dangerous, and derives what a script can do.
//!
//! It resolves scopes, so a local named `fetch` passes. It is the first layer and not the last:
//! computed names get past it, and the sandbox and the run stop those.
//! Deep nesting overflows the parser's stack, so only a worker process may call it.

mod inspector;
mod owners;

use oxc::{
    allocator::Allocator, ast_visit::Visit, diagnostics::OxcDiagnostic, parser::Parser, semantic::SemanticBuilder,
    span::SourceType,
};

use self::inspector::Inspector;
use crate::domain::{Abilities, Fault, FaultKind};

pub fn check(source: &str) -> Result<Abilities, Fault> {
    let line_of =
        |offset: usize| u32::try_from(source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1).ok();
    let syntax = |error: &OxcDiagnostic| {
        let line = error.labels.iter().map(|label| label.offset() as usize).max().and_then(line_of);
        FaultKind::Syntax.because(format!("Syntax error: {}.", error.message.trim_end_matches('.'))).at(line)
    };
    let allocator = Allocator::default();
    // A module is parsed too, so that `import` gets its own refusal rather than a syntax error.
    let parsed = Parser::new(&allocator, source, SourceType::unambiguous()).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        return Err(syntax(error));
    }
    let built = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
    let mut inspector = Inspector::new(built.semantic.scoping());
    inspector.visit_program(&parsed.program);
    let abilities =
        inspector.finish().map_err(|(offset, why)| FaultKind::Refused.because(why).at(line_of(offset as usize)))?;
    if let Some(error) = built.diagnostics.errors().next() {
        return Err(syntax(error));
    }
    if built.semantic.scoping().get_root_binding("run".into()).is_none() {
        let why = "The script has no run function. Wrap it in: async function run(page, context) { … }";
        return Err(FaultKind::Refused.because(why));
    }
    Ok(abilities)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Action, ApiUse};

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
            ("page.mouse.click(1, 2)", "wheel"),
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
    fn a_syntax_error_or_a_missing_run_says_so() {
        let fault = check_body("\nlet a = ;").unwrap_err();
        assert_eq!((fault.kind, fault.line), (FaultKind::Syntax, Some(3)));
        assert!(check("import fs from 'fs'; function run() {}").unwrap_err().message.starts_with("import is not"));
        assert!(check("let a").unwrap_err().message.contains("no run function"));
        assert!(check("const run = async page => page.evaluate(1)").is_err());
    }
}

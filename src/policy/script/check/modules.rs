//! Turns a module into the body of a function: Playwright's imports become `require`, and exports lose their keyword.

use oxc::{ast::ast::*, span::GetSpan};

use super::edits::Edits;

/// The name given to a default export that has none.
const DEFAULT: &str = "defaultExport";

pub fn is_playwright(module: &str) -> bool {
    matches!(module, "playwright" | "playwright-core" | "playwright-chromium" | "playwright/test" | "@playwright/test")
}

/// What a script uses in place of a module of Node's.
pub fn replacement(module: &str) -> &'static str {
    match module.trim_start_matches("node:").split('/').next().unwrap_or_default() {
        "fs" | "fs-extra" | "path" | "csv-writer" => "for files, use context.files with --workspace",
        "dotenv" | "process" | "yargs" | "commander" => {
            "use context.secret for passwords, and context.inputs for settings"
        }
        "http" | "https" | "axios" | "node-fetch" | "undici" | "nodemailer" => {
            "use page.goto() and page.json() to fetch, and context.notify to send"
        }
        "assert" => "use expect",
        "otplib" | "otpauth" => "use context.totp",
        "." | ".." => "a script is one file, so paste that one into it",
        _ => "Playwright is the only module; there are context.files, context.secret and context.inputs",
    }
}

#[derive(Default)]
pub struct Unwrapped {
    pub edits: Edits,
    pub default_export: Option<String>,
}

/// What it does not know stays, for the inspector to refuse.
pub fn unwrap(program: &Program) -> Unwrapped {
    let mut unwrapped = Unwrapped::default();
    program.hashbang.iter().for_each(|line| unwrapped.edits.remove(line.span));
    for statement in &program.body {
        let up_to = |inner: Span| Span::new(statement.span().start, inner.start);
        match statement {
            Statement::ImportDeclaration(import) if is_playwright(&import.source.value) => {
                unwrapped.edits.replace(import.span, as_require(import));
            }
            Statement::ExportDeclaration(export) => unwrapped.edits.remove(up_to(export.declaration.span())),
            Statement::ExportNamedDeclaration(export) => {
                let default = export.specifiers.iter().find(|each| each.exported.name() == "default");
                unwrapped.default_export = default.map(|each| each.local.to_string()).or(unwrapped.default_export);
                unwrapped.edits.replace(export.span, ";");
            }
            Statement::ExportDefaultDeclaration(export) => {
                let name = match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.name(),
                    ExportDefaultDeclarationKind::Identifier(identifier) => Some(identifier.name),
                    _ => None,
                };
                unwrapped.take_default(up_to(export.declaration.span()), export.span.end, name.as_deref());
            }
            Statement::ExpressionStatement(line)
                if let Expression::AssignmentExpression(set) = &line.expression
                    && set.left.span().source_text(program.source_text) == "module.exports" =>
            {
                match &set.right {
                    Expression::ObjectExpression(_) => unwrapped.edits.replace(line.span, ";"),
                    value => {
                        let name = value.get_identifier_reference().map(|identifier| identifier.name.as_str());
                        unwrapped.take_default(up_to(value.span()), line.span.end, name);
                    }
                }
            }
            _ => {}
        }
    }
    unwrapped
}

impl Unwrapped {
    fn take_default(&mut self, keywords: Span, end: u32, name: Option<&str>) {
        self.edits.replace(keywords, if name.is_some() { ";".into() } else { format!("const {DEFAULT} = ") });
        self.edits.insert(end, ";");
        self.default_export = Some(name.unwrap_or(DEFAULT).into());
    }
}

fn as_require(import: &ImportDeclaration) -> String {
    let declaration = |specifier: &ImportDeclarationSpecifier| {
        let pattern = match specifier {
            ImportDeclarationSpecifier::ImportSpecifier(named) => format!("{{ {}: {} }}", named.imported, named.local),
            ImportDeclarationSpecifier::ImportDefaultSpecifier(test) if import.source.value.ends_with("/test") => {
                format!("{{ test: {} }}", test.local)
            }
            whole => whole.local().to_string(),
        };
        format!("const {pattern} = require('playwright'); ")
    };
    import.specifiers.iter().flatten().map(declaration).chain([";".into()]).collect()
}

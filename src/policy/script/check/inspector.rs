//! The walk over a script that applies the static check's rules.

use std::collections::BTreeSet;

use oxc::{
    ast::ast::*,
    ast_visit::{Visit, walk},
    semantic::{ScopeFlags, Scoping},
    span::GetSpan,
};

use super::{
    Problem,
    addresses::Constants,
    modules,
    owners::{Owner, Owners},
};
use crate::{
    domain::{Abilities, Action, text},
    policy::script::api,
};

#[rustfmt::skip]
const REFLECTION: &[&str] = &[
    "constructor", "__proto__", "prototype", "getPrototypeOf", "setPrototypeOf", "getOwnPropertyDescriptor",
    "getOwnPropertyDescriptors", "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__",
];

fn why_not_global(name: &str) -> Option<&'static str> {
    Some(match name {
        "eval" | "Function" => "it runs text as code, which cannot be checked",
        "require" => "name the module in the call, as in require('playwright')",
        "process" => {
            "it has only exit and exitCode here; use context.secret for passwords, and context.inputs for settings"
        }
        "fetch" | "XMLHttpRequest" | "WebSocket" | "EventSource" => "use page.goto() and page.json() on a granted host",
        "Proxy" | "Reflect" | "globalThis" => "it hides what the code touches; name things directly",
        "document" | "window" | "navigator" | "localStorage" => "a script runs outside the page; use a locator",
        _ => return None,
    })
}

fn action_of(method: &str) -> Option<Action> {
    Some(match method {
        "click" | "dblclick" | "check" | "uncheck" | "setChecked" => Action::Click,
        "fill" | "clear" | "type" | "press" | "pressSequentially" | "insertText" => Action::Type,
        "selectOption" => Action::Select,
        "dragTo" | "dragAndDrop" => Action::Drag,
        "setInputFiles" => Action::Upload,
        "accept" => Action::AcceptDialog,
        _ => return None,
    })
}

#[derive(Default)]
pub struct Findings {
    pub abilities: Abilities,
    pub problems: Vec<Problem>,
    pub needs_playwright: bool,
    pub requires_playwright: bool,
    /// It launches a browser of its own.
    pub launches: bool,
}

pub struct Inspector<'s> {
    source: &'s str,
    /// Set if what cannot run is a problem too.
    globals: Option<&'s BTreeSet<String>>,
    owners: Owners<'s>,
    constants: Constants,
    found: Findings,
}

impl<'s> Inspector<'s> {
    pub fn new(source: &'s str, scoping: &'s Scoping, entry: &str, globals: Option<&'s BTreeSet<String>>) -> Self {
        let (owners, constants, found) = (Owners::new(scoping, entry), Constants::default(), Findings::default());
        Self { source, globals, owners, constants, found }
    }

    pub fn finish(self) -> Findings {
        self.found
    }

    fn refuse(&mut self, at: Span, name: &str, why: &str) {
        self.report(at, format!("{name} is not allowed: {why}."));
    }

    fn report(&mut self, at: Span, message: String) {
        // Each costs a count of the lines before it.
        if self.found.problems.len() < 100 {
            self.found.problems.push(Problem::at(self.source, at.start, message));
        }
    }

    fn require(&mut self, module: &str, at: Span) {
        if modules::is_playwright(module) {
            (self.found.needs_playwright, self.found.requires_playwright) = (true, true);
        } else {
            self.refuse(at, &format!("The module {module}"), modules::replacement(module));
        }
    }

    /// `const { test } = require(…)`, or a test's `({ page })`. A name that is never used may be a type's.
    fn unpack(&mut self, pattern: &BindingPattern, owner: Owner) {
        let BindingPattern::ObjectPattern(pattern) = pattern else { return };
        for property in &pattern.properties {
            let Some(name) = property.key.static_name().filter(|_| self.owners.is_used(&property.value)) else {
                continue;
            };
            self.property(owner, &name, property.span);
            self.owners.bind(&property.value, owner.member(&name));
        }
    }

    fn bind_fixtures(&mut self, call: &CallExpression) {
        let mut root = &call.callee;
        while self.owners.of(root) != Owner::Api("test") {
            let Some(member) = root.get_member_expr() else { return };
            root = member.object();
        }
        let functions = call.arguments.iter().filter_map(Argument::as_expression).filter_map(parameters_of);
        for fixtures in functions.filter_map(|parameters| parameters.items.first()) {
            self.unpack(&fixtures.pattern, Owner::Api("fixtures"));
        }
    }

    /// Mistakes in a call that only a run would show.
    fn check_call(&mut self, callee: &MemberExpression, name: &str, call: &CallExpression) {
        let (object, owner) = (callee.object(), self.owners.of(callee.object()));
        let is_page = owner == Owner::Api("page") || owner == Owner::Unknown && object.is_specific_id("page");
        if let Some(instead) = api::replacement(name).filter(|_| is_page && owner == Owner::Unknown) {
            self.refuse(callee.span(), &format!("page.{name}"), &format!("use {instead}"));
        }
        if let Some(event) = call.arguments.first().and_then(literal_text)
            && is_page
            && matches!(name, "on" | "once" | "off" | "waitForEvent")
            && !api::events().any(|known| known == event)
        {
            self.report(call.span, format!("There is no event {event:?}; there are {}.", text::list(api::events())));
        }
    }

    /// A property that is read, by a dot, by brackets or by destructuring.
    fn property(&mut self, owner: Owner, name: &str, at: Span) {
        if REFLECTION.contains(&name) {
            return self.refuse(at, name, "it reaches the language's internals; use plain objects and classes");
        }
        let Owner::Api(owner) = owner else { return };
        if api::members(owner).any(|member| member == name) || name == "toString" {
            self.member_used(name);
        } else if let Some(instead) = api::replacement(name) {
            self.refuse(at, &format!("{owner}.{name}"), &format!("use {instead}"));
        } else {
            let members: Vec<_> = api::members(owner).collect();
            let why = match similar::get_close_matches(name, &members, 1, 0.6).first() {
                Some(closest) => format!("there is no such method; the closest is {closest}"),
                None => format!("it has only {}", members.join(", ")),
            };
            self.refuse(at, &format!("{owner}.{name}"), &why);
        }
    }

    fn member_used(&mut self, name: &str) {
        self.found.abilities.actions.extend(action_of(name));
        self.found.needs_playwright |= name == "pause";
        self.found.launches |= name == "launch";
        self.found.abilities.uses.files |= matches!(name, "files" | "saveAs" | "setInputFiles");
        self.found.abilities.notifies |= name == "notify";
        self.found.abilities.asks |= matches!(name, "ask" | "handOver");
        self.found.abilities.uses.hand_over |= name == "handOver";
        self.found.abilities.uses.pictures |= matches!(name, "screenshot" | "pdf" | "boundingBox");
    }

    /// A call on what may be a part of the API. When in doubt, it counts.
    fn method_call(&mut self, owner: Owner, name: &str, call: &CallExpression) {
        if matches!(name, "secret" | "totp") {
            match call.arguments.first().and_then(literal_text) {
                Some(secret) => drop(self.found.abilities.secrets.insert(secret)),
                _ => self.refuse(
                    call.span,
                    "A computed secret",
                    "its name must be written out, for the approval to show",
                ),
            }
        }
        let is_mouse = call.callee.get_member_expr().and_then(|callee| callee.object().get_member_expr());
        if (owner == Owner::Api("mouse") || is_mouse.and_then(MemberExpression::static_property_name) == Some("mouse"))
            && matches!(name, "down" | "up")
        {
            self.found.abilities.actions.extend([Action::Click, Action::Drag]);
        }
        let uses = &mut self.found.abilities.uses;
        if matches!(name, "goto" | "isUp" | "waitForURL" | "toHaveURL" | "waitForResponse") {
            let address =
                call.arguments.first().and_then(|it| self.constants.address(it.as_expression()?, &self.owners));
            let is_new = |address: &String| !uses.addresses.contains(address) && uses.addresses.len() < 100;
            let address = address.filter(is_new);
            uses.addresses.extend(address);
        }
        // An image that fails may lose its size, or be replaced by a script.
        let names_image = |text: &str| ["img", "image", "src"].iter().any(|word| text.contains(word));
        uses.images |=
            matches!(name, "lines" | "readable" | "getByAltText" | "extract" | "innerHTML" | "isVisible" | "isHidden")
                || call.arguments.first().and_then(literal_text).is_some_and(|text| names_image(&text));
        match (name, call.arguments.first()) {
            ("goto", _) => uses.gotos += 1,
            ("offer" | "items" | "newItems" | "lines" | "shows" | "value" | "feed", _) | ("readable", Some(_)) => {
                uses.readers = true
            }
            ("status" | "ok", None) => uses.status = true,
            ("waitForEvent" | "on" | "once", Some(event)) => {
                uses.downloads |= literal_text(event).is_none_or(|event| event == "download");
            }
            _ => {}
        }
        let runs_page_code = name.starts_with("evaluate") || name.ends_with("$eval");
        if let Some(instead) = api::replacement(name).filter(|_| runs_page_code && owner == Owner::Unknown) {
            self.refuse(call.callee.span(), name, &format!("use {instead}"));
        }
        // A dialog's type() takes nothing.
        if name != "type" || !call.arguments.is_empty() {
            self.member_used(name);
        }
    }
}

fn parameters_of<'e, 'a>(function: &'e Expression<'a>) -> Option<&'e FormalParameters<'a>> {
    match function {
        Expression::ArrowFunctionExpression(function) => Some(&function.params),
        Expression::FunctionExpression(function) => Some(&function.params),
        _ => None,
    }
}

fn literal_text(argument: &Argument) -> Option<String> {
    match argument {
        Argument::StringLiteral(text) => Some(text.value.to_string()),
        Argument::TemplateLiteral(text) => text.single_quasi().map(|text| text.to_string()),
        _ => None,
    }
}

/// `Array.prototype.slice` in `Array.prototype.slice.call(…)`, which only borrows a method.
fn is_borrowed_method(callee: &MemberExpression) -> bool {
    let method = callee.object().get_member_expr();
    let prototype = method.and_then(|method| method.object().get_member_expr());
    matches!(callee.static_property_name(), Some("call" | "apply"))
        && method.and_then(MemberExpression::static_property_name).is_some_and(|name| !REFLECTION.contains(&name))
        && prototype.is_some_and(|prototype| {
            ["Object", "Array", "String"].iter().any(|class| prototype.is_specific_member_access(class, "prototype"))
        })
}

impl<'a> Visit<'a> for Inspector<'_> {
    fn visit_identifier_reference(&mut self, identifier: &IdentifierReference<'a>) {
        let name = identifier.name.as_str();
        if !self.owners.is_global(identifier) {
            return;
        }
        if let Some(why) = why_not_global(name) {
            self.refuse(identifier.span, name, why);
        } else if matches!(name, "expect" | "context") {
            self.found.needs_playwright = true;
        } else if name != "arguments"
            && self.globals.is_some_and(|globals| !globals.contains(name))
            && !self.owners.is_assigned(identifier)
        {
            self.report(identifier.span, format!("{name} is not defined. `errand help scripts` lists the globals."));
        }
    }

    fn visit_binary_expression(&mut self, binary: &BinaryExpression<'a>) {
        let is_main_check =
            binary.left.is_specific_member_access("require", "main") && binary.right.is_specific_id("module");
        if !is_main_check {
            walk::walk_binary_expression(self, binary);
        }
        self.found.needs_playwright |= is_main_check;
    }

    fn visit_unary_expression(&mut self, unary: &UnaryExpression<'a>) {
        // Asking whether a name exists does no harm.
        let is_question = unary.operator == UnaryOperator::Typeof && unary.argument.is_identifier_reference();
        let globals = self.globals.take_if(|_| is_question);
        walk::walk_unary_expression(self, unary);
        self.globals = self.globals.or(globals);
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        if ["exit", "exitCode"].iter().any(|name| member.is_specific_member_access("process", name)) {
            return self.found.needs_playwright = true;
        }
        walk::walk_member_expression(self, member);
        if let Some((at, name)) = member.static_property_info() {
            self.property(self.owners.of(member.object()), name, at);
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let callee = call.callee.get_member_expr();
        if callee.is_some_and(is_borrowed_method) {
            return self.visit_arguments(&call.arguments);
        }
        if let Some(module) = call.arguments.first().and_then(literal_text)
            && call.callee.is_specific_id("require")
            && self.owners.of(&call.callee) == Owner::Plain
            && call.arguments.len() == 1
        {
            return self.require(&module, call.span);
        }
        self.visit_expression(&call.callee);
        self.bind_fixtures(call);
        let target = match (callee, &call.callee) {
            (Some(member), _) => member.static_property_name().map(|name| (self.owners.of(member.object()), name)),
            (None, function) if self.owners.of(function) == Owner::SecretMaker => Some((Owner::Unknown, "secret")),
            _ => None,
        };
        if let Some((owner @ (Owner::Api(_) | Owner::Unknown), name)) = target {
            self.method_call(owner, name, call);
            if let Some(callee) = callee.filter(|_| self.globals.is_some()) {
                self.check_call(callee, name, call);
            }
        }
        self.visit_arguments(&call.arguments);
    }

    fn visit_binding_property(&mut self, property: &BindingProperty<'a>) {
        if let Some(name) = property.key.static_name() {
            self.property(Owner::Unknown, &name, property.span);
            match &*name {
                "notify" | "ask" | "handOver" => self.member_used(&name),
                "secret" | "totp" => self.owners.bind(&property.value, Owner::SecretMaker),
                _ => {}
            }
        }
        walk::walk_binding_property(self, property);
    }

    fn visit_assignment_target_property(&mut self, property: &AssignmentTargetProperty<'a>) {
        let name = match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(short) => {
                Some(short.binding.name.as_str().into())
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(long) => long.name.static_name(),
        };
        self.property(Owner::Unknown, &name.unwrap_or_default(), property.span());
        walk::walk_assignment_target_property(self, property);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        if property.key.is_specific_static_name("__proto__") {
            self.property(Owner::Plain, "__proto__", property.span);
        }
        if property.key.is_specific_static_name("baseURL") && self.found.abilities.uses.addresses.is_empty() {
            self.found.abilities.uses.addresses.extend(self.constants.address(&property.value, &self.owners));
        }
        walk::walk_object_property(self, property);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        if function.id.as_ref().is_some_and(|id| self.owners.is_run(id)) {
            self.owners.bind_run(&function.params);
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        self.constants.note(declarator, &self.owners);
        if let Some(value) = &declarator.init {
            let is_run = declarator.id.get_binding_identifier().is_some_and(|id| self.owners.is_run(id));
            match (parameters_of(value), self.owners.of(value)) {
                (Some(parameters), _) if is_run => self.owners.bind_run(parameters),
                (_, owner) => self.owners.bind(&declarator.id, owner),
            }
            if self.owners.of(value) == Owner::Api("playwright") {
                self.unpack(&declarator.id, Owner::Api("playwright"));
            }
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        if let ForStatementLeft::VariableDeclaration(declaration) = &statement.left
            && let Some(declarator) = declaration.declarations.first()
            && self.owners.of(&statement.right) == Owner::Locators
        {
            self.owners.bind(&declarator.id, Owner::Api("locator"));
        }
        walk::walk_for_of_statement(self, statement);
    }

    fn visit_with_statement(&mut self, statement: &WithStatement<'a>) {
        self.refuse(statement.span, "with", "it hides what names mean; name the object each time");
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        self.refuse(import.span, "import", "a script is one file, with only page and context");
    }

    fn visit_import_meta(&mut self, meta: &ImportMeta) {
        self.refuse(meta.span, "import", "a script is one file, with only page and context");
    }

    fn visit_module_declaration(&mut self, declaration: &ModuleDeclaration<'a>) {
        match declaration {
            ModuleDeclaration::ImportDeclaration(import) => self.require(&import.source.value, import.span),
            other => self.refuse(other.span(), "This export", "a script is one file"),
        }
    }
}

//! The walk over a script that applies the static check's rules.

use oxc::{
    ast::ast::*,
    ast_visit::{Visit, walk},
    semantic::{ScopeFlags, Scoping},
    span::GetSpan,
};

use super::owners::{Owner, Owners};
use crate::{
    domain::{Abilities, Action},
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
        "require" | "process" => "a script has no modules, and reaches nothing outside page and context",
        "fetch" | "XMLHttpRequest" | "WebSocket" | "EventSource" => "use page.goto() and page.json() on a granted host",
        "Proxy" | "Reflect" | "globalThis" => "it hides what the code touches; name things directly",
        "document" | "window" | "navigator" | "localStorage" => "a script runs outside the page; use a locator",
        "expect" => "Playwright's test runner is not here; use locator.waitFor(), or throw an error",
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

pub struct Inspector<'s> {
    owners: Owners<'s>,
    abilities: Abilities,
    /// The first offence, and where it starts.
    refusal: Option<(u32, String)>,
}

impl<'s> Inspector<'s> {
    pub fn new(scoping: &'s Scoping) -> Self {
        Self { owners: Owners::new(scoping), abilities: Abilities::default(), refusal: None }
    }

    pub fn finish(self) -> Result<Abilities, (u32, String)> {
        self.refusal.map_or(Ok(self.abilities), Err)
    }

    fn refuse(&mut self, at: Span, name: &str, why: &str) {
        self.refusal.get_or_insert_with(|| (at.start, format!("{name} is not allowed: {why}.")));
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
                None => format!("a {owner} has only {}", members.join(", ")),
            };
            self.refuse(at, &format!("{owner}.{name}"), &why);
        }
    }

    fn member_used(&mut self, name: &str) {
        self.abilities.actions.extend(action_of(name));
        self.abilities.notifies |= name == "notify";
        self.abilities.asks |= matches!(name, "ask" | "handOver");
        self.abilities.uses.hand_over |= name == "handOver";
        self.abilities.uses.pictures |= matches!(name, "screenshot" | "pdf" | "boundingBox");
    }

    /// A call on what may be a part of the API. When in doubt, it counts.
    fn method_call(&mut self, owner: Owner, name: &str, call: &CallExpression) {
        if matches!(name, "secret" | "totp") {
            match call.arguments.first().and_then(literal_text) {
                Some(secret) => drop(self.abilities.secrets.insert(secret)),
                _ => self.refuse(
                    call.span,
                    "A computed secret",
                    "its name must be written out, for the approval to show",
                ),
            }
        }
        let uses = &mut self.abilities.uses;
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
        if let Some(why) = why_not_global(&identifier.name).filter(|_| self.owners.is_global(identifier)) {
            self.refuse(identifier.span, &identifier.name, why);
        }
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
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
        self.visit_expression(&call.callee);
        let target = match (callee, &call.callee) {
            (Some(member), _) => member.static_property_name().map(|name| (self.owners.of(member.object()), name)),
            (None, function) if self.owners.of(function) == Owner::SecretMaker => Some((Owner::Unknown, "secret")),
            _ => None,
        };
        if let Some((owner @ (Owner::Api(_) | Owner::Unknown), name)) = target {
            self.method_call(owner, name, call);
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
        walk::walk_object_property(self, property);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        if function.id.as_ref().is_some_and(|id| self.owners.is_run(id)) {
            self.owners.bind_run(&function.params);
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        match &declarator.init {
            Some(Expression::ArrowFunctionExpression(function))
                if declarator.id.get_binding_identifier().is_some_and(|id| self.owners.is_run(id)) =>
            {
                self.owners.bind_run(&function.params);
            }
            Some(value) => self.owners.bind(&declarator.id, self.owners.of(value)),
            None => {}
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
        let word = if matches!(declaration, ModuleDeclaration::ImportDeclaration(_)) { "import" } else { "export" };
        self.refuse(declaration.span(), word, "a script is one file, with a plain function named run");
    }
}

//! Works out which object of the API an expression is, as far as that can be told.

use std::collections::HashMap;

use oxc::{
    ast::ast::{BindingIdentifier, BindingPattern, CallExpression, Expression, FormalParameters, IdentifierReference},
    semantic::{Scoping, SymbolId},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// An object with a section in the reference.
    Api(&'static str),
    Locators,
    /// `secret` or `totp`, taken out of the context.
    SecretMaker,
    /// Certainly not a part of the API.
    Plain,
    Unknown,
}

impl Owner {
    pub fn member(self, name: &str) -> Self {
        let Self::Api(owner) = self else { return Self::Unknown };
        Self::Api(match (owner, name) {
            ("page", "keyboard") => "keyboard",
            ("page", "mouse") => "mouse",
            ("context" | "browserContext", "files") => "files",
            ("context" | "browserContext", "state" | "inputs") => return Self::Plain,
            ("playwright", "chromium") => "chromium",
            ("playwright", "test") => "test",
            ("playwright", "expect") => "expect",
            ("fixtures", "page") => "page",
            ("fixtures", "context") => "browserContext",
            ("fixtures", "browser") => "browser",
            ("expectation", "not") => "expectation",
            _ => return Self::Unknown,
        })
    }
}

pub struct Owners<'s> {
    scoping: &'s Scoping,
    /// The function that is given the page and the context.
    entry: Option<SymbolId>,
    symbols: HashMap<SymbolId, Owner>,
}

impl<'s> Owners<'s> {
    pub fn new(scoping: &'s Scoping, entry: &str) -> Self {
        Self { scoping, entry: scoping.get_root_binding(entry.into()), symbols: HashMap::new() }
    }

    pub fn is_global(&self, identifier: &IdentifierReference) -> bool {
        self.symbol(identifier).is_none()
    }

    pub fn symbol(&self, identifier: &IdentifierReference) -> Option<SymbolId> {
        self.scoping.get_reference(identifier.reference_id()).symbol_id()
    }

    pub fn bind(&mut self, pattern: &BindingPattern, owner: Owner) {
        if let BindingPattern::BindingIdentifier(identifier) = pattern
            && !self.scoping.symbol_is_mutated(identifier.symbol_id())
        {
            self.symbols.insert(identifier.symbol_id(), owner);
        }
    }

    pub fn is_run(&self, name: &BindingIdentifier) -> bool {
        self.entry == Some(name.symbol_id())
    }

    pub fn bind_run(&mut self, parameters: &FormalParameters) {
        for (parameter, owner) in parameters.items.iter().zip(["page", "context"]) {
            self.bind(&parameter.pattern, Owner::Api(owner));
        }
    }

    pub fn is_used(&self, pattern: &BindingPattern) -> bool {
        pattern.get_binding_identifier().is_none_or(|name| !self.scoping.symbol_is_unused(name.symbol_id()))
    }

    /// Without `let`, which outside a module makes a global.
    pub fn is_assigned(&self, global: &IdentifierReference) -> bool {
        let uses = self.scoping.root_unresolved_references().get(&global.name);
        uses.is_some_and(|uses| uses.iter().any(|id| self.scoping.get_reference(*id).is_write()))
    }

    pub fn of(&self, expression: &Expression) -> Owner {
        match expression.without_parentheses() {
            Expression::Identifier(identifier) => match self.symbol(identifier) {
                Some(symbol) => self.symbols.get(&symbol).copied().unwrap_or(Owner::Unknown),
                None if identifier.name == "context" => Owner::Api("context"),
                None if identifier.name == "expect" => Owner::Api("expect"),
                None => Owner::Plain,
            },
            Expression::AwaitExpression(awaited) => self.of(&awaited.argument),
            Expression::CallExpression(call) => self.of_call(call),
            Expression::StaticMemberExpression(member) => self.of(&member.object).member(&member.property.name),
            // A promise may well resolve to a locator.
            Expression::NewExpression(new) if new.callee.is_specific_id("Promise") => Owner::Unknown,
            Expression::NewExpression(_) | Expression::ArrayExpression(_) | Expression::ObjectExpression(_) => {
                Owner::Plain
            }
            _ => Owner::Unknown,
        }
    }

    fn of_call(&self, call: &CallExpression) -> Owner {
        let Expression::StaticMemberExpression(callee) = &call.callee else {
            return match self.of(&call.callee) {
                Owner::Api("expect") => Owner::Api("expectation"),
                Owner::Plain if call.callee.is_specific_id("require") => Owner::Api("playwright"),
                _ if call.callee.is_specific_id("Array") => Owner::Plain,
                _ => Owner::Unknown,
            };
        };
        match (self.of(&callee.object), callee.property.name.as_str()) {
            (Owner::Plain, "from") if callee.object.is_specific_id("Array") => Owner::Plain,
            (Owner::Api(_), "locator" | "filter" | "or" | "and") => Owner::Api("locator"),
            (Owner::Api(_), name) if name.starts_with("getBy") => Owner::Api("locator"),
            (Owner::Api(_), "frameLocator" | "contentFrame") => Owner::Api("frame"),
            (same @ Owner::Api(_), "first" | "last" | "nth") => same,
            (Owner::Api("chromium"), "launch") => Owner::Api("browser"),
            (Owner::Api("browser"), "newContext") => Owner::Api("browserContext"),
            (Owner::Api(_), "newPage") => Owner::Api("page"),
            (Owner::Api("page"), "waitForResponse") => Owner::Api("response"),
            (Owner::Api("expect"), "soft" | "poll") => Owner::Api("expectation"),
            (Owner::Api("locator"), "all") => Owner::Locators,
            (Owner::Api("page"), "json" | "structuredData") => Owner::Plain,
            _ => Owner::Unknown,
        }
    }
}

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

pub struct Owners<'s> {
    scoping: &'s Scoping,
    symbols: HashMap<SymbolId, Owner>,
}

impl<'s> Owners<'s> {
    pub fn new(scoping: &'s Scoping) -> Self {
        Self { scoping, symbols: HashMap::new() }
    }

    pub fn is_global(&self, identifier: &IdentifierReference) -> bool {
        self.symbol(identifier).is_none()
    }

    fn symbol(&self, identifier: &IdentifierReference) -> Option<SymbolId> {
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
        self.scoping.get_root_binding("run".into()) == Some(name.symbol_id())
    }

    pub fn bind_run(&mut self, parameters: &FormalParameters) {
        for (parameter, owner) in parameters.items.iter().zip(["page", "context"]) {
            self.bind(&parameter.pattern, Owner::Api(owner));
        }
    }

    pub fn of(&self, expression: &Expression) -> Owner {
        match expression.without_parentheses() {
            Expression::Identifier(identifier) => match self.symbol(identifier) {
                Some(symbol) => self.symbols.get(&symbol).copied().unwrap_or(Owner::Unknown),
                None => Owner::Plain,
            },
            Expression::AwaitExpression(awaited) => self.of(&awaited.argument),
            Expression::CallExpression(call) => self.of_call(call),
            Expression::StaticMemberExpression(member) => {
                match (self.of(&member.object), member.property.name.as_str()) {
                    (Owner::Api("page"), "keyboard") => Owner::Api("keyboard"),
                    (Owner::Api("page"), "mouse") => Owner::Api("mouse"),
                    (Owner::Api("context"), "files") => Owner::Api("files"),
                    (Owner::Api("context"), "state" | "inputs") => Owner::Plain,
                    _ => Owner::Unknown,
                }
            }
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
            return if call.callee.is_specific_id("Array") { Owner::Plain } else { Owner::Unknown };
        };
        match (self.of(&callee.object), callee.property.name.as_str()) {
            (Owner::Plain, "from") if callee.object.is_specific_id("Array") => Owner::Plain,
            (Owner::Api(_), "locator" | "filter" | "or" | "and") => Owner::Api("locator"),
            (Owner::Api(_), name) if name.starts_with("getBy") => Owner::Api("locator"),
            (Owner::Api(_), "frameLocator" | "contentFrame") => Owner::Api("frame"),
            (same @ Owner::Api(_), "first" | "last" | "nth") => same,
            (Owner::Api("locator"), "all") => Owner::Locators,
            (Owner::Api("page"), "json" | "structuredData") => Owner::Plain,
            _ => Owner::Unknown,
        }
    }
}

//! Reads the addresses that a script's source spells out, so that their grants can be asked for before it runs.

use std::collections::HashMap;

use oxc::{ast::ast::*, semantic::SymbolId};

use super::owners::Owners;

/// Stands for a part that is only known at run time.
const UNKNOWN: char = '\0';
const LONGEST: usize = 2000;

#[derive(Default)]
pub struct Constants(HashMap<SymbolId, String>);

impl Constants {
    pub fn note(&mut self, declarator: &VariableDeclarator, owners: &Owners) {
        if let Some((name, value)) = declarator.id.get_binding_identifier().zip(declarator.init.as_ref()) {
            self.0.insert(name.symbol_id(), self.text(value, owners));
        }
    }

    /// A whole address, or a path on a host that the source does not give.
    pub fn address(&self, expression: &Expression, owners: &Owners) -> Option<String> {
        let text = self.text(expression, owners).replace('*', "\0");
        let mut parts = text.trim_start_matches(UNKNOWN).split(UNKNOWN);
        let (known, is_cut) = (parts.next()?.split('?').next()?, parts.next().is_some());
        let has_host = known.starts_with("http") && known.matches('/').count() >= 2 + usize::from(is_cut);
        (has_host || known.starts_with('/')).then(|| known.into())
    }

    fn text(&self, expression: &Expression, owners: &Owners) -> String {
        let of = |inner| self.text(inner, owners);
        let text = match expression.without_parentheses() {
            Expression::StringLiteral(text) => Some(text.value.to_string()),
            Expression::Identifier(name) => owners.symbol(name).and_then(|symbol| self.0.get(&symbol)).cloned(),
            Expression::BinaryExpression(sum) if sum.operator == BinaryOperator::Addition => {
                Some(of(&sum.left) + &of(&sum.right))
            }
            Expression::TemplateLiteral(template) => {
                let values = template.expressions.iter().map(of).chain([String::new()]);
                Some(
                    template
                        .quasis
                        .iter()
                        .zip(values)
                        .map(|(part, value)| format!("{}{value}", part.value.raw))
                        .collect(),
                )
            }
            Expression::NewExpression(new) if new.callee.is_specific_id("URL") => {
                new.arguments.first().and_then(Argument::as_expression).map(of)
            }
            Expression::StaticMemberExpression(member) if member.property.name == "href" => Some(of(&member.object)),
            _ => None,
        };
        text.filter(|text| text.len() < LONGEST).unwrap_or_else(|| UNKNOWN.into())
    }
}

//! Takes the types out of TypeScript in place. A compiler would print the script anew, with other line numbers.

use oxc::{
    ast::ast::*,
    ast_visit::{Visit, walk},
    semantic::ScopeFlags,
    span::GetSpan,
};

use super::{Problem, edits::Edits};

const MODIFIERS: [&str; 6] = ["public", "protected", "private", "readonly", "override", "abstract"];
/// Numbers the members that have no value, and adds the way back from a number to its name.
const MAKE_ENUM: &str = "(members => { let next = 0; for (const [name, given] of Object.entries(members)) { \
    const value = members[name] = given ?? next; if (typeof value === 'number') { members[value] = name; \
    next = value + 1; } } return members; })";

pub fn strip(program: &Program) -> Result<String, Vec<Problem>> {
    let mut stripper = Stripper { source: program.source_text, edits: Edits::default(), problems: Vec::new() };
    stripper.visit_program(program);
    let Stripper { source, edits, problems } = stripper;
    if problems.is_empty() { Ok(edits.apply(source)) } else { Err(problems) }
}

struct Stripper<'s> {
    source: &'s str,
    edits: Edits,
    problems: Vec<Problem>,
}

impl Stripper<'_> {
    fn refuse(&mut self, at: Span, message: &str) {
        self.problems.push(Problem::at(self.source, at.start, message.into()));
    }

    /// The span of `mark`, if it is what comes next after `at`.
    fn following(&self, at: u32, mark: char) -> Option<Span> {
        let rest = &self.source[at as usize..];
        let gap = rest.find(|letter: char| !letter.is_whitespace() && letter != ']')?;
        rest[gap..].starts_with(mark).then(|| Span::sized(at + gap as u32, 1))
    }

    fn remove_following(&mut self, at: u32, mark: char) {
        if let Some(span) = self.following(at, mark) {
            self.edits.remove(span);
        }
    }

    fn remove_modifiers(&mut self, before_name: Span) {
        let text = before_name.source_text(self.source);
        for (at, word) in MODIFIERS.iter().flat_map(|word| text.match_indices(word)) {
            self.edits.remove(Span::sized(before_name.start + at as u32, word.len() as u32));
        }
    }
}

fn has_no_value(declaration: &Declaration) -> bool {
    let is_overload = matches!(declaration, Declaration::FunctionDeclaration(function) if function.body.is_none());
    declaration.is_type() || declaration.declare() || is_overload
}

fn only_declares(statement: &Statement) -> bool {
    match statement {
        Statement::ImportDeclaration(import) => {
            let is_type = |specifier: &ImportDeclarationSpecifier| matches!(specifier, ImportDeclarationSpecifier::ImportSpecifier(named) if named.import_kind.is_type());
            import.import_kind.is_type() || import.specifiers.as_ref().is_some_and(|all| all.iter().all(is_type))
        }
        Statement::ExportDeclaration(export) => has_no_value(&export.declaration),
        Statement::ExportNamedDeclaration(export) => export.export_kind.is_type(),
        other => other.as_declaration().is_some_and(has_no_value),
    }
}

impl<'a> Visit<'a> for Stripper<'_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        match only_declares(statement) {
            // The next line must not continue the one before.
            true => self.edits.replace(statement.span(), ";"),
            false => walk::walk_statement(self, statement),
        }
    }

    fn visit_import_specifier(&mut self, specifier: &ImportSpecifier<'a>) {
        if specifier.import_kind.is_type() {
            self.edits.remove(specifier.span);
            self.remove_following(specifier.span.end, ',');
        }
    }

    fn visit_ts_type_annotation(&mut self, annotation: &TSTypeAnnotation<'a>) {
        self.edits.remove(annotation.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, parameters: &TSTypeParameterDeclaration<'a>) {
        self.edits.remove(parameters.span);
    }

    fn visit_ts_type_parameter_instantiation(&mut self, arguments: &TSTypeParameterInstantiation<'a>) {
        self.edits.remove(arguments.span);
    }

    fn visit_ts_this_parameter(&mut self, parameter: &TSThisParameter<'a>) {
        self.edits.remove(parameter.span);
        self.remove_following(parameter.span.end, ',');
    }

    fn visit_ts_as_expression(&mut self, cast: &TSAsExpression<'a>) {
        self.edits.remove(Span::new(cast.expression.span().end, cast.span.end));
        self.visit_expression(&cast.expression);
    }

    fn visit_ts_satisfies_expression(&mut self, cast: &TSSatisfiesExpression<'a>) {
        self.edits.remove(Span::new(cast.expression.span().end, cast.span.end));
        self.visit_expression(&cast.expression);
    }

    fn visit_ts_non_null_expression(&mut self, cast: &TSNonNullExpression<'a>) {
        self.edits.remove(Span::new(cast.expression.span().end, cast.span.end));
        self.visit_expression(&cast.expression);
    }

    fn visit_ts_type_assertion(&mut self, cast: &TSTypeAssertion<'a>) {
        self.edits.remove(Span::new(cast.span.start, cast.expression.span().start));
        self.visit_expression(&cast.expression);
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        // No line may end between the parameters and the arrow, so the bracket moves behind the type's lines.
        if let Some(returned) = &arrow.return_type {
            self.edits.remove(Span::sized(arrow.params.span.end - 1, 1));
            self.edits.insert(returned.span.end, ")");
        }
        walk::walk_arrow_function_expression(self, arrow);
    }

    fn visit_formal_parameter(&mut self, parameter: &FormalParameter<'a>) {
        self.remove_modifiers(Span::new(parameter.span.start, parameter.pattern.span().start));
        self.remove_following(parameter.pattern.span().end, '?');
        walk::walk_formal_parameter(self, parameter);
    }

    /// A constructor's parameters that have a modifier are fields too.
    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        let fields = function.params.items.iter().filter(|parameter| parameter.has_modifier());
        let names = fields.filter_map(|parameter| parameter.pattern.get_identifier_name());
        let assignments: String = names.map(|name| format!(";this.{name} = {name};")).collect();
        if let Some(body) = function.body.as_ref().filter(|_| !assignments.is_empty()) {
            let calls_super = |statement: &&Statement| matches!(statement, Statement::ExpressionStatement(line) if line.expression.is_super_call_expression());
            let at = body.statements.iter().find(calls_super).map_or(body.span.start + 1, |call| call.span().end);
            self.edits.insert(at, assignments);
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if declarator.definite {
            self.remove_following(declarator.id.span().end, '!');
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        if class.r#abstract {
            self.remove_modifiers(Span::sized(class.span.start, "abstract".len() as u32));
        }
        if let Some(first) = class.implements.first()
            && let Some(keyword) = self.source[..first.span.start as usize].rfind("implements")
        {
            self.edits.remove(Span::new(keyword as u32, class.body.span.start));
        }
        walk::walk_class(self, class);
    }

    fn visit_class_element(&mut self, element: &ClassElement<'a>) {
        let only_declares = match element {
            ClassElement::MethodDefinition(method) => method.value.body.is_none(),
            ClassElement::PropertyDefinition(field) => field.declare || field.r#type.is_abstract(),
            other => matches!(other, ClassElement::TSIndexSignature(_)),
        };
        if only_declares {
            return self.edits.replace(element.span(), ";");
        }
        if let Some(name) = element.property_key().map(GetSpan::span) {
            self.remove_modifiers(Span::new(element.span().start, name.start));
            ['?', '!'].into_iter().for_each(|mark| self.remove_following(name.end, mark));
        }
        walk::walk_class_element(self, element);
    }

    fn visit_ts_enum_declaration(&mut self, declaration: &TSEnumDeclaration<'a>) {
        let body = &declaration.body;
        let head = format!("const {} = {MAKE_ENUM}(", declaration.id.name);
        self.edits.replace(Span::new(declaration.span.start, body.span.start), head);
        for member in &body.members {
            let name_end = member.id.span().end;
            match &member.initializer {
                Some(value) => self.edits.replace(Span::new(name_end, value.span().start), ": "),
                None => self.edits.insert(name_end, ": null"),
            }
        }
        self.edits.insert(body.span.end, ");");
        walk::walk_ts_enum_body(self, body);
    }

    fn visit_ts_namespace_declaration(&mut self, namespace: &TSNamespaceDeclaration<'a>) {
        self.refuse(namespace.span, "A namespace is not supported: declare its members at the top of the file.");
    }
}

//! Reads bindings that are written with ctypes or cffi.

use std::collections::HashMap;

use indexmap::IndexMap;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::binding::{self, Binding, BoundAs};
use super::shapes::Shape;
use super::{lexemes, parser};
use crate::base::Result;
use crate::base::text::without_bom;
use crate::files::Document;
use crate::registry::python_parser;

const LOADERS: [&str; 6] =
    ["CDLL", "LoadLibrary", "dlopen", "load_library", "shared_library", "WinDLL"];

pub(super) fn may_bind(text: &str) -> bool {
    // The library may be loaded in another module.
    let imports_library = |line: &str| {
        let names = line.split_once(" import ").map_or("", |(_, names)| names);
        names.split([',', ' ']).any(|name| name.trim_matches('_') == "lib")
    };
    ["ctypes", "cffi"].iter().any(|word| text.contains(word)) || text.lines().any(imports_library)
}

/// It needs a stack of [`python_parser::STACK_SIZE`].
pub(super) fn read(document: &Document) -> Result<Vec<Binding>> {
    let source = without_bom(&document.text);
    let parsed = python_parser::parse(&document.path, source)?;
    let mut reader = Reader {
        document,
        source,
        class: None,
        types: HashMap::new(),
        texts: HashMap::new(),
        libraries: Vec::new(),
        handles: HashMap::new(),
        functions: IndexMap::new(),
        bindings: Vec::new(),
    };
    reader.visit_body(&parsed.syntax().body);
    Ok(reader.bindings.into_iter().chain(reader.functions.into_values()).collect())
}

struct Reader<'a> {
    document: &'a Document,
    source: &'a str,
    class: Option<&'a str>,
    /// The names that the module gives to types.
    types: HashMap<&'a str, Shape>,
    texts: HashMap<&'a str, &'a ast::ExprStringLiteral>,
    /// The variables that hold a loaded library.
    libraries: Vec<&'a str>,
    /// The variables that hold one of its functions.
    handles: HashMap<&'a str, &'a str>,
    functions: IndexMap<&'a str, Binding>,
    bindings: Vec<Binding>,
}

impl<'a> Visitor<'a> for Reader<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::ClassDef(class) => {
                let name = class.name.as_str();
                self.types.insert(name, Shape::Named(name.to_owned(), Vec::new()));
                let outer = self.class.replace(name);
                visitor::walk_stmt(self, statement);
                self.class = outer;
                return;
            }
            // The module is ready for a function that it only looks up here to be missing.
            Stmt::Try(attempt) if attempt.handlers.iter().any(|it| self.catches_absence(it)) => {
                let known = self.functions.len();
                visitor::walk_stmt(self, statement);
                let mut found = self.functions.split_off(known);
                found.retain(|_, it| {
                    !matches!(it.bound, BoundAs::Function { parameters: None, .. })
                });
                self.functions.extend(found);
                return;
            }
            Stmt::Assign(assign) => {
                assign.targets.iter().for_each(|it| self.assign(it, &assign.value))
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assign(target, value)
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Call(call) => self.call(call),
            Expr::Attribute(attribute) if self.is_library(&attribute.value) => {
                self.function(attribute.attr.as_str(), expression);
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Reader<'a> {
    fn position(&self, offset: usize) -> String {
        self.document.position(offset + self.document.text.len() - self.source.len())
    }

    fn text(&self, expression: &Expr) -> &'a str {
        &self.source[expression.start().to_usize()..expression.end().to_usize()]
    }

    fn catches_absence(&self, handler: &ast::ExceptHandler) -> bool {
        let ast::ExceptHandler::ExceptHandler(handler) = handler;
        handler.type_.as_ref().is_some_and(|caught| self.text(caught).contains("AttributeError"))
    }

    fn is_library(&self, expression: &'a Expr) -> bool {
        let is_named_so = |name: &str| {
            name.trim_matches('_').to_lowercase().ends_with("lib")
                && name.len() < 6
                && name != "zlib"
        };
        last_name(expression)
            .is_some_and(|name| self.libraries.contains(&name) || is_named_so(name))
    }

    fn function(&mut self, name: &'a str, at: &Expr) -> &mut Binding {
        let offset = at.start().to_usize() + self.document.text.len() - self.source.len();
        let document = self.document;
        self.functions.entry(name).or_insert_with(|| Binding {
            name: name.to_owned(),
            position: document.position(offset),
            bound: BoundAs::Function { parameters: None, returns: Shape::Unknown },
        })
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr) {
        let owner = target.as_attribute_expr().and_then(|it| last_name(&it.value));
        let Some(name) = last_name(target) else { return };
        match (name, owner) {
            ("_fields_", _) => self.mirror(owner.or(self.class), value),
            ("argtypes" | "restype", Some(owner)) => {
                let function = self.handles.get(owner).copied().unwrap_or(owner);
                let listed = self.parameters(value);
                let shape = self.shape(value);
                if let BoundAs::Function { parameters, returns } =
                    &mut self.function(function, target).bound
                {
                    if name == "argtypes" { *parameters = listed } else { *returns = shape }
                }
            }
            _ => self.define(name, value),
        }
    }

    fn define(&mut self, name: &'a str, value: &'a Expr) {
        let text = self.text(value);
        let callee = value.as_call_expr().map_or("", |call| self.text(&call.func));
        if LOADERS.iter().any(|loader| callee.ends_with(loader)) {
            self.libraries.push(name);
        } else if let Expr::StringLiteral(literal) = value {
            self.texts.insert(name, literal);
        } else if let Some(attribute) =
            value.as_attribute_expr().filter(|it| self.is_library(&it.value))
        {
            self.handles.insert(name, attribute.attr.as_str());
        } else if text.len() < 40
            && let Some(number) = lexemes::number(&lexemes::read(text, |_| None).words)
        {
            let position = self.position(value.start().to_usize());
            let in_enum = self.class.map(|class| binding::enumerator_name(class, name));
            for name in in_enum.into_iter().chain([name.to_owned()]) {
                let bound = BoundAs::Constant(number);
                self.bindings.push(Binding { name, position: position.clone(), bound });
            }
        } else {
            let shape = self.shape(value);
            if shape != Shape::Unknown {
                self.types.insert(name, shape);
            }
        }
    }

    fn call(&mut self, call: &'a ast::ExprCall) {
        match &call.arguments.args[..] {
            [library, name @ Expr::StringLiteral(text)]
                if last_name(&call.func) == Some("getattr") && self.is_library(library) =>
            {
                self.function(text.value.to_str(), name);
            }
            [first, ..] if last_name(&call.func) == Some("cdef") => {
                let named = || self.texts.get(last_name(first)?).copied();
                let Some(text) = first.as_string_literal_expr().or_else(named) else { return };
                let declarations = text.value.to_str();
                let first = crate::base::text::line_at(self.source, text.start().to_usize());
                let path = &self.document.path;
                let position = |at| {
                    format!("{path}:{}", first + crate::base::text::line_at(declarations, at) - 1)
                };
                let mut bindings = binding::of_header(parser::parse(declarations), position);
                // With `...;` in a struct, cffi asks the compiler for the layout.
                bindings.retain(|it| {
                    !matches!(it.bound, BoundAs::Mirror(_)) || !declarations.contains("...;")
                });
                self.bindings.extend(bindings);
            }
            // A project's own helper, as in `bind("name", [c_int], c_bool)`.
            [name @ Expr::StringLiteral(text), listed @ Expr::List(_), rest @ ..] => {
                let parameters = self.parameters(listed);
                let returns = rest.first().map_or(Shape::Unknown, |it| self.shape(it));
                self.function(text.value.to_str(), name).bound =
                    BoundAs::Function { parameters, returns };
            }
            _ => {}
        }
    }

    fn mirror(&mut self, class: Option<&str>, value: &'a Expr) {
        let field = |item: &'a Expr| match elements(item)? {
            [Expr::StringLiteral(name), declared, rest @ ..] => {
                let shape = if rest.is_empty() { self.shape(declared) } else { Shape::Unknown };
                Some((name.value.to_str().to_owned(), shape))
            }
            _ => None,
        };
        let fields =
            elements(value).and_then(|items| items.iter().map(field).collect::<Option<Vec<_>>>());
        if let Some((class, fields)) = class.zip(fields).filter(|(_, fields)| !fields.is_empty()) {
            let position = self.position(value.start().to_usize());
            self.bindings.push(Binding {
                name: class.to_owned(),
                position,
                bound: BoundAs::Mirror(fields),
            });
        }
    }

    fn parameters(&self, value: &'a Expr) -> Option<Vec<(Shape, String)>> {
        let items = elements(value).filter(|items| !items.iter().any(Expr::is_starred_expr))?;
        Some(items.iter().map(|item| (self.shape(item), self.text(item).to_owned())).collect())
    }

    fn shape(&self, expression: &'a Expr) -> Shape {
        match expression {
            Expr::NoneLiteral(_) => Shape::Void,
            Expr::BinOp(ast::ExprBinOp { left, op: ast::Operator::Mult, right, .. }) => {
                match self.shape(left) {
                    Shape::Unknown => Shape::Unknown,
                    item => Shape::Array(Box::new(item), self.text(right).parse().ok()),
                }
            }
            Expr::Call(call) => match last_name(&call.func) {
                Some("POINTER" | "ndpointer") => Shape::pointer(),
                Some("CFUNCTYPE" | "WINFUNCTYPE") => {
                    let all = call.arguments.args.iter().take(64).map(|it| match self.shape(it) {
                        // What a callback takes is only passed on.
                        Shape::Pointer(_) => Shape::pointer(),
                        shape => shape,
                    });
                    Shape::Pointer(Box::new(Shape::Function(all.collect())))
                }
                _ => Shape::Unknown,
            },
            _ => match last_name(expression) {
                Some("c_void_p" | "c_char_p" | "c_wchar_p") => Shape::pointer(),
                Some(name) if name.starts_with("c_") && !self.types.contains_key(name) => {
                    Shape::built_in(name).unwrap_or(Shape::Unknown)
                }
                name => match name.and_then(|name| self.types.get(name)) {
                    // Arrays of arrays would otherwise nest without end.
                    Some(Shape::Array(item, _)) if matches!(**item, Shape::Array(..)) => {
                        Shape::Unknown
                    }
                    known => known.cloned().unwrap_or(Shape::Unknown),
                },
            },
        }
    }
}

fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}

fn elements(expression: &Expr) -> Option<&[Expr]> {
    match expression {
        Expr::List(list) => Some(&list.elts),
        Expr::Tuple(tuple) => Some(&tuple.elts),
        _ => None,
    }
}

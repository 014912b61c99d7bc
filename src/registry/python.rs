//! The few facts that we need from one Python file.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

use ruff_text_size::Ranged;

use super::python_parser::parse;
use crate::base::Result;
use crate::base::text::{line_at, without_bom};

/// The classes, imports and tables of one Python file.
#[derive(Default)]
pub struct Module {
    pub classes: Vec<Class>,
    /// Absolute, or with leading dots. `from a import b` gives both `a` and `a.b`.
    pub imports: Vec<String>,
    /// `TEXT_MODEL_MAP`: Hugging Face architecture, and module.
    pub text_model_map: Option<Vec<(String, String)>>,
    /// `MODEL_ARCH_NAMES`: member of `MODEL_ARCH`, and GGUF name.
    pub arch_names: Option<Vec<(String, String)>>,
}

/// A class definition, reduced to what decides its architecture.
#[derive(Clone, Debug)]
pub struct Class {
    pub name: String,
    pub line: usize,
    /// How deep in other statements it is defined.
    pub depth: usize,
    pub bases: Vec<String>,
    /// The member of `MODEL_ARCH` that its body gives as `model_arch`.
    pub arch: Option<String>,
    pub registers: Vec<String>,
    pub reassigns: Vec<Reassignment>,
}

/// `self.model_arch = …` in a method.
#[derive(Clone, Debug)]
pub struct Reassignment {
    pub line: usize,
    /// Empty when the value isn't spelled out.
    pub members: Vec<String>,
    /// Directly in `__init__`, under no condition.
    pub always: bool,
}

pub fn scan(path: &str, source: &str) -> Result<Module> {
    let source = without_bom(source);
    let parsed = parse(path, source)?;
    let mut scanner = Scanner {
        source,
        counted_to: 0,
        line: 1,
        module: Module::default(),
        depth: 0,
        class: None,
        init_depth: None,
    };
    scanner.visit_body(parsed.suite());
    // This is the order in which `ast.walk` meets them, which decides between two registrations.
    scanner.module.classes.sort_by_key(|class| class.depth);
    Ok(scanner.module)
}

/// Scans only the statement that assigns the dict `name`, where it is plain which one that is.
pub fn scan_table(path: &str, source: &str, name: &str) -> Result<Module> {
    let statement = || {
        let (before, after) = source.split_once(name)?;
        let is_in_string = ["\"\"\"", "'''"].iter().any(|it| before.matches(it).count() % 2 == 1);
        let is_plain = before.ends_with('\n') && !is_in_string && !after.contains(name);
        let (items, rest) = after.split_once("\n}").filter(|_| is_plain)?;
        rest.starts_with(['\r', '\n']).then(|| scan(path, &format!("{name}{items}\n}}")).ok())?
    };
    statement().map_or_else(|| scan(path, source), Ok)
}

struct Scanner<'a> {
    source: &'a str,
    /// Lines are counted up to this offset, so that each is counted once.
    counted_to: usize,
    line: usize,
    module: Module,
    depth: usize,
    /// The class that we are inside, as an index.
    class: Option<usize>,
    init_depth: Option<usize>,
}

impl<'a> Visitor<'a> for Scanner<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let outer_class = self.class;
        let outer_init_depth = self.init_depth;
        match statement {
            Stmt::ClassDef(class) => self.enter_class(class),
            Stmt::FunctionDef(function) => {
                self.init_depth = (&*function.name == "__init__").then_some(self.depth + 1)
            }
            Stmt::Import(import) => {
                self.module.imports.extend(import.names.iter().map(|alias| alias.name.to_string()))
            }
            Stmt::ImportFrom(import) => {
                let from = ".".repeat(import.level as usize)
                    + import.module.as_deref().unwrap_or_default();
                let dot = if import.module.is_some() { "." } else { "" };
                self.module
                    .imports
                    .extend(import.names.iter().map(|alias| format!("{from}{dot}{}", alias.name)));
                self.module.imports.push(from);
            }
            _ => {
                for (target, value) in assignments(statement) {
                    self.assign(target, value);
                }
            }
        }
        self.depth += 1;
        visitor::walk_stmt(self, statement);
        self.depth -= 1;
        self.class = outer_class;
        self.init_depth = outer_init_depth;
    }

    /// No statement hides in an expression.
    fn visit_expr(&mut self, _: &'a Expr) {}
}

impl Scanner<'_> {
    fn line(&mut self, node: &impl Ranged) -> usize {
        let offset = node.start().to_usize();
        self.line += line_at(&self.source[self.counted_to..], offset - self.counted_to) - 1;
        self.counted_to = offset;
        self.line
    }

    fn enter_class(&mut self, class: &ast::StmtClassDef) {
        let calls =
            class.decorator_list.iter().filter_map(|decorator| decorator.expression.as_call_expr());
        let registrations = calls
            .filter(|call| call.func.as_attribute_expr().is_some_and(|it| &*it.attr == "register"));
        let own_arch = |(target, value): (&Expr, &Expr)| {
            target
                .as_name_expr()
                .filter(|name| name.id.as_str() == "model_arch")
                .and(arch_member(value))
        };
        let found = Class {
            name: class.name.to_string(),
            line: self.line(&class.name),
            depth: self.depth,
            bases: class.bases().iter().filter_map(last_name).map(String::from).collect(),
            arch: class.body.iter().flat_map(assignments).filter_map(own_arch).last(),
            registers: registrations
                .flat_map(|call| call.arguments.args.iter().filter_map(string))
                .collect(),
            reassigns: Vec::new(),
        };
        self.class = Some(self.module.classes.len());
        self.init_depth = None;
        self.module.classes.push(found);
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        let table = |key: fn(&Expr) -> Option<String>| {
            let items = value.as_dict_expr()?.items.iter();
            Some(
                items
                    .filter_map(|item| Some((key(item.key.as_ref()?)?, string(&item.value)?)))
                    .collect(),
            )
        };
        match (last_name(target), target.as_attribute_expr(), self.class) {
            (Some("TEXT_MODEL_MAP"), None, None) => self.module.text_model_map = table(string),
            (Some("MODEL_ARCH_NAMES"), None, None) => self.module.arch_names = table(arch_member),
            (Some("model_arch"), Some(owner), Some(class))
                if last_name(&owner.value) == Some("self") =>
            {
                let always = self.init_depth == Some(self.depth);
                let found = Reassignment {
                    line: self.line(target),
                    members: possible_members(value),
                    always,
                };
                self.module.classes[class].reassigns.push(found);
            }
            _ => {}
        }
    }
}

fn assignments(statement: &Stmt) -> impl Iterator<Item = (&Expr, &Expr)> {
    let (targets, value) = match statement {
        Stmt::Assign(assign) => (&assign.targets[..], Some(&*assign.value)),
        Stmt::AnnAssign(assign) => (std::slice::from_ref(&*assign.target), assign.value.as_deref()),
        _ => (&[][..], None),
    };
    targets.iter().filter_map(move |target| Some((target, value?)))
}

/// `b`, of `b` or of `a.b`.
fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

fn string(expression: &Expr) -> Option<String> {
    Some(expression.as_string_literal_expr()?.value.to_str().to_owned())
}

/// `X`, of `gguf.MODEL_ARCH.X`.
fn arch_member(expression: &Expr) -> Option<String> {
    let attribute = expression.as_attribute_expr()?;
    (last_name(&attribute.value)? == "MODEL_ARCH").then(|| attribute.attr.to_string())
}

fn possible_members(value: &Expr) -> Vec<String> {
    match value {
        Expr::If(choice) => {
            [possible_members(&choice.body), possible_members(&choice.orelse)].concat()
        }
        _ => arch_member(value).into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_the_same_alone_as_in_its_file() {
        const TABLE: &str = "MODEL_ARCH_NAMES: dict = {\n    MODEL_ARCH.A: 'a',\n}";
        for source in [
            format!("import x\n{TABLE}\nOTHER = {{\n    MODEL_ARCH.B: 'b',\n}}\n"),
            format!("import x\n{TABLE}\n").replace('\n', "\r\n"),
            format!("\u{feff}{TABLE}"),
            format!("'''\n{TABLE}\n'''\n"),
            format!("\n{TABLE} | MORE\n"),
            format!("\n{TABLE}\nMODEL_ARCH_NAMES = {{MODEL_ARCH.B: 'b'}}\n"),
            format!("\n\n{}\n", TABLE.replace(',', ",,")),
        ] {
            let names =
                |read: Result<Module>| read.map(|it| it.arch_names).map_err(|it| it.message);
            let alone = scan_table("c.py", &source, "MODEL_ARCH_NAMES");
            assert_eq!(names(alone), names(scan("c.py", &source)), "{source}");
        }
    }
}

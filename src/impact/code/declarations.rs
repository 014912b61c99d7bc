//! What a header declares.

use std::collections::HashSet;

use super::lexemes::Include;

/// A type as it is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Type {
    /// The last part of its name, or the words of a built-in type.
    pub base: String,
    /// A template's arguments.
    pub arguments: Vec<Type>,
    pub pointers: usize,
    /// Whether it points or refers to something that isn't `const`.
    pub is_writable: bool,
    /// The sizes of an array, or the width of a bit field, as they are written.
    pub sizes: Vec<String>,
    /// For a function, or a pointer to one.
    pub signature: Option<Box<Signature>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Signature {
    pub returns: Type,
    pub parameters: Vec<Type>,
    /// How many of them have no default.
    pub required: usize,
    pub is_variadic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Function {
    pub signature: Signature,
    /// Whether a macro before it exports it from a library.
    pub is_exported: bool,
    pub has_body: bool,
    pub is_template: bool,
    pub overrides: bool,
    pub is_pure: bool,
    pub is_static: bool,
    pub is_const: bool,
    /// Private or deleted. It can't be called, but may be overridden.
    pub is_hidden: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Record {
    /// `None` where it is only named. An unnamed union among them has an empty name.
    pub fields: Option<Vec<(String, Type)>>,
    pub bases: Vec<String>,
    /// How many arguments it must be given, if it is a template.
    pub required: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Declared {
    Function(Function),
    Record(Record),
    Enum,
    Alias(Type),
    /// A member if it has an owner.
    Variable(Type),
    Enumerator(Option<i128>),
    Macro {
        /// `None` unless it takes a fixed number of arguments.
        parameters: Option<usize>,
        value: Option<i128>,
    },
    /// A `using` that brings a name in from another namespace.
    Imported,
}

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub name: String,
    pub at: usize,
    /// The namespaces, classes and enums around it, the outermost first.
    pub scope: Vec<String>,
    /// The class, or the `enum class`, that it is a member of.
    pub owner: Option<String>,
    pub declared: Declared,
}

/// One file.
#[derive(Default)]
pub(super) struct Header {
    pub declarations: Vec<Declaration>,
    /// The names in statements that only a preprocessor could turn into declarations.
    pub opaque: HashSet<String>,
    pub includes: Vec<Include>,
    /// The namespaces that it opens, uses or renames.
    pub namespaces: HashSet<String>,
    /// Why what it declares may not all be known.
    pub fault: Option<&'static str>,
}

impl Signature {
    pub fn accepts(&self, count: usize) -> bool {
        self.required <= count && (self.is_variadic || count <= self.parameters.len())
    }
}

impl Declaration {
    pub fn function(&self) -> Option<&Function> {
        if let Declared::Function(function) = &self.declared { Some(function) } else { None }
    }

    pub fn is_macro(&self) -> bool {
        matches!(self.declared, Declared::Macro { .. })
    }

    pub fn is_hidden(&self) -> bool {
        self.function().is_some_and(|function| function.is_hidden)
    }

    pub fn record(&self) -> Option<&Record> {
        if let Declared::Record(record) = &self.declared { Some(record) } else { None }
    }

    pub fn value(&self) -> Option<i128> {
        match self.declared {
            Declared::Enumerator(value) | Declared::Macro { value, .. } => value,
            _ => None,
        }
    }
}

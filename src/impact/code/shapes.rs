//! A type with its aliases resolved, so that two spellings of one type compare equal.

use std::fmt;

/// Sizes are those of 64-bit Linux.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Void,
    Bool,
    Integer {
        bytes: u8,
        is_signed: bool,
    },
    Float {
        bytes: u8,
    },
    Enum(String),
    /// A class, or a type that no header of the pin declares.
    Named(String, Vec<Shape>),
    Pointer(Box<Shape>),
    Array(Box<Shape>, Option<i128>),
    /// What it returns, and then its parameters.
    Function(Vec<Shape>),
    /// In bindings, what we can't follow. It fits anything.
    Unknown,
}

impl Shape {
    /// By its name in C, ctypes or Rust.
    pub fn built_in(name: &str) -> Option<Shape> {
        let integer = |bytes, is_signed| Some(Shape::Integer { bytes, is_signed });
        let name = name.strip_prefix("c_").unwrap_or(name);
        let bare = name.strip_suffix("_t").unwrap_or(name);
        let width = bare.trim_start_matches(char::is_alphabetic);
        let kind = &bare[..bare.len() - width.len()];
        match (kind, width.parse::<u8>().ok().filter(|bits| [8, 16, 32, 64].contains(bits))) {
            ("int" | "i", Some(bits)) => return integer(bits / 8, true),
            ("uint" | "u", Some(bits)) => return integer(bits / 8, false),
            ("f", Some(bits)) => return Some(Shape::Float { bytes: bits / 8 }),
            _ => {}
        }
        let has = |word: &str| name.split(' ').any(|it| it == word);
        match name {
            "void" => Some(Shape::Void),
            "bool" | "_Bool" => Some(Shape::Bool),
            "float" => Some(Shape::Float { bytes: 4 }),
            "size_t" | "usize" | "uintptr_t" | "ulong" | "ulonglong" => integer(8, false),
            "ssize_t" | "isize" | "intptr_t" | "ptrdiff_t" | "longlong" => integer(8, true),
            "uint" => integer(4, false),
            "ushort" => integer(2, false),
            "ubyte" | "uchar" => integer(1, false),
            "byte" | "schar" => integer(1, true),
            _ if has("double") => Some(Shape::Float { bytes: 8 }),
            _ if has("char") => integer(1, !has("unsigned")),
            _ if has("short") => integer(2, !has("unsigned")),
            _ if has("long") => integer(8, !has("unsigned")),
            _ if has("int") || has("unsigned") || has("signed") => integer(4, !has("unsigned")),
            _ => None,
        }
    }

    pub fn pointer() -> Shape {
        Shape::Pointer(Box::new(Shape::Unknown))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Shape::Bool | Shape::Integer { .. } | Shape::Float { .. })
    }

    /// Whether a compiler takes a value of this type where it wants `other`.
    pub fn converts_to(&self, other: &Shape) -> bool {
        let is_text = |it: &Shape| matches!(it, Shape::Pointer(to) if matches!(**to, Shape::Integer { bytes: 1, .. }));
        match (self, other) {
            _ if self == other => true,
            (Shape::Enum(_), _) if other.is_number() => true,
            (Shape::Pointer(_), Shape::Pointer(to)) if **to == Shape::Void => true,
            (Shape::Array(one, _), Shape::Array(other, _)) => one == other,
            (_, Shape::Named(name, _)) if name == "string" || name == "string_view" => {
                is_text(self) || matches!(self, Shape::Named(own, _) if own == "string")
            }
            _ => self.is_number() && other.is_number(),
        }
    }

    /// Whether the two are passed and laid out alike, which is all that bindings must match.
    pub fn has_layout_of(&self, other: &Shape) -> bool {
        match (self, other) {
            (Shape::Unknown, _) | (_, Shape::Unknown) => true,
            (Shape::Pointer(one), Shape::Pointer(other)) => match (&**one, &**other) {
                (Shape::Function(one), Shape::Function(other)) => {
                    one.len() == other.len()
                        && one.iter().zip(other).all(|(one, other)| one.has_layout_of(other))
                }
                _ => true,
            },
            (Shape::Array(one, size), Shape::Array(other, other_size)) => {
                one.has_layout_of(other)
                    && (size == other_size || size.is_none() || other_size.is_none())
            }
            // A struct's own layout is compared where it is mirrored.
            (Shape::Named(..), Shape::Named(..)) => true,
            _ => {
                self == other
                    || self.integer_size().is_some_and(|it| Some(it) == other.integer_size())
            }
        }
    }

    /// Such integers are laid out alike, and differ in what half of their values mean.
    pub fn has_other_sign_than(&self, other: &Shape) -> bool {
        let is_integer = |it: &Shape| matches!(it, Shape::Integer { .. });
        is_integer(self) && is_integer(other) && self != other && self.has_layout_of(other)
    }

    fn integer_size(&self) -> Option<u8> {
        match self {
            Shape::Bool => Some(1),
            Shape::Integer { bytes, .. } => Some(*bytes),
            Shape::Enum(_) => Some(4),
            _ => None,
        }
    }

    /// The class that it is, or points to.
    pub fn class(&self) -> Option<&str> {
        match self {
            Shape::Named(name, _) => Some(name),
            Shape::Pointer(inner) | Shape::Array(inner, _) => inner.class(),
            _ => None,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Void => out.write_str("void"),
            Shape::Bool => out.write_str("bool"),
            Shape::Integer { bytes: 1, is_signed: true } => out.write_str("char"),
            Shape::Integer { bytes, is_signed } => {
                write!(out, "{}int{}", if *is_signed { "" } else { "u" }, u32::from(*bytes) * 8)
            }
            Shape::Float { bytes } => out.write_str(if *bytes == 4 { "float" } else { "double" }),
            Shape::Enum(name) => out.write_str(name),
            Shape::Named(name, arguments) if arguments.is_empty() => out.write_str(name),
            Shape::Named(name, arguments) => write!(out, "{name}<{}>", listed(arguments)),
            Shape::Pointer(inner) => write!(out, "{inner}*"),
            Shape::Array(inner, Some(size)) => write!(out, "{inner}[{size}]"),
            Shape::Array(inner, None) => write!(out, "{inner}[]"),
            Shape::Function(all) => match all.split_first() {
                Some((returns, parameters)) => write!(out, "{returns}({})", listed(parameters)),
                None => out.write_str("()"),
            },
            Shape::Unknown => out.write_str("?"),
        }
    }
}

pub(super) fn listed(shapes: &[Shape]) -> String {
    Vec::from_iter(shapes.iter().map(Shape::to_string)).join(", ")
}

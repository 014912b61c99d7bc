//! The functions and macros that a project defines.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::syntax::Call;
use super::{declaration, programs};
use crate::files::document::Document;

/// A definition's commands, and its parameters.
#[derive(Clone)]
pub(super) struct Function {
    pub name: String,
    pub document: Arc<Document>,
    pub calls: Arc<[Call]>,
    pub body: Range<usize>,
    pub parameters: Vec<String>,
    pub is_macro: bool,
}

/// By name, in lower case.
#[derive(Default)]
pub(super) struct Functions {
    defined: HashMap<String, Function>,
    fetches: HashMap<String, bool>,
}

impl Function {
    /// `calls[start]` is its `function()` or `macro()`.
    pub fn defined_at(document: &Arc<Document>, calls: &Arc<[Call]>, start: usize) -> Function {
        let mut depth = 0;
        let is_end = |call: &Call| {
            match &*call.name {
                "function" | "macro" => depth += 1,
                "endfunction" | "endmacro" => depth -= 1,
                _ => {}
            }
            depth == 0
        };
        let end = calls[start..].iter().position(is_end).map_or(calls.len(), |at| start + at);
        let mut words = calls[start].arguments.iter().map(|it| &document.text[it.range.clone()]);
        Function {
            name: words.next().unwrap_or_default().to_ascii_lowercase(),
            parameters: words.map(str::to_owned).collect(),
            document: Arc::clone(document),
            calls: Arc::clone(calls),
            body: start + 1..end,
            is_macro: calls[start].name == "macro",
        }
    }

    /// The variables that it sets for its caller, where it names them plainly.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        let text = |range: &Range<usize>| &self.document.text[range.clone()];
        let sets = self.calls[self.body.clone()].iter().filter(|call| call.name == "set");
        let is_outward = move |call: &&Call| {
            let mut words = call.arguments.iter().map(|it| text(&it.range));
            self.is_macro || words.any(|word| matches!(word, "PARENT_SCOPE" | "FORCE"))
        };
        sets.filter(is_outward).filter_map(move |call| Some(text(&call.arguments.first()?.range)))
    }
}

impl Functions {
    pub fn define(&mut self, function: Function) {
        self.fetches.remove(&function.name);
        self.defined.insert(function.name.clone(), function);
    }

    pub fn get(&self, name: &str) -> Option<&Function> {
        self.defined.get(name)
    }

    /// Whether a call of it may fetch something. Most of a large project's functions can't.
    pub fn may_fetch(&mut self, name: &str) -> bool {
        self.may_fetch_within(name, 16)
    }

    fn may_fetch_within(&mut self, name: &str, depth: usize) -> bool {
        if let Some(&known) = self.fetches.get(name) {
            return known;
        }
        let Some(function) = self.get(name).filter(|_| depth > 0).cloned() else { return false };
        // This stands while its callees are asked, one of which may be itself.
        self.fetches.insert(name.to_owned(), false);
        let may_fetch = function.calls[function.body.clone()].iter().any(|call| {
            declaration::is_fetch(&function.document, call)
                || programs::may_fetch(&function.document, call)
                || call.name == "include"
                || self.may_fetch_within(&call.name, depth - 1)
        });
        self.fetches.insert(name.to_owned(), may_fetch);
        may_fetch
    }
}

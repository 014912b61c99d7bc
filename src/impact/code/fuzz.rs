//! What is true of the readers of C, C++ and Rust for any text.

use std::sync::Arc;

use super::api::Api;
use super::compiled::Comparison;
use super::uses::{self, Language};
use super::{lexemes, parser, rust};
use crate::files::Document;

/// A header differs from itself in nothing, and every name that it declares is in its text.
pub fn headers(text: &str) {
    let header = Arc::new(parser::parse(text));
    for declaration in &header.declarations {
        assert!(
            text[declaration.at..].starts_with(&declaration.name) || declaration.name == "\"",
            "{text:?}"
        );
    }
    let api = Api::of([header]);
    assert_eq!(api.changed_in(&api).len(), 0, "{text:?}");
    let document = Document::new("a.c", text.to_owned());
    let names = api.all().map(|it| it.name.clone()).collect();
    let found = uses::find(&document, &lexemes::read(text, |_| None), Language::C, &names);
    let findings =
        Comparison { old: &api, new: &api, ours: &Api::of([]) }.findings(&found, |_| false);
    assert_eq!(findings.len(), 0, "{text:?}");
    rust::read(&document);
}

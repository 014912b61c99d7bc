//! The files and folders that are named after a download, as in `tar xf lib-1.2.3.tar.gz`.

use std::sync::Arc;

use super::document::{Document, Spot};
use super::line_words::code_of;
use super::spelling::Facts;
use crate::base::text::range_in;

/// What a name has around its version.
pub struct NameShape {
    before: String,
    /// This tells it from a bare version, where nothing stands before.
    after: String,
}

impl NameShape {
    /// A forge's archive unpacks to `name-1.2.3`.
    pub fn of_project(name: &str) -> NameShape {
        NameShape { before: plain(&format!("{name}-")), after: String::new() }
    }

    pub fn of_file(name: &str, facts: &Facts) -> Option<NameShape> {
        let range = facts.spelled_in(name).into_iter().next()?.range;
        let shape =
            NameShape { before: plain(&name[..range.start]), after: name[range.end..].into() };
        (!shape.before.is_empty() || !shape.after.is_empty()).then_some(shape)
    }

    fn fits(&self, before: &str, after: &str) -> bool {
        plain(before) == self.before && (!before.is_empty() || after.starts_with(&self.after))
    }
}

/// The words of `document` that have one of these shapes, and spell `facts`.
pub fn named_after(document: &Arc<Document>, shapes: &[NameShape], facts: &Facts) -> Vec<Spot> {
    let is_in_name = |c: char| c.is_alphanumeric() || "_.+-".contains(c);
    let is_gap = |c: char| c.is_whitespace() || "\"';,()".contains(c);
    let has_digit = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
    let tokens = document.text.lines().flat_map(|line| code_of(line).split(is_gap));
    // An address is read as a whole, and may be another project's.
    let paths = tokens.filter(has_digit).filter(|token| !token.contains("://"));
    let words = paths.flat_map(|path| path.split(|c| !is_in_name(c))).filter(has_digit);
    let may_fit = |word: &&str| {
        let word = plain(word);
        shapes.iter().any(|shape| word.starts_with(&shape.before))
    };
    let fits = |word: &&str| {
        let Some(found) = facts.spelled_in(word).into_iter().next() else { return false };
        shapes.iter().any(|it| it.fits(&word[..found.range.start], &word[found.range.end..]))
    };
    let found = words.filter(may_fit).filter(fits).take(1000);
    found.map(|word| document.spot(range_in(&document.text, word))).collect()
}

/// People mix the case, `-` with `_`, and a version with and without its `v`.
fn plain(name: &str) -> String {
    let name = name.to_lowercase().replace('_', "-");
    name.strip_suffix("-v").map_or(name.clone(), |start| format!("{start}-"))
}

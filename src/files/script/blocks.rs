//! The parts of a script that don't run where they stand: printed text, and functions.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::text::{own_regex, range_in};
use crate::files::document::{Document, Spot};

const LONGEST_FUNCTION: usize = 4000;

/// A here-document that goes to no file and to no other program.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r#"(?:^|[\s;&({])(?:cat|:)(?: +1?>&2)? *<<-? *['"\\]?(\w+)['"]?(?: +1?>&2)?\s*$"#)
});
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r"^\s*(?:function +([\w-]+) *(?:\(\))?|([\w-]+) *\(\))\s*\{"));

/// What the last line is of the text that `line` starts, if that text is never run.
pub(super) fn end_of_text(line: &str) -> Option<&str> {
    if line.trim_start().starts_with("<#") && !line.contains("#>") {
        return Some("#>");
    }
    let is_code = line.contains("<<") && !line.trim_start().starts_with('#');
    Some(is_code.then(|| PRINTED.captures(line))??.get(1)?.as_str())
}

/// The name and the body of a function that starts at `start` and takes its arguments by number.
pub(super) fn function_at(document: &Arc<Document>, start: usize) -> Option<(&str, Spot)> {
    let rest = &document.text[start..];
    let rest = &rest[..rest.floor_char_boundary(LONGEST_FUNCTION)];
    let found = FUNCTION.captures(rest)?;
    let name = found.get(1).or(found.get(2))?.as_str();
    let rest = &rest[found.get_match().end()..];
    let mut depth = 1;
    let (end, _) = rest.match_indices(['{', '}']).find(|(_, bracket)| {
        depth += if *bracket == "{" { 1 } else { -1 };
        depth == 0
    })?;
    let body = &rest[..end];
    let is_followable = (body.contains("$1") || body.contains("${1")) && !body.contains("shift");
    is_followable.then(|| (name, document.spot(range_in(&document.text, body))))
}

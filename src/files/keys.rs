//! Lines that give a key its value, as settings files, Makefiles, scripts and Dockerfiles write them.

use std::collections::HashMap;
use std::ops::Range;

use super::document::{Document, Parser};
use super::format::Format;
use crate::base::text::range_in;
use crate::base::{Error, Result};

const PREFIXES: [&str; 9] =
    ["export", "override", "readonly", "local", "declare", "-r", "-x", "ARG", "ENV"];

type Index = HashMap<String, Vec<Range<usize>>>;

/// Every value that the document gives `key`.
pub(super) fn values<'a>(document: &'a Document, key: &str) -> Result<&'a [Range<usize>]> {
    let index = document.parsed(Parser::Keys, || index(document)).as_ref().map_err(Error::clone)?;
    Ok(index.get(key).map_or(&[], Vec::as_slice))
}

fn index(document: &Document) -> Result<Index> {
    const MOST_KEYS: usize = 200_000;
    ensure_line_ends(&document.path, &document.text)?;
    let is_makefile = Format::of(&document.path) == Some(Format::Make);
    let mut index = Index::new();
    for (count, (line, (key, value))) in
        document.text.lines().filter_map(|line| Some((line, assignment_on(line)?))).enumerate()
    {
        if count == MOST_KEYS {
            let path = &document.path;
            return Err(Error::invalid(format!("{path} is over the limit of {MOST_KEYS} keys")));
        }
        // In a recipe, `KEY=value command` only passes a value to that command.
        let is_passed = is_makefile && line.starts_with('\t') && value.contains([' ', '\t']);
        if !is_passed {
            index.entry(key.to_owned()).or_default().push(range_in(&document.text, value));
        }
    }
    Ok(index)
}

/// The key and the value. `None` also for a line that only passes a variable on.
pub(super) fn assignment_on(line: &str) -> Option<(&str, &str)> {
    let mut code = line.split('#').next()?.trim_matches(is_space);
    let mut is_env = false;
    while let Some((word, rest)) = code.split_once([' ', '\t'])
        && PREFIXES.contains(&word)
    {
        is_env = word == "ENV";
        code = rest.trim_start();
    }
    let is_wrapping = |c: char| is_space(c) || matches!(c, '"' | '\'' | ',');
    // The shell's way to give a default: `: "${KEY:=value}"`.
    if let Some(inner) = code.strip_prefix(": ").map(|it| it.trim_matches(is_wrapping)) {
        return inner.strip_prefix("${")?.strip_suffix('}')?.split_once(":=");
    }
    let spaced = code.split_once([' ', '\t']).filter(|(key, _)| is_env && !key.contains('='));
    let (key, value) = match spaced {
        Some(pair) => pair,
        None => {
            let (key, rest) = code.split_once(['=', ':'])?;
            (key, rest.strip_prefix(":=").or(rest.strip_prefix('=')).unwrap_or(rest))
        }
    };
    let value = value.trim_end_matches([';', '\\']).trim_matches(is_wrapping);
    let default = value.strip_prefix("${").and_then(|it| it.strip_suffix('}')?.split_once(":-"));
    let value = default.map_or(value, |(_, default)| default.trim_matches(is_wrapping));
    let key = key.trim_end_matches('?').trim_matches(is_wrapping);
    (!value.contains('$')).then_some((key, value))
}

/// Read as one line, such a file would be all comment, and a hold in it would go unseen.
pub(super) fn ensure_line_ends(path: &str, text: &str) -> Result<()> {
    if text.lines().any(|line| line.trim_end().contains('\r')) {
        return Err(Error::refused(format!("{path} has lines that end in CR alone"))
            .hint("save it with LF or CRLF line ends"));
    }
    Ok(())
}

pub(super) fn is_space(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

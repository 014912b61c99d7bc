//! Splits a script into lines, commands and words. It never fails, since it reads many dialects.

use std::ops::Range;

use crate::base::text::{range_in, without_bom};
use crate::files::document::Spot;

/// A longer line is data, and no command that fetches a pin.
const LONGEST_LINE: usize = 1 << 16;

/// The lines of `part`, with those that `mark` joins as one.
pub(super) fn logical_lines(part: &Spot, mark: char) -> impl Iterator<Item = Range<usize>> {
    let text = &part.document.text;
    let mut lines = without_bom(part.text()).lines();
    let is_comment = |line: &str| line.trim_start().starts_with('#');
    let joined = std::iter::from_fn(move || {
        let first = lines.next()?;
        let mut range = range_in(text, first);
        let mut goes_on = first.ends_with(mark) && !is_comment(first);
        while goes_on && let Some(next) = lines.next() {
            range.end = range_in(text, next).end;
            // In a Dockerfile, a comment may stand between two such lines.
            goes_on = next.ends_with(mark) || is_comment(next);
        }
        Some(range)
    });
    joined.filter(|range| !range.is_empty() && range.len() < LONGEST_LINE)
}

/// The words of each command in `range`. A `;;` is a command of its own.
pub(super) fn commands(text: &str, range: Range<usize>) -> Vec<Vec<Range<usize>>> {
    let mut commands = vec![Vec::new()];
    let mut at = range.start;
    while at < range.end {
        let rest = &text[at..range.end];
        let mut length = rest.ceil_char_boundary(1);
        if rest.starts_with('#') {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with(";;") {
            length = 2;
            commands.push(Vec::from_iter(Some(at..at + length)));
            commands.push(Vec::new());
        } else if rest.starts_with([';', '&', '|', '(', ')']) {
            commands.push(Vec::new());
        } else if !rest.starts_with(char::is_whitespace) && !is_continuation(rest) {
            length = word_length(rest);
            if let Some(command) = commands.last_mut() {
                command.push(at..at + length);
            }
        }
        at += length;
    }
    commands.retain(|words| !words.is_empty());
    commands
}

pub(super) fn is_continuation(text: &str) -> bool {
    text.starts_with("\\\n") || text.starts_with("\\\r")
}

fn word_length(text: &str) -> usize {
    let mut quote = None;
    let mut at = 0;
    while let Some(character) = text[at..].chars().next() {
        let rest = &text[at..];
        match (character, quote) {
            ('\\', None) if is_continuation(rest) => break,
            ('\\', _) => at += rest[1..].ceil_char_boundary(1),
            ('$', _) => at += bracketed_length(&rest[1..]).unwrap_or(0),
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            (';' | '&' | '|' | '(' | ')', None) => break,
            (_, None) if character.is_whitespace() => break,
            _ => {}
        }
        at += character.len_utf8();
    }
    at
}

/// Of the `(…)` or `{…}` that `text` starts with.
pub(super) fn bracketed_length(text: &str) -> Option<usize> {
    let brackets = match text.chars().next()? {
        '(' => ['(', ')'],
        '{' => ['{', '}'],
        _ => return None,
    };
    let mut depth = 0;
    for (at, bracket) in text[..text.floor_char_boundary(1000)].match_indices(brackets) {
        depth += if bracket.starts_with(brackets[0]) { 1 } else { -1 };
        if depth == 0 {
            return Some(at + 1);
        }
    }
    None
}

pub(super) fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

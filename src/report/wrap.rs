//! Breaks a line between words, to fit a terminal.

use std::io::IsTerminal;
use std::os::fd::AsFd;

use textwrap::core::{Word, display_width};
use textwrap::wrap_algorithms::wrap_first_fit;

/// `None` for a pipe or a file, whose lines are never broken.
pub fn width_of(stream: impl IsTerminal + AsFd) -> Option<usize> {
    if !stream.is_terminal() {
        return None;
    }
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into());
    asked.filter(|&columns| columns > 0).or_else(measured)
}

/// `None` for a pipe or a file.
pub fn height_of(stream: impl IsTerminal + AsFd) -> Option<usize> {
    const USUAL: usize = 24;
    if !stream.is_terminal() {
        return None;
    }
    Some(terminal_size::terminal_size_of(stream).map_or(USUAL, |(_, height)| height.0.into()))
}

/// `text` and a line end. Every line after the first is indented by `indent`.
pub fn paragraph(text: &str, width: Option<usize>, indent: usize) -> String {
    let Some(width) = width.filter(|&width| display_width(text) > width) else {
        return format!("{text}\n");
    };
    let indent = if indent > width / 2 { 2 } else { indent };
    let room = width.saturating_sub(indent);
    hanging(&fill(&words(text, room), width, room), width, indent)
}

/// Joins `lines`. A long URL gives up its indent if that keeps it on one line.
pub fn hanging(lines: &[String], width: usize, indent: usize) -> String {
    let indented = |(at, line): (usize, &String)| {
        let indent = if at == 0 { 0 } else { indent };
        let indent = width.checked_sub(display_width(line)).unwrap_or(indent).min(indent);
        format!("{:indent$}{line}\n", "")
    };
    lines.iter().enumerate().map(indented).collect()
}

/// Lays out `pieces`, which end in their own spaces, and breaks none of them.
pub fn fill(pieces: &[&str], first_width: usize, other_width: usize) -> Vec<String> {
    let pieces: Vec<Word<'_>> = pieces.iter().copied().map(Word::from).collect();
    let joined = |line: &[Word<'_>]| {
        let text: String = line.iter().flat_map(|piece| [piece.word, piece.whitespace]).collect();
        text.trim_end_matches(' ').to_owned()
    };
    let widths = [first_width as f64, other_width as f64];
    wrap_first_fit(&pieces, &widths).into_iter().map(joined).collect()
}

/// Each word with the spaces after it. A `quoted command` that fits in `room` counts as one word,
/// so that it can be copied.
pub fn words(text: &str, room: usize) -> Vec<&str> {
    let end_of_word = |text: &str, from: usize| {
        let after = text[from..].trim_start_matches(' ').trim_start_matches(|it| it != ' ');
        text.len() - after.trim_start_matches(' ').len()
    };
    let mut rest = text;
    let mut words = Vec::new();
    let mut is_quoted = false;
    while !rest.is_empty() {
        let toggles = |end: usize| rest[..end].matches('`').count() % 2 == 1;
        let mut end = end_of_word(rest, 0);
        if !is_quoted && toggles(end) {
            let closed = rest[end..].find('`').map(|at| end_of_word(rest, end + at));
            end = closed.filter(|&it| display_width(rest[..it].trim_end()) <= room).unwrap_or(end);
        }
        is_quoted ^= toggles(end);
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_command_stays_on_one_line_when_it_fits() {
        assert_eq!(
            paragraph("hint: first run `git add it`, then `a b c d e f g h i j k`", Some(22), 6),
            "hint: first run\n      `git add it`,\n      then `a b c d e\n      f g h i j k`\n"
        );
    }

    #[test]
    fn a_url_is_never_broken() {
        assert_eq!(
            paragraph("error: no https://h.test/a-b/c or https://h.test/a-b/c-d/e-f", Some(22), 7),
            "error: no\n  https://h.test/a-b/c\n       or\n       https://h.test/a-b/c-d/e-f\n"
        );
    }

    #[test]
    fn colours_take_no_room_and_wide_characters_take_two_columns() {
        let text = "\x1b[1m漢字\x1b[0m 漢字 x";
        assert_eq!(paragraph(text, Some(9), 2), "\x1b[1m漢字\x1b[0m 漢字\n  x\n");
    }
}

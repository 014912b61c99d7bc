//! Lays out a table: whole if it fits, else with cells on several lines, else as a list.

use unicode_width::UnicodeWidthStr;

use super::{Tone, wrap};
use crate::base::escape;

const GAP: usize = 2;
/// A column that is narrowed further has a word a line, and a list reads better.
const NARROWEST: usize = 10;

type Row = Vec<(Tone, String)>;

pub fn render(rows: &[Row], width: Option<usize>) -> String {
    let cleaned = |row: &Row| row.iter().map(|(tone, text)| (*tone, escape::line(text))).collect();
    let rows: Vec<Row> = rows.iter().map(cleaned).collect();
    let width = width.unwrap_or(usize::MAX);
    match column_widths(&rows, width) {
        Some(widths) => rows.iter().map(|row| in_columns(row, &widths)).collect(),
        None => as_list(&rows, width),
    }
}

/// Narrows the widest columns first. `None` when that would break a word.
fn column_widths(rows: &[Row], width: usize) -> Option<Vec<usize>> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column: usize, measure: fn(&str) -> usize| {
        rows.iter().filter_map(|row| Some(measure(&row.get(column)?.1))).max().unwrap_or(0)
    };
    let longest_word =
        |text: &str| wrap::words(text, 0).iter().map(|it| it.trim_end().width()).max().unwrap_or(0);
    let mut widths: Vec<usize> = (0..columns).map(|at| widest(at, str::width)).collect();
    let least: Vec<usize> =
        (0..columns).map(|at| widest(at, longest_word).max(NARROWEST)).collect();
    while widths.iter().sum::<usize>() + GAP * columns.saturating_sub(1) > width {
        let at = (0..columns).filter(|&at| widths[at] > least[at]).max_by_key(|&at| widths[at])?;
        widths[at] -= 1;
    }
    Some(widths)
}

fn in_columns(row: &Row, widths: &[usize]) -> String {
    let lines_of = |((_, text), &width): (&(Tone, String), &usize)| match text.width() <= width {
        true => vec![text.clone()],
        false => wrap::fill(&wrap::words(text, width), width, width),
    };
    let cells: Vec<Vec<String>> = row.iter().zip(widths).map(lines_of).collect();
    let mut out = String::new();
    for line in 0..cells.iter().map(Vec::len).max().unwrap_or(1) {
        let mut gap = 0;
        for (((tone, _), lines), width) in row.iter().zip(&cells).zip(widths) {
            let text = lines.get(line).map_or("", String::as_str);
            if !text.is_empty() {
                out += &(" ".repeat(std::mem::take(&mut gap)) + &tone.paint(text));
            }
            gap += width.saturating_sub(text.width()) + GAP;
        }
        out.push('\n');
    }
    out
}

/// Each row's first cell on a line of its own, and the rest below it, each after its heading.
fn as_list(rows: &[Row], width: usize) -> String {
    let is_heading = |row: &&Row| row.iter().all(|(tone, _)| matches!(tone, Tone::Strong));
    let (headings, body) = rows.split_at(rows.iter().take_while(is_heading).count());
    let label = |column: usize| {
        let words = headings.iter().filter_map(|row| Some(&*row.get(column)?.1));
        match words.collect::<Vec<_>>().join(" ").trim() {
            "" => String::new(),
            heading => Tone::Quiet.paint(heading) + " ",
        }
    };
    let room = width.saturating_sub(GAP);
    let mut out = String::new();
    for row in body {
        let Some((_, name)) = row.first() else { continue };
        out += &wrap::paragraph(&Tone::Strong.paint(name), Some(width), GAP);
        let fields: Vec<String> = (row.iter().enumerate().skip(1))
            .filter(|(_, (_, text))| !text.is_empty())
            .map(|(column, (tone, text))| format!("{}{}  ", label(column), tone.paint(text)))
            .collect();
        let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
        for line in wrap::fill(&fields, room, room) {
            out += &wrap::paragraph(&format!("  {line}"), Some(width), 2 * GAP);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(width: Option<usize>) -> String {
        let row = |tone, cells: [&str; 3]| cells.map(|text| (tone, text.to_owned())).to_vec();
        let rows = [
            row(Tone::Strong, ["PIN", "COMMIT", "STATE"]),
            row(Tone::Plain, ["third_party/lib", "0123456789ab", "3 commits behind, held"]),
        ];
        anstream::adapter::strip_str(&render(&rows, width)).to_string()
    }

    #[test]
    fn a_table_that_fits_is_the_same_as_in_a_pipe() {
        assert_eq!(at(Some(53)), at(None));
        assert_eq!(at(None).lines().count(), 2);
    }

    #[test]
    fn a_long_cell_continues_in_its_own_column() {
        insta::assert_snapshot!(at(Some(48)), @r"
        PIN              COMMIT        STATE
        third_party/lib  0123456789ab  3 commits behind,
                                       held
        ");
    }

    #[test]
    fn a_table_too_wide_for_any_columns_becomes_a_list() {
        insta::assert_snapshot!(at(Some(32)), @r"
        third_party/lib
          COMMIT 0123456789ab
          STATE 3 commits behind, held
        ");
    }
}

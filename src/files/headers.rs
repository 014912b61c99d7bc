//! Licence headers: whether a file has one, and how to give it one.

use crate::base::text::{with_line_ends_of, without_bom};
use crate::config::Headers;

/// Comment marks, with the endings or whole names of the files that use them.
const STYLES: [(&str, &str); 4] = [
    (
        "//",
        ".c .cc .cpp .cxx .cu .cuh .h .hh .hpp .hip .inc \
         .rs .go .js .mjs .ts .java .zig .glsl .comp .proto",
    ),
    (
        "#",
        ".py .sh .bash .yml .yaml .toml .cmake .config .cfg \
         .conf .mk .gitignore .gitattributes .gitmodules \
           .clang-format .clang-tidy .editorconfig CMakeLists.txt Makefile Dockerfile CODEOWNERS",
    ),
    ("<!-- -->", ".md .html .xml .svg"),
    ("/* */", ".css .ld"),
];

/// Whether a file has the licence header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderState {
    Present,
    Missing,
    Doubled,
    /// No comment style is known for the file's type.
    UnknownType,
    Binary,
}

pub fn judge(headers: &Headers, path: &str, content: &[u8]) -> HeaderState {
    // Git's own test for a binary file.
    if content.iter().take(8000).any(|&byte| byte == 0) {
        return HeaderState::Binary;
    }
    if style(headers, path, content).is_none() {
        return HeaderState::UnknownType;
    }
    let lines = content.split_inclusive(|&byte| byte == b'\n').take(headers.within.unwrap_or(20));
    let start = String::from_utf8_lossy(&content[..lines.map(<[u8]>::len).sum()]);
    let mut required: Vec<&str> = headers.must_hold.iter().map(String::as_str).collect();
    if required.is_empty() {
        required
            .extend(headers.text.lines().map(str::trim).filter(|line| !line.is_empty()).take(3));
    }
    // A second copy may run past the lines that are read, so its start is enough.
    let is_doubled = required.iter().take(2).all(|words| start.matches(words).count() > 1);
    if !required.iter().all(|words| start.contains(words)) {
        HeaderState::Missing
    } else if headers.once && is_doubled {
        HeaderState::Doubled
    } else {
        HeaderState::Present
    }
}

/// `text` with the header, if one is configured, wanted for this file, and not there yet.
pub fn ensure(headers: Option<&Headers>, path: &str, text: &str) -> String {
    let wanted = headers.filter(|headers| {
        !headers.exempt.matches_file(path)
            && judge(headers, path, text.as_bytes()) == HeaderState::Missing
    });
    let Some((headers, marks)) =
        wanted.and_then(|headers| Some((headers, style(headers, path, text.as_bytes())?)))
    else {
        return text.to_owned();
    };
    let notice = headers.text.trim_matches(['\r', '\n']);
    let block = match marks.split_once(' ') {
        Some((open, close)) => format!("{open}\n{notice}\n{}\n", close.trim()),
        None => notice
            .lines()
            .map(|line| format!("{marks} {line}").trim_end().to_owned() + "\n")
            .collect(),
    };
    let (before, after) =
        text.split_at(text.len() - without_bom(text).len() + preamble(path, without_bom(text)));
    let gap = if without_bom(before).is_empty() || before.ends_with('\n') { "" } else { "\n" };
    format!("{before}{}{after}", with_line_ends_of(text, &format!("{gap}{block}")))
}

/// The length of the lines that work only at the very top.
fn preamble(path: &str, text: &str) -> usize {
    let lines = || text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end() == "---";
    let is_directive = |line: &&str| {
        ["#!", "<?xml", "# syntax=", "# -*- coding"].iter().any(|start| line.starts_with(start))
            && !line.starts_with("#![")
    };
    let has_front_matter = path.ends_with(".md") && lines().next().is_some_and(is_fence);
    let count = if has_front_matter {
        lines().skip(1).position(is_fence).map_or(0, |inner| inner + 2)
    } else {
        lines().take(2).take_while(is_directive).count()
    };
    lines().take(count).map(str::len).sum()
}

fn style<'a>(headers: &'a Headers, path: &str, content: &[u8]) -> Option<&'a str> {
    let configured = headers.styles.iter().find(|(_, files)| files.matches_file(path));
    let name = path.rsplit('/').next()?;
    let fits = |entry: &str| name == entry || entry.starts_with('.') && name.ends_with(entry);
    let built_in = || STYLES.iter().find(|(_, files)| files.split_whitespace().any(fits));
    let of_script = (!name.contains('.') && content.starts_with(b"#!")).then_some("#");
    configured
        .map(|(marks, _)| marks.trim())
        .or_else(|| built_in().map(|&(marks, _)| marks))
        .or(of_script)
}

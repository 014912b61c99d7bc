//! The commands of a script, a Makefile or a workflow, read loosely enough for all of them.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::calls::Word;
use crate::base::text::{own_regex, range_in};

/// A variable is seldom longer, and one that doubles itself would fill the memory.
const VALUE_LIMIT: usize = 1000;

/// Each line that is not only a comment, without its comment, and with its offset.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines().filter_map(move |line| {
        let start = line.trim_start();
        let is_comment = ["#", "//", "REM ", "rem ", "::"].iter().any(|it| start.starts_with(it));
        let code = line.split(" # ").next().filter(|_| !is_comment)?;
        Some((range_in(text, line).start, code))
    })
}

/// The words of each command, with the file's own variables filled in.
pub(super) fn commands(text: &str) -> Vec<Vec<Word>> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(r"(?-u:^\s*(?:export |ARG |ENV |local )?(\w+)\s*[:?+]?=\s*)(.*)")
    });
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| own_regex(r"(?-u)\$[({]?(\w+)[)}]?"));
    let mut variables: HashMap<&str, String> = HashMap::new();
    let mut commands = Vec::new();
    let mut command: Vec<Word> = Vec::new();
    let mut is_continued = false;
    for (offset, line) in lines(text) {
        let value = |it: &Captures<'_>| variables.get(&it[1]).map_or(&it[0], |it| it).to_owned();
        let filled = REFERENCE.replace_all(line, value).into_owned();
        // YAML's folded text goes on with no mark.
        if !is_continued && !line.trim_start().starts_with("--") {
            commands.push(std::mem::take(&mut command));
        }
        is_continued = line.trim_end().ends_with(['\\', '`', '^']);
        for word in filled.split_whitespace() {
            let text = word.trim_matches(|c| "\"'`\\^,[];()".contains(c)).replace(['"', '\''], "");
            if matches!(word, "&&" | "||" | "|") {
                commands.push(std::mem::take(&mut command));
            } else if !text.is_empty() {
                command.push(Word { text, offset });
            }
            if word.ends_with(';') {
                commands.push(std::mem::take(&mut command));
            }
        }
        let assigned = ASSIGNMENT.captures(line).and_then(|it| it.get(1));
        if let Some((name, found)) = assigned.zip(ASSIGNMENT.captures(&filled)) {
            let value = found[2].trim_matches(['"', '\'', ' ', '\\']);
            let earlier = variables.get(name.as_str()).filter(|_| line.contains("+="));
            let value = earlier.map_or(value.to_owned(), |earlier| format!("{earlier} {value}"));
            if value.len() < VALUE_LIMIT {
                variables.insert(name.as_str(), value);
            }
        }
    }
    commands.push(command);
    commands.retain(|command| !command.is_empty());
    commands
}

/// For `pins.toml`, where a check's rows and matrix add words to its command: one for each check.
pub(super) fn tables(text: &str) -> Vec<Vec<Word>> {
    let mut tables: Vec<Vec<Word>> = Vec::new();
    let mut current = Vec::new();
    for (offset, line) in lines(text) {
        let header = line.trim().strip_prefix('[').filter(|it| !it.starts_with(['"', '\'']));
        if let Some(header) = header {
            let name = Vec::from_iter(header.trim_matches(['[', ']']).split('.').take(3));
            if name != current {
                tables.push(Vec::new());
                current = name;
            }
        } else if let Some(table) = tables.last_mut() {
            let words = line.split(|c: char| c.is_whitespace() || "\"',[".contains(c));
            let words = words.flat_map(|it| it.split_inclusive(']')).flat_map(|it| {
                match it.strip_suffix(']') {
                    Some(word) => [word, "]"],
                    None => [it, ""],
                }
            });
            let words = words.filter(|it| !it.is_empty());
            table.extend(words.map(|it| Word { text: it.to_owned(), offset }));
        }
    }
    tables
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(commands: Vec<Vec<Word>>) -> Vec<String> {
        let join = |words: Vec<Word>| Vec::from_iter(words.into_iter().map(|it| it.text)).join(" ");
        commands.into_iter().map(join).collect()
    }

    #[test]
    fn commands_are_continued_split_and_filled_in() {
        let text = "P=bin/serve\n# no --x\n\"$P\" --a \\\n  -b && ls --c; $(P) --d # --e\n";
        assert_eq!(joined(commands(text))[1..], ["bin/serve --a -b", "ls --c", "bin/serve --d"]);
    }

    #[test]
    fn a_check_is_one_command_with_its_subtables() {
        let text =
            "[gate.checks.a]\nrun = [\"x\"]\n[gate.checks.a.matrix]\nf = [\"--b\"]\n[pins.c]\n";
        assert_eq!(joined(tables(text)), ["run = x ] f = --b ]", ""]);
    }
}

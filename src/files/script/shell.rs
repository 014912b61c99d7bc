//! Follows the lines of a shell script, of a Dockerfile or of a workflow.

use std::ops::Range;
use std::sync::Arc;

use super::commands::{Commands, Word};
use super::expansion::{Expander, is_in_name};
use super::lines;
use crate::files::document::{Document, Spot};
use crate::files::format::Format;
use crate::files::variables::Test;

/// Why the reading stopped: it has passed a limit.
pub(super) type Followed = Result<(), String>;

const INCLUDE_LIMIT: usize = 50;

/// Words that may stand before a command, and say nothing about it.
const FILLERS: [&str; 12] =
    ["then", "do", "{", "!", "sudo", "env", "time", "exec", "RUN", "run:", "-", "command"];
const DECLARING: [&str; 7] = ["export", "local", "readonly", "declare", "typeset", "ARG", "ENV"];

pub(super) fn read(
    document: &Arc<Document>,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) -> Followed {
    for line in lines::logical_lines(&document.text) {
        if expander.format == Format::Docker {
            commands.leave_folder();
        }
        follow_line(document, line, expander, commands)?;
    }
    Ok(())
}

pub(super) fn follow_line(
    document: &Arc<Document>,
    line: Range<usize>,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) -> Followed {
    for words in lines::commands(&document.text, line) {
        expander.variables.passed_limit().or(commands.passed_limit()).map_or(Ok(()), Err)?;
        let words: Vec<Spot> = words.into_iter().map(|range| document.spot(range)).collect();
        follow(&words, expander, commands)?;
    }
    Ok(())
}

fn follow(words: &[Spot], expander: &mut Expander<'_, '_>, commands: &mut Commands) -> Followed {
    let Some((first, rest)) = words.split_first() else { return Ok(()) };
    let variables = &mut expander.variables;
    // A Makefile's own conditions are the only ones that outlast a line of a recipe.
    let has_blocks = expander.format != Format::Make;
    match first.text() {
        "if" | "case" if has_blocks => variables.open_block(Test::default()),
        "elif" | ";;" if has_blocks => variables.next_branch(Test::default()),
        "else" if has_blocks => variables.else_branch(),
        "fi" | "esac" if has_blocks => variables.close_block(),
        "if" | "elif" | "else" => {}
        "for" => {
            let [name, _, items @ ..] = rest else { return Ok(()) };
            let items = items.iter().take(100).flat_map(|item| expander.expand(item)).collect();
            expander.variables.assign_each(name.text(), items);
            return Ok(());
        }
        "source" | "." => return source(rest, expander, commands),
        "ENV" if rest.len() == 2 && assignment(&rest[0]).is_none() => {
            assign(rest[0].text(), &rest[1], expander, commands);
            return Ok(());
        }
        word if FILLERS.contains(&word) || word.starts_with("--mount") => {}
        word => {
            let key = word.strip_suffix(':').filter(|key| key.chars().all(is_in_name));
            match (key, rest) {
                (Some(key), [value]) if expander.format == Format::Workflow => {
                    assign(key, value, expander, commands);
                }
                _ => run(words, expander, commands),
            }
            return Ok(());
        }
    }
    let start = rest.iter().position(|word| word.text() != first.text()).unwrap_or(rest.len());
    follow(rest.get(start..).filter(|it| it.len() < 500).unwrap_or_default(), expander, commands)
}

fn run(words: &[Spot], expander: &mut Expander<'_, '_>, commands: &mut Commands) {
    let declares = DECLARING.contains(&words[0].text());
    if declares || words.iter().all(|word| assignment(word).is_some()) {
        for (name, value) in words.iter().filter_map(assignment) {
            assign(name, &value, expander, commands);
        }
        return;
    }
    let expanded =
        words.iter().take(200).map(|raw| Word { values: expander.expand(raw), raw: raw.clone() });
    commands.run(&Vec::from_iter(expanded));
}

pub(super) fn assign(
    name: &str,
    value: &Spot,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) {
    let word = Word { values: expander.expand(value), raw: value.clone() };
    commands.note_assignment(name, &word);
    expander.variables.assign(name, word.values);
}

/// The name and the value of `NAME=value`.
fn assignment(word: &Spot) -> Option<(&str, Spot)> {
    let (name, _) = word.text().split_once('=')?;
    let value = word.document.spot(word.range.start + name.len() + 1..word.range.end);
    (!name.is_empty() && name.chars().all(is_in_name)).then_some((name, value))
}

fn source(words: &[Spot], expander: &mut Expander<'_, '_>, commands: &mut Commands) -> Followed {
    match words.first().and_then(|word| included(word, expander)) {
        Some(file) => read(&file, expander, commands),
        None => Ok(()),
    }
}

/// The file that `word` names, unless it has been included before.
pub(super) fn included(word: &Spot, expander: &mut Expander<'_, '_>) -> Option<Arc<Document>> {
    let file = expander.open(word)?;
    let included = &mut expander.inputs.reading.included;
    if included.contains(&file.path) || included.len() > INCLUDE_LIMIT {
        return None;
    }
    included.push(file.path.clone());
    Some(file)
}

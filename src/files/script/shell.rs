//! Follows the lines of a shell script, of a Dockerfile or of a workflow.

use std::ops::Range;
use std::sync::Arc;

use super::commands::{self, Commands, Word};
use super::expansion::Expander;
use super::lines::is_in_name;
use super::{blocks, lines, windows};
use crate::files::document::{Document, Spot};
use crate::files::format::Format;
use crate::files::variables::Test;

/// Why the reading stopped: it has passed a limit.
pub(super) type Followed = Result<(), String>;

const INCLUDE_LIMIT: usize = 50;

/// Words that may stand before a command, and say nothing about it.
const FILLERS: [&str; 12] =
    ["then", "do", "{", "!", "sudo", "env", "time", "exec", "RUN", "run:", "-", "command"];
const CALL_LIMIT: usize = 4;
const SHELLS: [&str; 8] = ["sh", "bash", "zsh", "dash", "su", "pwsh", "powershell", "cmd"];
const DECLARING: [&str; 7] = ["export", "local", "readonly", "declare", "typeset", "ARG", "ENV"];

pub(super) fn read(
    part: &Spot,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) -> Followed {
    let document = &part.document;
    let mark = match expander.format {
        Format::Batch => '^',
        Format::PowerShell => '`',
        _ => '\\',
    };
    let mut end_of_text = None;
    for line in lines::logical_lines(part, mark) {
        let text = &document.text[line.clone()];
        if let Some(end) = end_of_text {
            end_of_text = Some(end).filter(|&end: &&str| !text.trim_end().ends_with(end));
            continue;
        }
        end_of_text = blocks::end_of_text(text);
        if expander.format == Format::Docker {
            commands.leave_folder();
        }
        if expander.calls == 0
            && let Some((name, body)) = blocks::function_at(document, line.start)
        {
            expander.variables.spend(name.len() + 100);
            expander.functions.insert(name.to_owned(), body);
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
        let mut words: Vec<Spot> = words.into_iter().map(|range| document.spot(range)).collect();
        words.retain(|word| !["`", "^"].contains(&word.text()));
        follow(&words, expander, commands)?;
    }
    Ok(())
}

fn follow(words: &[Spot], expander: &mut Expander<'_, '_>, commands: &mut Commands) -> Followed {
    let Some((first, rest)) = words.split_first() else { return Ok(()) };
    if let Some((name, value)) = windows::assignment(expander.format, words) {
        assign(name, &value, expander, commands);
        return Ok(());
    }
    // A Makefile's own conditions are the only ones that outlast a line of a recipe.
    let has_blocks = expander.format != Format::Make && !expander.is_for_windows();
    let variables = &mut expander.variables;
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
                _ => run(words, expander, commands)?,
            }
            return Ok(());
        }
    }
    let start = rest.iter().position(|word| word.text() != first.text()).unwrap_or(rest.len());
    follow(rest.get(start..).filter(|it| it.len() < 500).unwrap_or_default(), expander, commands)
}

fn run(words: &[Spot], expander: &mut Expander<'_, '_>, commands: &mut Commands) -> Followed {
    let declares = DECLARING.contains(&words[0].text());
    if declares || words.iter().all(|word| assignment(word).is_some()) {
        for (name, value) in words.iter().filter_map(assignment) {
            assign(name, &value, expander, commands);
        }
        return Ok(());
    }
    if let Some(script) = inner_script(words) {
        return follow_line(&words[0].document, script, expander, commands);
    }
    let expanded =
        words.iter().take(200).map(|raw| Word { values: expander.expand(raw), raw: raw.clone() });
    let words: Vec<Word> = expanded.collect();
    let count = commands.count();
    call(&words, expander, commands)?;
    if commands.count() == count {
        commands.run(&words);
    }
    Ok(())
}

/// What stands between the quotes of `bash -c "…"` or `eval "…"`.
fn inner_script(words: &[Spot]) -> Option<Range<usize>> {
    let is_shell =
        |word: &Spot| word.text().rsplit('/').next().is_some_and(|it| SHELLS.contains(&it));
    let is_option = |word: &Spot| {
        let text = word.text().to_ascii_lowercase();
        text.starts_with(['-', '/']) && (text.ends_with('c') || text == "-command")
    };
    let option = match words.iter().position(is_shell) {
        Some(shell) => shell + words[shell..].iter().position(is_option)?,
        None if words[0].text() == "eval" => 0,
        None => return None,
    };
    let script = words.get(option + 1).filter(|_| !commands::only_prints(words[0].text()))?;
    let quote = script.text().chars().next().filter(|it| ['"', '\''].contains(it))?;
    let inner = script.text()[1..].strip_suffix(quote)?;
    let is_one_string = inner.match_indices(quote).all(|(at, _)| inner[..at].ends_with('\\'));
    is_one_string.then_some(script.range.start + 1..script.range.end - 1)
}

/// Follows the body of a function of the script with these arguments.
fn call(words: &[Word], expander: &mut Expander<'_, '_>, commands: &mut Commands) -> Followed {
    let name = words[0].raw.text();
    if words.len() == 1 || expander.calls == CALL_LIMIT || !commands.may_follow_call() {
        return Ok(());
    }
    let Some(body) = expander.functions.remove(name) else { return Ok(()) };
    commands.note_call();
    expander.calls += 1;
    expander.variables.open_scope();
    for (number, word) in words.iter().enumerate().take(10).skip(1) {
        expander.variables.assign(&number.to_string(), word.values.clone());
    }
    let blocks = expander.variables.open_blocks();
    read(&body, expander, commands)?;
    while expander.variables.open_blocks() > blocks {
        expander.variables.close_block();
    }
    expander.variables.close_scope();
    expander.calls -= 1;
    expander.functions.insert(name.to_owned(), body);
    Ok(())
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
        Some(file) => read(&file.spot(0..file.text.len()), expander, commands),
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

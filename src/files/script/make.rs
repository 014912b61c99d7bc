//! Follows a Makefile: first its variables, and then its recipes, which see their last values.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::commands::Commands;
use super::expansion::Expander;
use super::lines::logical_lines;
use super::shell::{self, Followed};
use crate::base::text::{own_regex, range_in};
use crate::files::document::Document;
use crate::files::traced::Traced;
use crate::files::variables::{Test, Value, joined};

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?s)^\s*(?:(?:export|override)\s+)*((?:\$\(\w+\)|[0-9A-Za-z_.-])+)\s*(\?=|:{1,3}=|\+=|!=|=)\s*([^#]*)",
    )
});

/// What one reading of the file is for.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// Only to learn the values that a later line gives.
    LookAhead,
    Variables,
    Recipes,
}

pub(super) fn read(
    document: &Arc<Document>,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) -> Followed {
    for pass in [Pass::LookAhead, Pass::LookAhead, Pass::Variables, Pass::Recipes] {
        expander.inputs.reading.included.clear();
        if pass != Pass::Recipes {
            expander.variables.read_again();
        }
        match pass {
            Pass::LookAhead => follow(document, pass, expander, &mut Commands::default())?,
            _ => follow(document, pass, expander, commands)?,
        }
    }
    Ok(())
}

fn follow(
    document: &Arc<Document>,
    pass: Pass,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) -> Followed {
    let outer_blocks = expander.variables.open_blocks();
    let mut is_in_rule = false;
    let mut is_in_define = false;
    let mut targets = "";
    for range in logical_lines(&document.spot(0..document.text.len()), '\\') {
        expander.variables.passed_limit().map_or(Ok(()), Err)?;
        let line = &document.text[range.clone()];
        let mut words = line.split_whitespace();
        let test = || Test { key: Some(line.trim().to_owned()), ..Test::default() };
        match words.next().unwrap_or_default() {
            "endef" => is_in_define = false,
            _ if is_in_define || is_in_rule && line.starts_with('\t') => {
                if pass == Pass::Recipes {
                    follow_recipe(document, range, targets, expander, commands)?;
                }
            }
            "define" => is_in_define = true,
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => expander.variables.open_block(test()),
            "else" if words.next().is_some_and(|word| word.starts_with("if")) => {
                expander.variables.next_branch(test());
            }
            "else" => expander.variables.else_branch(),
            "endif" => expander.variables.close_block(),
            "include" | "-include" | "sinclude" => {
                for word in words {
                    let word = document.spot(range_in(&document.text, word));
                    if let Some(file) = shell::included(&word, expander) {
                        follow(&file, pass, expander, commands)?;
                    }
                }
            }
            word if word.is_empty() || word.starts_with('#') => {}
            _ => match ASSIGNMENT.captures(line) {
                Some(found) => {
                    is_in_rule = false;
                    if pass != Pass::Recipes {
                        assign(document, found.extract().1, expander, commands);
                    }
                }
                None => {
                    let Some((names, rest)) = line.split_once(':') else { continue };
                    is_in_rule = true;
                    targets = names;
                    if pass == Pass::Variables {
                        note_target_variable(document, targets, rest, expander);
                    }
                }
            },
        }
    }
    while expander.variables.open_blocks() > outer_blocks {
        expander.variables.close_block();
    }
    Ok(())
}

/// For `target: NAME = value`.
fn note_target_variable(
    document: &Arc<Document>,
    targets: &str,
    rest: &str,
    expander: &mut Expander<'_, '_>,
) {
    let Some(found) = ASSIGNMENT.captures(rest) else { return };
    let (_, [name, operator, value]) = found.extract();
    let value = document.spot(range_in(&document.text, value.trim_end()));
    for target in targets.split_whitespace().filter(|_| !["+=", "!="].contains(&operator)) {
        expander.variables.spend(target.len() + name.len() + 200);
        let variables = expander.of_targets.entry(target.to_owned()).or_default();
        variables.push((name.to_owned(), value.clone()));
    }
}

fn follow_recipe(
    document: &Arc<Document>,
    line: Range<usize>,
    targets: &str,
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) -> Followed {
    let command = document.text[line].trim_start_matches(['\t', ' ', '@', '-', '+']);
    // Each line gets a shell of its own.
    commands.leave_folder();
    expander.variables.open_scope();
    let own = targets.split_whitespace().take(20).filter_map(|it| expander.of_targets.get(it));
    for (name, value) in Vec::from_iter(own.flatten().take(20).cloned()) {
        let values = expander.expand(&value);
        expander.variables.assign(&name, values);
    }
    shell::follow_line(document, range_in(&document.text, command), expander, commands)?;
    expander.variables.close_scope();
    Ok(())
}

fn assign(
    document: &Arc<Document>,
    [name, operator, value]: [&str; 3],
    expander: &mut Expander<'_, '_>,
    commands: &mut Commands,
) {
    let value = document.spot(range_in(&document.text, value.trim_end()));
    let computed = expander.expand(&document.spot(range_in(&document.text, name))).pop();
    let name = computed.as_ref().map_or(name, |it| &it.traced.text);
    expander.looks_ahead = matches!(operator, "=" | "?=");
    match operator {
        "?=" if expander.variables.is_surely_set(name) => {}
        "!=" => expander.variables.assign(name, Value::unknown(name, "a command computes it")),
        "+=" => {
            let mut values = expander.expand(&value);
            if let Some(old) = expander.variables.lookup(name) {
                values = joined(&joined(&old, &Value::only(Traced::implied(" "))), &values);
            }
            expander.variables.assign(name, values);
        }
        _ => shell::assign(name, &value, expander, commands),
    }
    expander.looks_ahead = false;
}

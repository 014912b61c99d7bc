//! The values that a preset or a `-DNAME=value` gives a project's variables, and what the project
//! then fetches.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{project, syntax};
use crate::base::text::{own_regex, range_in};
use crate::files::document::{Document, Spot};
use crate::files::fetch::Fetch;
use crate::files::format::Format;
use crate::files::inputs::{FETCH_LIMIT, Inputs, Open, Reading};
use crate::files::line_words::code_of;
use crate::files::traced::Traced;
use crate::files::{json, keys};

/// Of one file.
const SETTING_LIMIT: usize = 10_000;
/// Each takes a reading of the whole project.
const CONFIGURATION_LIMIT: usize = 200;
const LONGEST_CONTEXT: usize = 200;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let reference = r"\$\{\{[^{}]*\}\}|\$\([0-9A-Za-z_]+\)";
    let value = format!(r#"(?:{reference}|[^\s"'`;,|&()\[\]\\])+"#);
    own_regex(&format!(r#"(?:^|[\s"'=(\[])-D ?["']?([0-9A-Za-z_.+-]+)(?::[A-Z]+)?=["']?({value})"#))
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"\$(?:[{(]+ *(?:env\.)?([0-9A-Za-z_]+) *[})]+|([0-9A-Za-z_]+))|%([A-Za-z_]{3,})%")
});

/// What one preset or one command sets.
pub(in crate::files) struct Configuration {
    pub statement: Spot,
    pub settings: Vec<(String, Traced)>,
}

pub(in crate::files) fn configurations_in(document: &Arc<Document>) -> Vec<Configuration> {
    match Format::of(&document.path) {
        // There a `-D` is for a compiler, or for another project.
        Some(Format::Cmake) => Vec::new(),
        Some(Format::Json) => json::presets(document),
        _ if document.text.contains("-D") => commands_in(document),
        _ => Vec::new(),
    }
}

fn commands_in(document: &Arc<Document>) -> Vec<Configuration> {
    let text = &document.text;
    let mut all: Vec<Configuration> = Vec::new();
    let mut count = 0;
    let mut follows_one = false;
    for line in text.lines() {
        let mut settings = Vec::new();
        for found in DEFINITION.captures_iter(code_of(line)).take(SETTING_LIMIT - count) {
            let (_, [name, value]) = found.extract();
            let value = expanded(&document.spot(range_in(text, value)));
            settings.extend(value.map(|value| (name.to_owned(), value)));
        }
        count += settings.len();
        let range = range_in(text, line);
        // A long command has its options on lines of their own.
        let goes_on =
            follows_one && line.trim_start_matches([' ', '\t', '"', '\'']).starts_with('-');
        let is_new_step = line.trim_start().starts_with("- ");
        follows_one = goes_on && !is_new_step;
        match all.last_mut().filter(|_| follows_one) {
            Some(last) => {
                last.statement.range.end = range.end;
                last.settings.extend(settings);
            }
            None if settings.is_empty() => {}
            None => {
                all.push(Configuration { statement: document.spot(range), settings });
                follows_one = true;
            }
        }
    }
    all
}

/// `None` unless the file gives each variable in it one value.
fn expanded(value: &Spot) -> Option<Traced> {
    let document = &value.document;
    let written = Traced::written(value.clone());
    let mut expanded = Traced::default();
    let mut done = 0;
    for found in REFERENCE.captures_iter(&written.text) {
        let name = found.iter().skip(1).flatten().next()?;
        let [only] = keys::values(document, name.as_str()).ok()? else { return None };
        if only.len() + expanded.text.len() > 10 * LONGEST_CONTEXT {
            return None;
        }
        expanded.push(&written.slice(done..found.get_match().start()));
        expanded.push(&Traced::written(document.spot(only.clone())));
        done = found.get_match().end();
    }
    expanded.push(&written.slice(done..written.text.len()));
    (!expanded.text.contains(['$', '{'])).then_some(expanded)
}

/// What the project at `path` fetches from the values of each configuration. `plain` is its
/// reading with none.
pub(in crate::files) fn configured(
    path: &str,
    plain: &Reading,
    configurations: &[&Configuration],
    open: Open<'_>,
) -> Reading {
    let names = names_before_values(plain);
    let is_relevant = |it: &&&Configuration| it.settings.iter().any(|it| names.contains(&*it.0));
    let mut reading = Reading::default();
    for (count, configuration) in configurations.iter().filter(is_relevant).enumerate() {
        let Some((_, top)) = open(path) else { break };
        let statement = &configuration.statement;
        let mut inputs = Inputs::new(open);
        if count == CONFIGURATION_LIMIT || reading.fetches.len() > FETCH_LIMIT {
            let why = "too many commands and presets set the variables of pins";
            inputs.fail(&statement.document, statement.range.start, why);
            reading.faults = inputs.reading.faults;
            break;
        }
        for fetch in project::read_with(&top, &mut inputs, &configuration.settings) {
            let mut words = fetch.revision.iter().chain(&fetch.hash);
            let is_set = words.any(|it| it.spots().any(|spot| spot.path() == statement.path()));
            if is_set && fetch.overridden_by.is_none() {
                reading.fetches.push(Arc::new(as_setting(fetch, statement)));
            }
        }
    }
    reading
}

/// The declaration's own words go with its default, and not with the setting.
fn as_setting(fetch: Fetch, statement: &Spot) -> Fetch {
    Fetch {
        statement: statement.clone(),
        name: fetch.name.filter(|_| fetch.repository.is_none()),
        is_setting: true,
        labels: Vec::new(),
        version: None,
        comments: Vec::new(),
        commit_slot: None,
        needs_tag: fetch.needs_tag || fetch.commit_slot.is_some(),
        ..fetch
    }
}

/// The variable whose default `spot` is, if a build folder keeps its first value.
pub fn cache_variable_at(spot: &Spot) -> Option<&str> {
    let document = &spot.document;
    let is_cmake = Format::of(spot.path()) == Some(Format::Cmake);
    let calls = is_cmake.then(|| syntax::calls_of(document))?.as_ref().ok()?;
    let call = calls.get(calls.partition_point(|call| call.end <= spot.range.start))?;
    let words: Vec<&str> =
        call.arguments.iter().map(|it| &document.text[it.range.clone()]).collect();
    let is_forced = words.iter().any(|word| matches!(*word, "FORCE" | "INTERNAL"));
    (call.name == "set" && words.contains(&"CACHE") && !is_forced).then(|| words[0])
}

/// Among them are the variables that have the defaults, as in `set(NAME value CACHE …)`.
fn names_before_values(reading: &Reading) -> HashSet<&str> {
    let mut names = HashSet::new();
    for fetch in &reading.fetches {
        let words = fetch.revision.iter().chain(&fetch.hash);
        for Spot { document, range } in words.flat_map(Traced::spots) {
            let text = &document.text;
            let start = text.ceil_char_boundary(range.start.saturating_sub(LONGEST_CONTEXT));
            let arguments = text[start..range.start].rsplit('(').next().unwrap_or_default();
            names.extend(arguments.split_whitespace().next());
        }
    }
    names
}

//! The same comparison where the user is another pin, for the names that a `[symbols]` table picks.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::api::Api;
use super::compiled::{Comparison, kind_of};
use super::lexemes::{self, Lexed};
use super::uses::{self, Language};
use super::{headers, parser};
use crate::base::Result;
use crate::config::{Side, SymbolRule};
use crate::files::Document;
use crate::git::{Id, Remote};
use crate::impact::finding::{Finding, Kind, Level};

/// The files of the two pins.
pub struct Sides<'a> {
    pub using: &'a [Arc<Document>],
    pub declaring: &'a [Arc<Document>],
    /// The declaring pin before it moved. Empty if it stays.
    pub declaring_before: &'a [Arc<Document>],
}

pub struct Compared {
    /// How many of the names are used.
    pub count: usize,
    /// Each name that is used and not declared, with its place.
    pub undeclared: Vec<Finding>,
    /// How many more are so behind a macro that neither pin defines.
    pub guarded: usize,
    /// The uses of names that are still declared, but no longer fit.
    pub unfit: Vec<Finding>,
}

/// Each C or C++ file of one side in which the start of the rule's names occurs.
pub fn sources(
    remote: &Remote,
    commit: Id,
    side: &Side,
    rule: &SymbolRule,
) -> Result<Vec<Arc<Document>>> {
    remote.require_commit(commit)?;
    remote.fetch_trees(&[commit])?;
    let mut files = remote.objects()?.files(commit, |_| true)?;
    files.retain(|(path, _)| side.paths.matches(path) && headers::is_source(path));
    remote.require_objects(&files.iter().map(|&(_, id)| id).collect::<Vec<Id>>())?;
    let objects = remote.objects()?;
    let prefix = rule.pattern.prefix();
    let mut found = Vec::new();
    for (path, id) in files {
        let text = String::from_utf8_lossy(&objects.blob(id)?).into_owned();
        if text.contains(prefix) || text.contains(&prefix.to_uppercase()) {
            found.push(Document::new(&path, text));
        }
    }
    Ok(found)
}

pub fn is_used_in(rule: &SymbolRule, documents: &[Arc<Document>]) -> bool {
    documents.iter().any(|it| !picked(rule, &lexemes::read(&it.text, |_| None)).is_empty())
}

pub fn compare(rule: &SymbolRule, sides: &Sides<'_>) -> Compared {
    let api_of = |documents: &[Arc<Document>]| {
        Api::of(documents.iter().map(|it| Arc::new(parser::parse(&it.text))))
    };
    let ours = api_of(sides.using);
    let new = api_of(sides.declaring);
    let old = api_of(sides.declaring_before);
    let is_macro = |api: &Api, name: &str| {
        api.named(name).any(|it| matches!(it.declared, super::declarations::Declared::Macro { .. }))
    };
    let is_declared =
        |name: &str| new.declares(name) || new.is_opaque(name) || is_macro(&ours, name);
    // A feature macro of the library is on if and only if one of the two sides defines it.
    let is_defined = |name: &str| {
        let is_unset = !is_macro(&new, name) && !is_macro(&ours, name);
        (rule.pattern.matches(&name.to_lowercase()) && is_unset).then_some(false)
    };
    let mut changed = old.changed_in(&new);
    changed.retain(|name| {
        rule.pattern.matches(name) && !rule.ignore.matches(name) && is_declared(name)
    });
    let mut used = BTreeMap::new();
    let mut anywhere = HashSet::new();
    let mut found = Vec::new();
    for document in sides.using {
        let lexed = lexemes::read(&document.text, is_defined);
        for (at, name) in picked(rule, &lexed) {
            used.entry(name).or_insert_with(|| document.position(at));
        }
        found.extend(uses::find(document, &lexed, Language::C, &changed));
        // The build may define such a macro on its command line, where we can't see it.
        anywhere.extend(
            picked(rule, &lexemes::read(&document.text, |_| None))
                .into_iter()
                .map(|(_, name)| name),
        );
    }
    let mut unfit = Comparison { old: &old, new: &new, ours: &ours }.findings(&found, |_| false);
    // The user may have moved too, and have followed a change that we can only suspect.
    unfit.retain(|finding| finding.level == Level::Breaks);
    let undeclared = used.iter().filter(|(name, _)| !is_declared(name));
    let finding = |(name, place): (&&str, &String)| {
        let kind = old.named(name).next().map_or(Kind::Function, kind_of);
        let what = format!("is not declared by {}", rule.declared.pin);
        Finding { used_at: vec![place.clone()], ..Finding::new(kind, name, Level::Breaks, what) }
    };
    Compared {
        count: used.len(),
        undeclared: undeclared.map(finding).collect(),
        guarded: anywhere
            .iter()
            .filter(|name| !is_declared(name) && !used.contains_key(*name))
            .count(),
        unfit,
    }
}

/// The rule's names in the code and in the bodies of macros, each with its offset.
fn picked<'a>(rule: &SymbolRule, lexed: &Lexed<'a>) -> Vec<(usize, &'a str)> {
    let words = lexed.words.iter().chain(lexed.defines.iter().flat_map(|define| &define.body));
    let is_picked = |name: &str| rule.pattern.matches(name) && !rule.ignore.matches(name);
    words
        .filter(|word| word.is_name() && is_picked(word.text))
        .map(|word| (word.at, word.text))
        .collect()
}

//! *symbols*: every name of a pattern that one pin uses is declared by another.

use std::collections::{BTreeMap, HashSet};

use super::{Finding, FindingBuilder, Landing};
use crate::base::text::{count, line_at};
use crate::base::{Error, Result};
use crate::config::{Side, SymbolRule};
use crate::files::c_source::{self, Token};
use crate::git::{Cache, Id, Snapshot};
use crate::pins::Pins;

const C_ENDINGS: [&str; 13] =
    ["c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hh", "hpp", "hxx", "hip", "inc", "inl"];
const LISTED: usize = 30;

pub fn judge(landing: &Landing<'_>) -> Finding {
    let pins = landing.policy;
    let mut finding = FindingBuilder::new("symbols", "name");
    for (name, rule) in pins
        .config
        .symbols
        .iter()
        .filter(|(_, rule)| landing.moves(&rule.used.pin) || landing.moves(&rule.declared.pin))
    {
        finding.attempt(|finding| {
            judge_rule(finding, landing, rule).map_err(|error| error.about(name))
        });
    }
    finding.finish(if pins.config.symbols.is_empty() {
        "no rule is configured"
    } else {
        "neither pin of a rule moved"
    })
}

fn judge_rule(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    rule: &SymbolRule,
) -> Result<()> {
    let Landing { cache, policy: pins, base, landed: head, .. } = *landing;
    let user = pins.pin(&rule.used.pin)?;
    let declarer = pins.pin(&rule.declared.pin)?;
    let read = |snapshot, side| sources(cache, pins, snapshot, side, rule.pattern.prefix());
    let mentions = |files: &[(String, String)]| {
        files.iter().any(|(_, text)| names(rule, c_source::tokens(text)).next().is_some())
    };
    let using = read(head, &rule.used)?;
    if !mentions(&using) {
        let nothing = format!(
            "{} uses no {} name under {}",
            user.name,
            rule.pattern.written(),
            rule.used.paths.written().join(", ")
        );
        if read(base, &rule.used).is_ok_and(|before| mentions(&before)) {
            return Err(Error::invalid(format!("{nothing}, though it did before"))
                .hint("if the code has moved, fix `paths` in pins.toml"));
        }
        finding.note(nothing);
        return Ok(());
    }
    let declaring = read(head, &rule.declared)?;

    // A feature macro of the library is on if and only if one of the two sides defines it.
    let macros: HashSet<&str> =
        using.iter().chain(&declaring).flat_map(|(_, text)| c_source::macros(text)).collect();
    let is_defined = |name: &str| {
        (rule.pattern.matches(&name.to_lowercase()) && !macros.contains(name)).then_some(false)
    };
    let mut declared = macros.clone();
    for (_, text) in &declaring {
        declared.extend(names(rule, c_source::live_tokens(text, |_| None)).map(|(_, name)| name));
    }
    let mut used = BTreeMap::new();
    for (path, text) in &using {
        for (offset, name) in names(rule, c_source::live_tokens(text, is_defined)) {
            used.entry(name)
                .or_insert_with(|| format!("{name} ({path}:{})", line_at(text, offset)));
        }
    }
    finding.compared(used.len());
    // The build may define such a macro on its command line, where we can't see it.
    let anywhere =
        using.iter().flat_map(|(_, text)| names(rule, c_source::live_tokens(text, |_| None)));
    let guarded: HashSet<&str> = anywhere
        .map(|(_, name)| name)
        .filter(|name| !declared.contains(name) && !used.contains_key(name))
        .collect();
    if !guarded.is_empty() {
        finding.waive(format!(
            "{} has {} behind a macro that neither pin defines",
            user.name,
            count(guarded.len(), "undeclared name")
        ));
    }
    let missing: Vec<&String> =
        used.iter().filter(|(name, _)| !declared.contains(*name)).map(|(_, place)| place).collect();
    let mover = if landing.moves(&declarer.name) { declarer } else { user };
    let otherwise = format!(
        "hold {} where they still agree; a name that the build makes goes under `ignore` in pins.toml",
        mover.name
    );
    let fix = match pins.pair_of(user) {
        Some(pair) => landing.advice(&pair.name, &otherwise),
        // The pin that has not moved is the one that may catch up.
        None if mover.name == user.name => landing.advice(&declarer.name, &otherwise),
        None => landing.advice(&user.name, &otherwise),
    };
    let visibility = user.visibility(cache).max(declarer.visibility(cache));
    for place in missing.iter().take(LISTED) {
        finding.fail(
            format!(
                "{} uses {}, which {} doesn't declare",
                user.name,
                visibility.text(*place),
                declarer.name
            ),
            &fix,
        );
    }
    if missing.len() > LISTED {
        finding.note(format!("and {} more", missing.len() - LISTED));
    }
    Ok(())
}

/// The matching names among `tokens`, those in the bodies of macros too.
fn names<'a>(
    rule: &SymbolRule,
    tokens: impl Iterator<Item = (usize, Token<'a>)>,
) -> impl Iterator<Item = (usize, &'a str)> {
    let spread = tokens.flat_map(|(offset, token)| {
        let body = match token {
            Token::Directive(line) => line.trim_start().strip_prefix("define").unwrap_or_default(),
            _ => "",
        };
        c_source::tokens(body).map(move |(_, inner)| (offset, inner)).chain([(offset, token)])
    });
    spread.filter_map(|(offset, token)| match token {
        Token::Name(name) if rule.pattern.matches(name) && !rule.ignore.matches(name) => {
            Some((offset, name))
        }
        _ => None,
    })
}

/// The path and text of each C or C++ file of one side in which `prefix` occurs.
fn sources(
    cache: &Cache,
    pins: &Pins,
    snapshot: &Snapshot,
    side: &Side,
    prefix: &str,
) -> Result<Vec<(String, String)>> {
    let pin = pins.pin(&side.pin)?;
    let remote = pin.remote(cache);
    let commit = pin.require_pinned(cache, snapshot)?;
    remote.require_commit(commit)?;
    remote.fetch_trees(&[commit])?;
    let mut files = remote.objects()?.files(commit, |_| true)?;
    files.retain(|(path, _)| {
        side.paths.matches(path)
            && path.rsplit_once('.').is_some_and(|(_, end)| C_ENDINGS.contains(&end))
    });
    remote.require_objects(&files.iter().map(|&(_, id)| id).collect::<Vec<Id>>())?;
    let objects = remote.objects()?;
    let mut found = Vec::new();
    for (path, id) in files {
        let text = String::from_utf8_lossy(&objects.blob(id)?).into_owned();
        if text.contains(prefix) || text.contains(&prefix.to_uppercase()) {
            found.push((path, text));
        }
    }
    Ok(found)
}

//! *policy*: a change doesn't rewrite the rules that judge it without a maintainer's word.

use std::collections::BTreeSet;

use serde_json::Value;

use super::locations::Locations;
use super::{Change, Finding, FindingBuilder};
use crate::config::{Config, FILE_NAME, Follow, Globs, Tags};
use crate::git::Tag;
use crate::pins::{Pin, Pins, Ties};

const FIX: &str =
    "a maintainer allows it with --allow-policy-change (on a pull request, the label `pin policy`)";

pub fn judge(change: &Change<'_>, is_allowed: bool) -> Finding {
    let mut finding = FindingBuilder::new("policy", "declaration");
    finding.attempt(|finding| {
        let head = change.head_pins.as_ref().map_err(Clone::clone)?;
        // pins.toml counts once, and each pin once for its URL, branch and hold.
        finding.compared(1 + change.base_pins.pins.len());
        for problem in &head.problems {
            match problem.is_leftover {
                true => finding.note(problem.error.to_string()),
                false => finding.error(problem.error.clone()),
            }
        }
        if head.config.gate.as_ref().is_some_and(|gate| !gate.checks.is_empty())
            && change.touches(FILE_NAME)
            && let Err(error) = crate::gate::configured(&head.config)
        {
            finding.error(error);
        }
        if let Some(error) = &change.unreadable_base {
            finding.waive(format!(
                "the base can't be read, so the change's own files judge it: {error}"
            ));
        }
        if change.has_newer_policy {
            finding.note("the base's pins.toml is newer than this branch's, and is what judges it");
        }
        for difference in differences(change, head) {
            match is_allowed {
                true => finding.waive(format!("{difference} (allowed)")),
                false => finding.fail(difference, FIX),
            }
        }
        Ok(())
    });
    finding.finish("")
}

/// Until a change of policy is allowed, the other rules go by the old one, and their fixes may mislead.
pub fn advise_on(rules: &mut [Finding], change: &Change<'_>) {
    let differs = |head: &Pins| !differences(change, head).is_empty();
    let mut open =
        rules.iter_mut().filter(|it| it.rule != "policy" && !it.fixes.is_empty()).peekable();
    if open.peek().is_some()
        && !change.is_policy_allowed
        && change.head_pins.as_ref().is_ok_and(differs)
    {
        let advice = "this was judged by the base's policy; --allow-policy-change may settle it";
        for finding in open {
            finding.fixes.insert(0, advice.to_owned());
        }
    }
}

fn differences(change: &Change<'_>, head: &Pins) -> Vec<String> {
    let base = &change.base_pins;
    let mut found = Vec::new();
    let [before, after] = [&*base.config, &without_tightening(&base.config, &head.config)]
        .map(|it| serde_json::to_value(it).unwrap_or_default());
    let keys = changed_keys("", &before, &after);
    found.extend(keys.iter().map(|key| format!("pins.toml changes {key}")));
    let at_base = Locations::of(base);
    let at_head = Locations::of(head);
    let base_ties = Ties::new(base, &change.base);
    let head_ties = Ties::new(head, &change.head);
    let edits_builds = change.edits_build_files();
    for old in &base.pins {
        let name = &old.name;
        let path = old.location.path();
        let Some(new) = at_head.get(&old.location) else {
            let is_linked = change.head.gitlink(path).is_ok_and(|it| it.is_some());
            let is_reported = head.problems.iter().any(|it| it.path == **path && !it.is_leftover);
            if is_linked && !is_reported {
                found.push(format!("{name} loses its URL"));
            }
            continue;
        };
        if old.source.url != new.source.url {
            found
                .push(format!("{name} is repointed from {} to {}", old.source.url, new.source.url));
        }
        // The build may fetch from a repository that a file names, and not the one we checked.
        if !old.location.is_gitlink()
            && (edits_builds || change.touches(path))
            && old.source.url == new.source.url
        {
            let before = base_ties.origins(old);
            let after = head_ties.origins(new);
            let keys: BTreeSet<&str> = after.difference(&before).map(|(key, _)| *key).collect();
            found.extend(keys.iter().map(|key| format!("{path} changes its `{key}`")));
        }
        if old.source.follow != new.source.follow && !names_its_new_tag(change, old, new) {
            found.push(format!(
                "{name} follows {}, no longer {}",
                new.source.followed(),
                old.source.followed()
            ));
        }
        if let Some(hold) = old
            .hold
            .as_ref()
            .filter(|hold| new.hold.as_ref().is_none_or(|it| it.commit != hold.commit))
        {
            found.push(format!("the hold of {name} at {} is lifted", hold.commit.short()));
        }
        let [mirror, new_mirror] =
            [old, new].map(|pin| pin.rules.fork.as_ref().and_then(|it| it.mirror.as_ref()));
        if mirror != new_mirror
            && old.rules.fork.as_ref().is_some_and(|it| it.mirror_file.is_some())
        {
            found.push(format!("the fork of {name} gets another mirror branch"));
        }
        if old
            .mirror_hold
            .as_ref()
            .is_some_and(|hold| new.mirror_hold.as_ref().is_none_or(|it| it.commit != hold.commit))
        {
            found.push(format!("the hold of the mirror of {name} is lifted"));
        }
    }
    let gates = [base, &change.policy].into_iter().filter_map(|pins| pins.config.gate.as_ref());
    let goldens: Vec<Globs> = gates.flat_map(|gate| gate.goldens()).collect();
    found.extend(change.touched(&goldens).iter().map(|path| format!("the golden {path} changes")));
    // Without a declaration at the base, the change's own would judge a pin that was there before.
    for problem in &base.problems {
        let was_there = change.base.entry(&problem.path).is_ok_and(|it| it.is_some());
        // Another pin of the same file may be sound.
        let is_it = |pin: &Pin| {
            **pin.location.path() == *problem.path && at_base.get(&pin.location).is_none()
                // The base's table has the rules for every entry.
                && (problem.table.is_none() || pin.table != problem.table)
        };
        if was_there && change.moved.iter().any(|it| is_it(&it.pin)) {
            found.push(format!(
                "{} moves, and the base can't judge it: {}",
                problem.name, problem.error
            ));
        }
    }
    found
}

/// Whether `branch` in `.gitmodules` names a tag, and moves with the pin to another of its family.
fn names_its_new_tag(change: &Change<'_>, old: &Pin, new: &Pin) -> bool {
    let (Some(Follow::Branch(before)), Some(Follow::Branch(name))) =
        (&old.source.follow, &new.source.follow)
    else {
        return false;
    };
    let is_pinned =
        |tag: &Tag| tag.name == **name && new.written_commit(&change.head).ok() == Some(tag.id);
    // The names are compared first, so that an ordinary change of branch asks no remote.
    Tags::like(before).is_some()
        && Tags::like(name).is_some()
        && old.source.tags(change.cache).is_ok_and(|tags| tags.iter().flatten().any(is_pinned))
        && new.source.tags(change.cache).is_ok_and(|tags| tags.is_some())
}

/// `head` without what can only make bumps stricter. Lifted holds are found pin by pin.
fn without_tightening(base: &Config, head: &Config) -> Config {
    let mut head = head.clone();
    for (name, pin) in &mut head.pins {
        let old = base.pins.get(name).cloned().unwrap_or_default();
        pin.hold = old.hold;
        pin.known_bad.retain(|bad| old.known_bad.contains(bad));
        for (key, entry) in &mut pin.entries {
            let old = old.entries.get(key).cloned().unwrap_or_default();
            entry.hold = old.hold;
            entry.known_bad.retain(|bad| old.known_bad.contains(bad));
        }
    }
    head
}

/// `sources = []` and `wrapper = []` don't mean what leaving them out does, so they count.
fn changed_keys(key: &str, before: &Value, after: &Value) -> Vec<String> {
    if ![before, after].iter().all(|side| side.is_object() || side.is_null()) {
        return Vec::from_iter((before != after).then(|| key.to_owned()));
    }
    let is_on_one_side = before.is_null() != after.is_null();
    let is_default = |value: &Value| {
        value.is_null()
            || *value == false
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(|it| it.is_empty())
    };
    let tables = [before, after].into_iter().filter_map(|side| side.as_object());
    let mut found = Vec::new();
    for inner in tables.flat_map(|it| it.keys()).collect::<BTreeSet<_>>() {
        let before = &before[inner];
        let after = &after[inner];
        if !(is_on_one_side && is_default(before) && is_default(after)) {
            let path = if key.is_empty() { inner.clone() } else { format!("{key}.{inner}") };
            found.extend(changed_keys(&path, before, after));
        }
    }
    // An empty table is a new build, say. But a submodule is a pin with or without one.
    if is_on_one_side && found.is_empty() && key.starts_with("gate") {
        found.push(key.to_owned());
    }
    found
}

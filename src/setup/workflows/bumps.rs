//! The workflows that open bumps: which unit has one of its own, and what that is called.
//!
//! No workflow has two schedules, because Gitea doesn't tell a job which one started it.

use std::collections::HashSet;

use super::stamp;
use super::steps::Steps;
use super::template::only_if;
use crate::base::text::shell_word;
use crate::config::Schedule;
use crate::pins::{Pins, Unit};

const DAILY: &str = "17 6 * * *";
const WEEKLY: &str = "41 6 * * 1";
const SHARED: &str = "bumps";
/// Of a unit's name in a file's, which file systems limit.
const LONGEST_NAME: usize = 100;

/// Each workflow's name and text.
pub(super) fn workflows(pins: &Pins, steps: &Steps) -> Vec<(String, String)> {
    let units = pins.units().into_iter().filter(|&unit| !is_declared_private(unit));
    let (apart, rest): (Vec<_>, Vec<_>) = units.partition(|&unit| has_own_file(pins, unit));
    let names: Vec<&str> = apart.iter().map(|unit| unit.name()).collect();
    let mut workflows = Vec::new();
    for (unit, name) in apart.into_iter().zip(workflow_names(&names)) {
        let text = own_workflow(pins, unit, &name, steps);
        workflows.push((name, text));
    }
    if !rest.is_empty() {
        workflows.push((SHARED.to_owned(), shared_workflow(pins, &rest, steps)));
    }
    workflows
}

/// Such a pin is moved by hand, on a machine that can read it. What a remote has answered doesn't
/// count here, since every clone must write the same files.
fn is_declared_private(unit: Unit<'_>) -> bool {
    matches!(unit, Unit::Pin(pin) if pin.is_private())
}

/// A fork in a pair is synced by the pair's bump.
fn is_lone_fork(unit: Unit<'_>) -> bool {
    matches!(unit, Unit::Pin(pin) if pin.rules.fork.is_some())
}

fn has_own_file(pins: &Pins, unit: Unit<'_>) -> bool {
    let has_own_schedule = chosen_schedule(pins, unit).is_some() && cron_of(pins, unit).is_some();
    matches!(unit, Unit::Pair(_)) || is_lone_fork(unit) || has_own_schedule
}

fn chosen_schedule<'a>(pins: &'a Pins, unit: Unit<'a>) -> Option<&'a Schedule> {
    match unit {
        Unit::Pair(pair) => pins.config.pairs.get(&pair.name)?.schedule.as_ref(),
        Unit::Group(_, group) => group.schedule.as_ref(),
        Unit::Pin(pin) => pin.rules.schedule.as_ref(),
    }
}

/// `None` for a unit that is only bumped by hand.
fn cron_of<'a>(pins: &'a Pins, unit: Unit<'a>) -> Option<&'a str> {
    match (chosen_schedule(pins, unit), unit) {
        _ if pins.is_manual(unit) => None,
        (Some(schedule), _) => schedule.cron(),
        (None, Unit::Pair(_)) => Some(DAILY),
        (None, _) => Some(WEEKLY),
    }
}

fn own_workflow(pins: &Pins, unit: Unit<'_>, name: &str, steps: &Steps) -> String {
    let step = |command| steps.fill("      - run: %COMMAND%\n%TOKEN%\n", &[("COMMAND", command)]);
    let sync = command_line("fork sync", &[unit.name()], None);
    let bump = command_line("bump", &[unit.name()], Some("--pr"));
    steps.fill(
        include_str!("bump.yml"),
        &[
            ("NAME", name),
            ("SCHEDULE", &schedule_lines(cron_of(pins, unit))),
            ("SYNC", only_if(is_lone_fork(unit), &step(&sync))),
            ("BUMP", &step(&bump)),
        ],
    )
}

/// One command bumps them all, so that they share a listing of pull requests and a fetch.
fn shared_workflow(pins: &Pins, units: &[Unit<'_>], steps: &Steps) -> String {
    let due = units.iter().filter(|&&unit| cron_of(pins, unit).is_some());
    let due: Vec<&str> = due.map(|unit| unit.name()).collect();
    let is_scheduled = !due.is_empty();
    let step = steps.fill(
        "      - if: ${{ !inputs.name }}\n        run: %COMMAND%\n%TOKEN%\n",
        &[("COMMAND", &command_line("bump", &due, Some("--pr")))],
    );
    steps.fill(
        include_str!("bumps.yml"),
        &[
            ("SCHEDULE", &schedule_lines(is_scheduled.then_some(WEEKLY))),
            ("OR_ALL", only_if(is_scheduled, ", or nothing for all that the schedule bumps")),
            ("REQUIRED", &(!is_scheduled).to_string()),
            ("SCHEDULED", only_if(is_scheduled, &step)),
        ],
    )
}

fn schedule_lines(cron: Option<&str>) -> String {
    cron.map(|cron| format!("  schedule:\n    - cron: \"{cron}\"\n")).unwrap_or_default()
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

/// The value of a `run` key, in which each name stays text for YAML, for Actions and for the shell.
fn command_line(command: &str, names: &[&str], option: Option<&str>) -> String {
    let needs_no_quotes =
        |name: &&str| !name.starts_with('-') && name.chars().all(|c| is_plain(c) || c == '/');
    let mut words = vec!["onebit-pins", command];
    if names.iter().all(needs_no_quotes) {
        words.extend(names);
        words.extend(option);
        return words.join(" ");
    }
    // Actions evaluates `${{` even in quotes, so the quotes end between those characters.
    let quote = |name: &&str| name.split_inclusive('$').map(shell_word).collect::<Vec<_>>();
    let names: Vec<String> = names.iter().map(|name| quote(name).join("''")).collect();
    words.extend(option);
    words.push("--");
    words.extend(names.iter().map(String::as_str));
    // A JSON string is a YAML one too.
    serde_json::Value::from(words.join(" ")).to_string()
}

/// `bump-NAME` for each unit. No two are the same, even where case is ignored, as it is by some
/// file systems and by concurrency groups.
fn workflow_names(units: &[&str]) -> Vec<String> {
    let simplify = |unit: &str| -> String {
        unit.chars().map(|c| if is_plain(c) { c } else { '-' }).take(LONGEST_NAME).collect()
    };
    let key = |unit: &str| simplify(unit).to_lowercase();
    let mut taken: HashSet<String> = units.iter().map(|unit| key(unit)).collect();
    let mut names = Vec::new();
    for &unit in units {
        let mut name = simplify(unit);
        let has_rival = units.iter().any(|&other| other != unit && key(other) == key(unit));
        // The one that needed no change keeps its name.
        if has_rival && unit != key(unit) {
            while !taken.insert(name.to_lowercase()) {
                name = format!("{name}-{}", &stamp::digest(unit)[..6]);
            }
        }
        names.push(format!("bump-{name}"));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_that_look_alike_get_different_workflows() {
        let taken = format!("a-b-{}", &stamp::digest("a/b")[..6]);
        let units = ["a/b", "a-b", "a b", "A-B", &taken, "c/d"];
        let names = workflow_names(&units);
        let distinct: HashSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
        assert_eq!(distinct.len(), units.len(), "{names:?}");
        assert_eq!([&*names[1], &*names[5]], ["bump-a-b", "bump-c-d"]);
    }

    #[test]
    fn any_name_reaches_the_command_as_it_is() {
        assert_eq!(
            command_line("bump", &["a", "b/c"], Some("--pr")),
            "onebit-pins bump a b/c --pr"
        );
        for name in ["a b", "-x", "it's: #1", "${{ secrets.KEY }}", "$(true)\"", "%TOKEN%"] {
            let line = command_line("bump", &[name], Some("--pr"));
            let run: String = serde_yaml_ng::from_str(&line).unwrap();
            assert!(!run.contains("${{"), "{run}");
            assert_eq!(shlex::split(&run).unwrap(), ["onebit-pins", "bump", "--pr", "--", name]);
        }
    }
}

//! The workflows that open bumps: which unit has one of its own, and what that is called.
//!
//! No workflow has two schedules, because Gitea doesn't tell a job which one started it.

use std::collections::HashSet;

use super::stamp;
use super::steps::Steps;
use super::template::only_if;
use crate::base::text::shell_word;
use crate::ci::schedule::{Schedules, WEEKLY, cron_of, is_lone_fork};
use crate::pins::{Pins, Unit};

const SHARED: &str = "bumps";
/// Of a unit's name in a file's, which file systems limit.
const LONGEST_NAME: usize = 100;

/// Each workflow's name and text.
pub(super) fn workflows(pins: &Pins, steps: &Steps) -> Vec<(String, String)> {
    let Schedules { apart, shared, weekly } = Schedules::of(pins);
    let names: Vec<&str> = apart.iter().map(|&unit| pins.short_name(unit)).collect();
    let mut workflows = Vec::new();
    for (unit, name) in apart.into_iter().zip(workflow_names(&names)) {
        let text = own_workflow(pins, unit, &name, steps);
        workflows.push((name, text));
    }
    if !shared.is_empty() {
        workflows.push((SHARED.to_owned(), shared_workflow(&weekly, steps)));
    }
    workflows
}

fn own_workflow(pins: &Pins, unit: Unit<'_>, name: &str, steps: &Steps) -> String {
    let step = |command| steps.fill("      - run: %COMMAND%\n%TOKEN%\n", &[("COMMAND", command)]);
    let sync = command_line("fork sync", unit.name(), None);
    let bump = command_line("bump", pins.short_name(unit), Some("--pr"));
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

/// One command bumps them all, so that they share a listing of pull requests and a fetch. It names
/// none, so that it goes on working when a pin is added or removed.
fn shared_workflow(weekly: &[Unit<'_>], steps: &Steps) -> String {
    let is_scheduled = !weekly.is_empty();
    let step = steps.fill(
        "      - if: ${{ !inputs.name }}\n        run: onebit-pins bump --scheduled --pr\n%TOKEN%\n",
        &[],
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

pub(super) fn schedule_lines(cron: Option<&str>) -> String {
    cron.map(|cron| format!("  schedule:\n    - cron: \"{cron}\"\n")).unwrap_or_default()
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

/// The value of a `run` key, in which the name stays text for YAML, for Actions and for the shell.
fn command_line(command: &str, name: &str, option: Option<&str>) -> String {
    let mut words = vec!["onebit-pins", command];
    if !name.starts_with('-') && name.chars().all(|c| is_plain(c) || c == '/') {
        words.push(name);
        words.extend(option);
        return words.join(" ");
    }
    // Actions evaluates `${{` even in quotes, so the quotes end between those characters.
    let quoted = name.split_inclusive('$').map(shell_word).collect::<Vec<_>>().join("''");
    words.extend(option);
    words.extend(["--", &quoted]);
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
        assert_eq!(command_line("bump", "b/c", Some("--pr")), "onebit-pins bump b/c --pr");
        for name in ["a b", "-x", "it's: #1", "${{ secrets.KEY }}", "$(true)\"", "%TOKEN%"] {
            let line = command_line("bump", name, Some("--pr"));
            let run: String = serde_yaml_ng::from_str(&line).unwrap();
            assert!(!run.contains("${{"), "{run}");
            assert_eq!(shlex::split(&run).unwrap(), ["onebit-pins", "bump", "--pr", "--", name]);
        }
    }
}

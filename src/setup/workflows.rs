//! The GitHub workflows that `init --workflows` writes. This repository's own come from here too.

use crate::base::{Result, disk};
use crate::config::edit::quoted;
use crate::config::{Place, Schedule};
use crate::files::headers;
use crate::git::Snapshot;
use crate::pins::{Pins, Unit};

const DAILY: &str = "17 6 * * *";
const WEEKLY: &str = "41 6 * * 1";
const SYNC_STEP: &str = "      - run: onebit-pins fork sync %NAME%
        env:
          HRX_BUMP_TOKEN: ${{ secrets.HRX_BUMP_TOKEN }}
";

/// The paths of the workflows.
#[derive(Default)]
pub struct Workflows {
    pub written: Vec<String>,
    /// Those that exist with other content. They are never overwritten.
    pub differing: Vec<String>,
}

pub fn write(index: &Snapshot, pins: &Pins) -> Result<Workflows> {
    let mut done = Workflows::default();
    for (name, text) in render(index, pins)? {
        let path = format!(".github/workflows/{name}");
        let (file, text) = (
            index.repo().file(&path)?,
            headers::ensure(pins.config.headers.as_ref(), &path, &text),
        );
        match disk::read(&file)? {
            None => disk::write(&file, text).map(|()| done.written.push(path))?,
            Some(existing) if existing.lines().eq(text.lines()) => {}
            Some(_) => done.differing.push(path),
        }
    }
    Ok(done)
}

fn render(index: &Snapshot, pins: &Pins) -> Result<Vec<(String, String)>> {
    // The tool's own repository runs its own code, and has no engine to bump or to build.
    let is_own = index.read("Cargo.toml").ok().flatten().is_some_and(|text| {
        text.contains(concat!("[package]\nname = \"", env!("CARGO_PKG_NAME"), "\""))
    });
    let install = match is_own {
        true => "cargo install --locked --path .",
        false => concat!(
            "cargo install --locked --git ",
            env!("CARGO_PKG_REPOSITORY"),
            " --tag v",
            env!("CARGO_PKG_VERSION"),
            " onebit-pins"
        ),
    };
    let labels = pins.config.gate.iter().flat_map(|gate| &gate.runs_on);
    let runners = match labels.map(|label| quoted(label)).collect::<Vec<_>>().join(", ") {
        _ if is_own => "ubuntu-latest".to_owned(),
        labels if labels.is_empty() => super::engine::runners(pins).to_owned(),
        labels => format!("[{labels}]"),
    };
    let fill =
        |template: &str| template.replace("%INSTALL%", install).replace("%RUNNERS%", &runners);
    let mut files = vec![("pins.yml".to_owned(), fill(include_str!("workflows/pins.yml")))];
    if pins.config.gate.is_some() {
        files.push(("hw-gate.yml".to_owned(), fill(include_str!("workflows/hw-gate.yml"))));
    }
    let condition = if is_own {
        "    if: github.event_name != 'schedule' || vars.ONEBIT_PINS_BUMPS == 'on'\n"
    } else {
        ""
    };
    for unit in pins.units() {
        let is_plain = unit.name().chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        let (chosen, default) = match unit {
            Unit::Pair(_) => (pins.config.pairs.get(unit.name()).map(|it| &it.schedule), DAILY),
            // Moved by hand, after a run on the machine that can read it.
            Unit::Pin(pin) if pin.is_private() || !is_plain => continue,
            // One JSON file may have hundreds.
            Unit::Pin(pin)
                if pin.rules.manual && matches!(pin.location.place(), Some(Place::Json(_))) =>
            {
                continue;
            }
            Unit::Group(_, group) => (Some(&group.schedule), WEEKLY),
            Unit::Pin(_) => (pins.config.pins.get(unit.name()).map(|it| &it.schedule), WEEKLY),
        };
        let cron = chosen.and_then(Option::as_ref).map_or(Some(default), Schedule::cron);
        let cron = cron.filter(|_| !pins.is_manual(unit));
        let schedule = cron.map(|cron| format!("  schedule:\n    - cron: \"{cron}\"\n"));
        // A pair's bump syncs its forks itself. A pin's only catches up with the fork's branch.
        let is_lone_fork = pins.config.pins.get(unit.name()).is_some_and(|pin| pin.fork.is_some());
        let text = fill(include_str!("workflows/bump.yml"))
            .replace("%CONDITION%\n", condition)
            .replace("%SYNC%\n", if is_lone_fork { SYNC_STEP } else { "" })
            .replace("%SCHEDULE%\n", &schedule.unwrap_or_default());
        files.extend(is_plain.then(|| {
            (
                format!("bump-{}.yml", unit.name().replace('/', "-")),
                text.replace("%NAME%", unit.name()),
            )
        }));
    }
    Ok(files)
}

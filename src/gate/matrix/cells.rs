//! Expands builds × checks × matrix into named cells.

use indexmap::IndexMap;

use super::devices;
use crate::base::{Error, Result};
use crate::config::{Config, Expect, GateCheck, GateConfig, Words, template};

/// One check, on one build, with one value of each matrix axis.
#[derive(Clone)]
pub struct Cell<'a> {
    /// `build/check/value/…`.
    pub name: String,
    pub build: String,
    pub is_private: bool,
    pub check_name: &'a str,
    pub check: &'a GateCheck,
    /// The keys of its row, then the axes of the matrix.
    pub axes: Axes<'a>,
    /// The only cases or speeds to look at. Empty for all of them.
    pub focus: &'a [String],
    pub has_public_cases: bool,
}

type Axes<'a> = IndexMap<&'a str, &'a Words>;

pub fn configured(config: &Config) -> Result<&GateConfig> {
    let gate = config.gate.as_ref().filter(|gate| !gate.checks.is_empty());
    let gate = gate.ok_or_else(|| {
        Error::invalid("no gate is configured here")
            .hint("add a [gate.checks.NAME] table to pins.toml")
    })?;
    // Not refused when the file is read, since the first release accepted it for every command.
    match gate.unbuilt_pin(&config.pins) {
        None => Ok(gate),
        Some(pin) => Err(Error::invalid(format!(
            "pins.toml: gate.sources leaves out the gated pin `{pin}`, so a run wouldn't test its commit"
        ))
        .hint("add it to `sources`, or take it out of `pins`")),
    }
}

pub fn expand(gate: &GateConfig) -> Result<Vec<Cell<'_>>> {
    let mut cells = IndexMap::new();
    for (build, rules) in gate.all_builds() {
        for (check_name, check) in gate
            .checks
            .iter()
            .filter(|(_, check)| check.builds.as_ref().is_none_or(|it| it.contains(&build)))
        {
            for axes in combinations(check) {
                let label = |value: &&Words| {
                    Some(value.joined()).filter(|it| !it.is_empty()).unwrap_or("default".to_owned())
                };
                let name = [build.clone(), check_name.clone()]
                    .into_iter()
                    .chain(naming(check, &axes).map(|(_, value)| label(&value)))
                    .collect::<Vec<_>>()
                    .join("/");
                let cell = Cell {
                    name,
                    build: build.clone(),
                    is_private: rules.is_private(),
                    check_name,
                    check,
                    axes,
                    focus: &[],
                    has_public_cases: rules.public_cases.contains(check_name),
                };
                if !check.exclude.iter().any(|selector| cell.is_selected_by(selector))
                    && let Some(duplicate) = cells.insert(cell.name.clone(), cell)
                {
                    return Err(Error::invalid(format!(
                        "two cells are both named `{}`",
                        duplicate.name
                    ))
                    .hint("make their matrix values differ"));
                }
            }
        }
    }
    match cells.is_empty() {
        true => {
            Err(Error::invalid("the gate has no cell")
                .hint("fix `builds` or `exclude` in pins.toml"))
        }
        false => Ok(cells.into_values().collect()),
    }
}

/// Those that tell cells apart. A row's name stands for its other keys.
fn naming<'a>(check: &GateCheck, axes: &Axes<'a>) -> impl Iterator<Item = (&'a str, &'a Words)> {
    let all = axes.iter().map(|(&axis, &value)| (axis, value));
    all.filter(|(axis, _)| *axis == "name" || check.matrix.contains_key(*axis))
}

fn combinations(check: &GateCheck) -> Vec<Axes<'_>> {
    let mut rows: Vec<Axes<'_>> =
        check.rows.iter().map(|row| row.iter().map(|(key, it)| (&**key, it)).collect()).collect();
    if rows.is_empty() {
        rows.push(Axes::new());
    }
    check.matrix.iter().fold(rows, |so_far, (axis, values)| {
        let extended =
            so_far.iter().flat_map(|axes| values.iter().map(move |value| (axes.clone(), value)));
        extended.map(|(axes, value)| axes.into_iter().chain([(&**axis, value)]).collect()).collect()
    })
}

impl<'a> Cell<'a> {
    fn is_selected_by(&self, selector: &IndexMap<String, Words>) -> bool {
        selector.iter().all(|(axis, wanted)| {
            self.axes.get(&**axis).map_or(self.build.clone(), |value| value.joined())
                == wanted.joined()
        })
    }

    pub fn focused_on(&self, focus: &'a [String]) -> Cell<'a> {
        Cell { focus, ..self.clone() }
    }

    pub fn expectation(&self) -> Option<&'a Expect> {
        self.check.expect.iter().find(|expect| self.is_selected_by(&expect.when))
    }

    pub fn device(&self) -> Option<String> {
        let axis = |name: &str| self.axes.get(name).map(|value| value.joined());
        self.check
            .device
            .as_ref()
            .map(|device| template::fill(device, axis))
            .or_else(|| axis("device"))
    }

    /// Whether its processes must be seen to open an accelerator.
    pub fn must_prove_device(&self) -> bool {
        let names_one = self.device().is_some_and(|name| devices::is_accelerator(&name));
        self.check.prove_device.unwrap_or(names_one && !self.check.kind.names_its_device())
    }

    /// The axes that tell it from the check's other cells, with their values.
    pub fn named_axes(&self) -> IndexMap<String, String> {
        naming(self.check, &self.axes)
            .map(|(axis, value)| (axis.to_owned(), value.joined()))
            .collect()
    }
}

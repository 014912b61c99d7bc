//! The exact commands of each build and cell, in the folders of this machine.

use std::time::Duration;

use indexmap::IndexMap;

use super::{Cell, Workspace, case_filter, expand};
use crate::base::Result;
use crate::config::{Build, CheckKind, GateConfig, template};
use crate::exec::Invocation;

const STEP_TIMEOUT: Duration = Duration::from_hours(4);
const CHECK_TIMEOUT: Duration = Duration::from_mins(30);

/// Which of a check's commands is run.
#[derive(Clone, Copy, PartialEq)]
pub enum CommandPurpose {
    Judge,
    /// Its `record` command, which writes goldens.
    Record,
}

/// What one cell runs. `{port}`, `{url}` and `{junit}` are still to be filled.
#[derive(Clone)]
pub struct Commands {
    /// The one that uses the device, which is the server if there is one.
    pub program: Invocation,
    pub wrapper: Vec<String>,
    pub client: Option<Invocation>,
}

impl Commands {
    pub fn wrapped(&self) -> Invocation {
        let argv = [&*self.wrapper, &self.program.argv].concat();
        Invocation { argv, is_wrapped: !self.wrapper.is_empty(), ..self.program.clone() }
    }

    pub fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        [&self.program].into_iter().chain(&self.client)
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.invocations().flat_map(|it| it.argv.iter().chain(it.env.values())).chain(&self.wrapper)
    }

    /// Whether one start of the server will do for both.
    pub fn has_server_of(&self, other: &Commands) -> bool {
        let server = |it: &Commands| {
            let Invocation { argv, incomplete_exits, watches_devices, .. } = it.program.clone();
            it.client.as_ref().map(|_| {
                (
                    argv,
                    it.program.environment(),
                    incomplete_exits,
                    watches_devices,
                    it.wrapper.first().cloned(),
                )
            })
        };
        self.client.is_some() && server(self) == server(other)
    }
}

impl Workspace {
    fn value(&self, build: &str, name: &str) -> Option<String> {
        let path = match name {
            "source" => self.source.clone(),
            "build" => self.build_folder(build),
            "models" => self.models.clone()?,
            "private" => self.private.clone()?,
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }

    pub fn steps(&self, gate: &GateConfig, name: &str, build: &Build) -> Vec<Invocation> {
        let fill =
            |word: &String| template::fill(word, |placeholder| self.value(name, placeholder));
        let step = |words: &Vec<String>| Invocation {
            argv: words.iter().map(fill).collect(),
            env: environment([&gate.env, &build.env], fill),
            pass_env: vec![gate.pass_env.clone(), build.pass_env.clone()],
            folder: self.source.clone(),
            timeout: build.timeout.map_or(STEP_TIMEOUT, |span| span.0),
            incomplete_exits: [&*gate.incomplete_exits, &build.incomplete_exits].concat(),
            ..Invocation::default()
        };
        build.steps.iter().map(step).collect()
    }

    fn value_for(&self, cell: &Cell<'_>, name: &str) -> Option<String> {
        match name {
            "cell" => Some(cell.name.clone()),
            "device" if !cell.axes.contains_key(name) => cell.device(),
            _ => {
                cell.axes.get(name).map(|it| it.joined()).or_else(|| self.value(&cell.build, name))
            }
        }
    }

    pub fn fill(&self, cell: &Cell<'_>, word: &str) -> String {
        template::fill(word, |name| self.value_for(cell, name))
    }

    pub fn commands(
        &self,
        gate: &GateConfig,
        cell: &Cell<'_>,
        purpose: CommandPurpose,
    ) -> Commands {
        let check = cell.check;
        // An axis that stands alone is spread over as many arguments as it has.
        let spread = |word: &String| {
            let axis =
                word.strip_prefix('{').and_then(|rest| cell.axes.get(rest.strip_suffix('}')?));
            axis.map_or_else(|| vec![self.fill(cell, word)], |value| value.as_slice().to_vec())
        };
        let invocation = |words: &[String]| Invocation {
            pass_env: vec![gate.pass_env.clone(), check.pass_env.clone()],
            argv: words.iter().flat_map(spread).collect(),
            env: environment([&gate.env, &check.env], |word| self.fill(cell, word)),
            folder: self.source.clone(),
            timeout: check.timeout.map_or(CHECK_TIMEOUT, |span| span.0),
            incomplete_exits: [&*gate.incomplete_exits, &check.incomplete_exits].concat(),
            watches_devices: cell.must_prove_device(),
            is_wrapped: false,
        };
        let record = check
            .record
            .as_ref()
            .filter(|_| purpose == CommandPurpose::Record)
            .map(|record| &*record.run);
        let (program, client) = match &check.kind {
            CheckKind::Served { serve } => (&**serve, Some(record.unwrap_or(&check.run))),
            CheckKind::Chat(_) => (&*check.run, record),
            _ => (record.unwrap_or(&check.run), None),
        };
        let wrapper =
            check.wrapper.as_ref().unwrap_or(&gate.wrapper).iter().flat_map(spread).collect();
        let mut program = invocation(program);
        case_filter::narrow(&mut program.argv, &check.kind, cell.focus);
        Commands { program, wrapper, client: client.map(invocation) }
    }

    /// What follows each `{models}` in the cell's commands and environment.
    pub fn model_references(
        &self,
        gate: &GateConfig,
        cell: &Cell<'_>,
        purpose: CommandPurpose,
    ) -> Vec<String> {
        let commands = Workspace { models: None, ..self.clone() }.commands(gate, cell, purpose);
        commands
            .words()
            .flat_map(|word| word.split("{models}").skip(1))
            .map(str::to_owned)
            .collect()
    }
}

/// How long the time-outs let one run of every build and cell take.
pub fn time_allowed(gate: &GateConfig) -> Result<Duration> {
    let steps = gate.builds.values().flat_map(|build| {
        build.steps.iter().map(|_| build.timeout.map_or(STEP_TIMEOUT, |span| span.0))
    });
    let cells = expand(gate)?;
    let checks = cells.iter().map(|cell| cell.check.timeout.map_or(CHECK_TIMEOUT, |span| span.0));
    Ok(steps.chain(checks).fold(Duration::ZERO, Duration::saturating_add))
}

fn environment(
    layers: [&IndexMap<String, String>; 2],
    fill: impl Fn(&String) -> String,
) -> IndexMap<String, String> {
    layers.into_iter().flatten().map(|(name, value)| (name.clone(), fill(value))).collect()
}

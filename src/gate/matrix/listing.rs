//! What a run would do, command by command.

use indexmap::IndexMap;
use serde::Serialize;

use super::{CommandPurpose, Selection, Workspace, expand};
use crate::base::Result;
use crate::config::GateConfig;

/// What `gate run` would do.
#[derive(Serialize)]
pub struct Listing {
    /// The steps of each build that a chosen cell needs.
    pub builds: IndexMap<String, Vec<String>>,
    pub cells: Vec<ListedCell>,
    /// The `--shard` of each machine.
    pub shards: Vec<String>,
}

/// A cell with its exact command.
#[derive(Serialize)]
pub struct ListedCell {
    pub name: String,
    pub build: String,
    pub check: String,
    pub kind: &'static str,
    pub argv: Vec<String>,
    pub command: String,
    /// The server that `command` is a client of.
    pub serve: Option<String>,
    /// How it is expected to end, if not with a pass.
    pub expected: Option<String>,
}

impl Listing {
    pub fn of(
        gate: &GateConfig,
        workspace: &Workspace,
        selection: &Selection,
        shards: Option<usize>,
    ) -> Result<Listing> {
        let mut builds = IndexMap::new();
        let mut cells = Vec::new();
        for cell in selection.apply(&expand(gate)?)? {
            if let Some(build) = gate.builds.get(&cell.build) {
                builds.entry(cell.build.clone()).or_insert_with(|| {
                    workspace
                        .steps(gate, &cell.build, build)
                        .iter()
                        .map(|step| step.shown())
                        .collect()
                });
            }
            let commands = workspace.commands(gate, &cell, CommandPurpose::Judge);
            let serve = commands.client.as_ref().map(|_| commands.wrapped().shown());
            let invocation = commands.client.clone().unwrap_or_else(|| commands.wrapped());
            let expected = cell.expectation().map(|expect| match &expect.refused {
                Some(message) => format!("refused: {message}"),
                None => format!("known failure: {}", expect.why.as_deref().unwrap_or_default()),
            });
            cells.push(ListedCell {
                name: cell.name,
                build: cell.build,
                check: cell.check_name.to_owned(),
                kind: cell.check.kind.name(),
                argv: invocation.argv.clone(),
                command: invocation.shown(),
                serve,
                expected,
            });
        }
        let count = shards.or(gate.shards).unwrap_or(1).clamp(1, cells.len());
        Ok(Listing {
            builds,
            cells,
            shards: (1..=count).map(|index| format!("{index}/{count}")).collect(),
        })
    }
}

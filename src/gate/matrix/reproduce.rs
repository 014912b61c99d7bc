//! The commands by which someone else can see a cell fail.

use super::{CommandPurpose, Focus, Workspace, expand};
use crate::base::Result;
use crate::config::GateConfig;
use crate::exec::Invocation;

/// The build's steps and then the cell's commands, to run in the root of the repository. They
/// have no wrapper, and none of this machine's folders.
pub fn commands_to_reproduce(
    gate: &GateConfig,
    workspace: &Workspace,
    name: &str,
    focus: &Focus,
) -> Result<Vec<String>> {
    let Some(cell) = expand(gate)?.into_iter().find(|cell| cell.name == name) else {
        return Ok(Vec::new());
    };
    let cell = cell.focused_on(focus.get(name).map_or(&[], Vec::as_slice));
    let workspace = workspace.relative();
    let steps = gate.builds.get(&cell.build).map(|it| workspace.steps(gate, &cell.build, it));
    let commands = workspace.commands(gate, &cell, CommandPurpose::Judge);
    let shown = |command: &Invocation| {
        let command = command.filled("port", "8080").filled("url", "http://127.0.0.1:8080");
        command.filled("junit", "junit.xml").shown()
    };
    // The gate makes the build's folder, so its steps may count on that.
    let folder = workspace.build_folder(&cell.build).display().to_string();
    let mkdir =
        Invocation { argv: vec!["mkdir".into(), "-p".into(), folder], ..Invocation::default() };
    let mut lines: Vec<String> =
        [&mkdir].into_iter().chain(steps.iter().flatten()).map(shown).collect();
    lines.push(shown(&commands.program) + if commands.client.is_some() { " &" } else { "" });
    lines.extend(commands.client.iter().map(shown));
    Ok(lines)
}

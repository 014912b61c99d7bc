//! What a run would need of this machine, found without running anything.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::models;
use super::pinned_models::PinnedModels;
use crate::base::Result;
use crate::exec::{Invocation, accelerators};
use crate::gate::matrix::{self, CommandPurpose, Workspace, devices};
use crate::pins::{Pins, Project};

/// The things outside the repository that the gate's commands name.
#[derive(Default)]
pub struct Needs {
    /// Whether each is there. Those that a build makes are left out.
    pub programs: IndexMap<String, bool>,
    /// What is wrong with each, if anything.
    pub models: IndexMap<String, Result<()>>,
    /// The files in `/dev` that each may be. `None` for a kind of device that we don't know.
    pub devices: IndexMap<String, Option<Vec<PathBuf>>>,
    /// `None` if nothing is built.
    pub has_ccache: Option<bool>,
}

impl Needs {
    /// `scratch` takes the digests of models.
    pub fn of(
        project: &Project,
        pins: &Pins,
        workspace: &Workspace,
        scratch: &Path,
    ) -> Result<Needs> {
        let gate = matrix::configured(&pins.config)?;
        let index = project.repo.index()?;
        let pinned = PinnedModels::of(project.cache()?, pins, &index);
        let mut needs = Needs::default();
        let files = accelerators::device_files();
        for (name, build) in &gate.builds {
            for step in workspace.steps(gate, name, build) {
                needs.add_program(workspace, &step);
                needs.has_ccache = Some(step.locate("ccache").is_some());
            }
        }
        for argv in gate.toolchain.iter().cloned() {
            let env = gate.env.clone();
            let folder = workspace.source.clone();
            needs
                .add_program(workspace, &Invocation { argv, env, folder, ..Invocation::default() });
        }
        for cell in matrix::expand(gate)? {
            let commands = workspace.commands(gate, &cell, CommandPurpose::Judge);
            commands
                .invocations()
                .chain([&commands.wrapped()])
                .for_each(|it| needs.add_program(workspace, it));
            let folder = workspace.models.as_deref();
            for name in workspace
                .model_references(gate, &cell, CommandPurpose::Judge)
                .iter()
                .flat_map(|it| models::named_by(folder, it))
            {
                let verify = |name: &String| {
                    folder
                        .map_or(Ok(()), |it| models::ensure_right(scratch, gate, &pinned, it, name))
                };
                needs.models.entry(name).or_insert_with_key(verify);
            }
            match cell.device().filter(|name| devices::is_accelerator(name)) {
                Some(name) => {
                    needs.devices.entry(name).or_insert_with_key(|it| files_for(it, &files));
                }
                None if cell.must_prove_device() => {
                    needs.devices.insert("an accelerator".to_owned(), Some(files.clone()));
                }
                None => {}
            }
        }
        Ok(needs)
    }

    fn add_program(&mut self, workspace: &Workspace, command: &Invocation) {
        let Some(program) = command.argv.first() else { return };
        let is_ours = program.contains('{')
            || program.contains('/') && workspace.contains(&command.folder.join(program));
        // It may be in a submodule that isn't checked out, or be made by a build.
        if !is_ours {
            self.programs.insert(program.clone(), command.locate(program).is_some());
        }
    }
}

fn files_for(device: &str, files: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let is_one = |file: &&PathBuf| devices::is_file_of(device, file) == Some(true);
    devices::is_known(device).then(|| files.iter().filter(is_one).cloned().collect())
}

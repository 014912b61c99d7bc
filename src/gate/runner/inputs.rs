//! What a cell needs from the machine, and whether any of it changed since the cell last ran.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::{Ready, Rerun, Runner};
use crate::base::{Error, Result};
use crate::gate::build::is_program;
use crate::gate::job::Invocation;
use crate::gate::key::digest_of;
use crate::gate::{Cell, CellResult, Metric, Verdict, matrix, models, program};

impl Runner<'_> {
    pub(super) fn ask_toolchain(&self) -> Result<Vec<String>> {
        let mut lines = vec![format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)];
        let logs = self.workspace.work.join(&self.logs);
        for (index, argv) in self.gate.toolchain.iter().enumerate() {
            let timeout = std::time::Duration::from_mins(1);
            let invocation = Invocation {
                argv: argv.clone(),
                env: IndexMap::new(),
                folder: self.workspace.source.clone(),
                timeout,
            };
            let name = format!("toolchain-{}", index + 1);
            let said =
                program::run(&invocation.without_tokens(), &logs, &name).ok().and_then(|_| {
                    use std::io::{BufRead, Read};
                    std::io::BufReader::new(
                        std::fs::File::open(logs.join(name + ".out")).ok()?.take(200),
                    )
                    .lines()
                    .next()?
                    .ok()
                });
            lines.push(said.unwrap_or(format!("{}: no answer", argv[0])));
        }
        Ok(lines)
    }

    pub(super) fn prepare<'c>(&self, cell: &'c Cell<'c>) -> Result<Ready<'c>> {
        let mut result = CellResult { toolchain: self.toolchain.clone(), ..cell.not_run() };
        if cell.is_private {
            result.private_commit = self.private.clone()?;
        }
        let (mut invocation, wrapper) = self.workspace.command(self.gate, cell);
        let program = invocation.argv.first().cloned().unwrap_or_default();
        let steps = self.steps(&cell.build);
        let own =
            wrapper.first().into_iter().chain([&program]).map(|program| (&invocation, program));
        // A later step or the check may run what an earlier step makes.
        let is_made = |program: &str| !steps.is_empty() && program.contains('/');
        let needed = steps.iter().map(|step| (step, &step.argv[0])).chain(own).enumerate();
        for (index, (invocation, program)) in needed {
            let is_in_build =
                program.starts_with(&*self.workspace.build_folder(&cell.build).to_string_lossy());
            if !(index > 0 && is_made(program) && is_in_build)
                && invocation.locate(program).is_none()
            {
                return Err(Error::invalid(format!(
                    "the program {program} is missing, or is not executable"
                )));
            }
        }
        for name in self.workspace.models_of(self.gate, cell) {
            let digest = models::verified_digest(
                self.sources.cache.root(),
                self.gate,
                self.workspace.models.as_deref(),
                &name,
            )?;
            result.models.insert(name, digest);
        }
        let unfilled = |placeholder| {
            invocation
                .argv
                .iter()
                .chain(invocation.env.values())
                .any(|word| word.contains(placeholder))
        };
        if let Some(flag) = [("{models}", "--models"), ("{private}", "--private")]
            .into_iter()
            .find_map(|(it, flag)| unfilled(it).then_some(flag))
        {
            return Err(Error::invalid(format!("the command needs {flag} DIR")));
        }
        // A program from outside the build and the key's reach is an input too.
        let outside = invocation
            .locate(&program)
            .filter(|path| !path.starts_with(self.workspace.build_folder(&cell.build)));
        let program_digest =
            outside.and_then(|path| models::of_file(self.sources.cache.root(), &path).ok());
        let is_wrapped = !wrapper.is_empty();
        invocation.argv.splice(0..0, wrapper);
        let baseline =
            self.baseline_of(cell).filter(|_| cell.check.kind == crate::config::CheckKind::Bench);
        let inputs = (
            &self.run.receipt.key,
            &invocation.argv,
            &invocation.env,
            &result.models,
            result.private_commit,
            &self.toolchain,
            baseline,
            program_digest,
        );
        result.inputs = Some(digest_of(&inputs)?);
        Ok(Ready { cell, invocation, is_wrapped, program, result })
    }

    pub(super) fn steps(&self, build: &str) -> Vec<Invocation> {
        self.gate
            .builds
            .get(build)
            .map(|rules| self.workspace.steps(self.gate, build, rules))
            .unwrap_or_default()
    }

    pub(super) fn baseline_of(&self, cell: &Cell<'_>) -> Option<&IndexMap<String, Metric>> {
        let earlier = self
            .request
            .baseline
            .as_ref()?
            .cells
            .iter()
            .find(|earlier| earlier.name == cell.name)?;
        Some(&earlier.metrics).filter(|metrics| !metrics.is_empty())
    }

    pub(super) fn is_settled(&self, planned: &CellResult) -> bool {
        let earlier = self.result(&planned.name);
        let stands = match earlier.outcome.verdict() {
            Verdict::Pass => self.request.rerun != Rerun::All,
            Verdict::Fail => self.request.rerun == Rerun::Incomplete,
            Verdict::Incomplete => false,
        };
        stands && earlier.inputs == planned.inputs
    }

    /// The executables in the build folder that cells run, or receive as arguments.
    pub(super) fn built_programs(&self, build: &str, cells: &[Ready<'_>]) -> Result<Vec<PathBuf>> {
        let (folder, all) = (self.workspace.build_folder(build), matrix::expand(self.gate)?);
        let of_build = all.iter().filter(|cell| cell.build == build);
        let words = of_build.flat_map(|cell| self.workspace.command(self.gate, cell).0.argv);
        let handed = words.map(PathBuf::from).filter(|path| is_program(path));
        let is_inside = |program: &PathBuf| {
            program.starts_with(&folder) && !program.components().any(|it| it.as_os_str() == "..")
        };
        Ok(cells
            .iter()
            .map(|it| PathBuf::from(&it.program))
            .chain(handed)
            .filter(is_inside)
            .collect())
    }
}

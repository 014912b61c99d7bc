//! What the machine builds with, so that a change of compiler is never mistaken for no change.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::text::clip;
use crate::base::{Result, disk};
use crate::config::GateConfig;
use crate::exec::Invocation;
use crate::exec::environment::is_for_compilers;
use crate::exec::{output, program};
use crate::gate::{Workspace, digest_of};

/// Programs that a build finds on the PATH without naming them.
const PROGRAMS: &str = "cc c++ gcc g++ clang clang++ gfortran nvcc hipcc amdclang amdclang++ glslc \
    as ld ld.lld ar ccache cmake ninja make meson pkg-config python3 rustc cargo go";
const OUTPUT_LIMIT: u64 = 64 << 10;

/// The answers to the `toolchain` commands of pins.toml.
pub struct Toolchain {
    /// For the receipt: the system, then the first line of each answer.
    pub lines: Vec<String>,
    answers: Vec<String>,
}

impl Toolchain {
    pub fn ask(gate: &GateConfig, workspace: &Workspace, logs: &Path) -> Toolchain {
        let mut lines = vec![format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)];
        let mut answers = Vec::new();
        for (index, argv) in gate.toolchain.iter().enumerate() {
            let argv = argv.clone();
            let folder = workspace.source.clone();
            let timeout = Duration::from_mins(1);
            let invocation = Invocation {
                argv,
                folder,
                timeout,
                pass_env: vec![gate.pass_env.clone()],
                ..Invocation::default()
            };
            let finished = program::run(&invocation, logs, &format!("toolchain-{}", index + 1));
            let read = |log: &Path| {
                output::read_up_to(File::open(log).ok()?.take(OUTPUT_LIMIT), OUTPUT_LIMIT as usize)
                    .ok()?
            };
            // Some, such as `cc -v`, answer on stderr.
            let answer: String = finished
                .iter()
                .flat_map(|it| [&it.logs.out, &it.logs.err])
                .filter_map(|log| read(log))
                .collect();
            let silence = || format!("{}: no answer", invocation.argv[0]);
            lines.push(answer.lines().next().map_or_else(silence, |line| clip(line, 200)));
            answers.push(answer);
        }
        Toolchain { lines, answers }
    }

    /// A digest of the answers, and of the programs and variables that `steps` may use.
    pub fn fingerprint(&self, steps: &[Invocation], workspace: &Workspace) -> Result<String> {
        let mut facts = BTreeMap::new();
        if let Some(step) = steps.first() {
            let mut words: Vec<String> = PROGRAMS.split_whitespace().map(str::to_owned).collect();
            let variables = step.input_variables().into_iter().chain(step.env.clone());
            for (name, value) in variables.filter(|(name, _)| is_for_compilers(name)) {
                words.extend(value.split_whitespace().map(str::to_owned));
                facts.insert(name, value);
            }
            // As in `-DCMAKE_C_COMPILER=clang-18`.
            let values =
                steps.iter().flat_map(|it| &it.argv).filter_map(|word| word.split_once('='));
            words.extend(values.map(|(_, value)| value.to_owned()));
            words.extend(steps.iter().map(|it| it.argv[0].clone()));
            // Tracked files are in the key, and their times change with every checkout.
            let is_outside = |path: &PathBuf| !workspace.contains(path);
            for path in words.iter().filter_map(|word| step.locate(word)).filter(is_outside) {
                facts.insert(
                    path.display().to_string(),
                    disk::version_of(&path).unwrap_or_default(),
                );
            }
        }
        digest_of(&(&self.answers, facts))
    }
}

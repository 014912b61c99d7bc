//! `demo`: runs this very program on sample repositories, and checks how each run ends.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::Context;
use crate::base::{Error, Exit, Result, progress};
use crate::forge::CI_VARIABLES;
use crate::report::demo::{Demo, DemoStep};
use crate::setup::demo::World;

/// Make sample repositories and run the real commands on them, with no network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins demo playground")]
pub struct Args {
    /// A new or empty folder, which is left to play in [default: a new temporary folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

struct Stage<'a> {
    context: &'a Context,
    world: &'a World,
    steps: Vec<DemoStep>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let temporary = || {
            tempfile::Builder::new()
                .prefix("onebit-pins-demo-")
                .tempdir()
                .map(|folder| folder.keep())
        };
        let folder = self
            .folder
            .map_or_else(temporary, Ok)
            .map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), cause))?;
        let world = World::create(&folder)?;
        let mut stage = Stage { context, world: &world, steps: Vec::new() };
        stage.play()?;
        context.show(&Demo { steps: stage.steps, folder: world.folder })
    }
}

impl Stage<'_> {
    fn play(&mut self) -> Result<()> {
        let engine = &self.world.engine;
        self.run(
            "An engine pins llama.cpp and hrx-system. \
             Its registry is made from the pinned sources.",
            "registry build",
            Exit::Fine,
        )?;
        engine.commit("Start the engine")?;
        let llama = self.world.move_upstream()?;
        self.run(
            "Upstream moves on, and the pair repository names a new tested pair.",
            "status",
            Exit::Fine,
        )?;

        engine.switch(&["--create", "by-hand"])?;
        engine.stage_gitlink("third_party/llama.cpp", llama)?;
        engine.commit("Bump llama.cpp by hand")?;
        self.run(
            "Someone moves llama.cpp alone, by hand, and forgets the registry. That is caught.",
            "check",
            Exit::Finding,
        )?;

        engine.switch(&["--create", "bump", "main"])?;
        self.run(
            "A bump moves both pins of the pair and the registry, in one commit.",
            "bump hrx",
            Exit::Fine,
        )?;
        self.run("Running it again changes nothing.", "bump hrx", Exit::Fine)?;
        self.run(
            "Where the new row comes from:",
            "registry explain Zamba2_VLForConditionalGeneration",
            Exit::Fine,
        )?;
        let verdict = self.gate()?;
        self.run("The reviewer's verdict, with what nobody has verified:", "review", verdict)?;
        self.cmake_pin()
    }

    fn cmake_pin(&mut self) -> Result<()> {
        let engine = &self.world.engine;
        engine.switch(&["--create", "cmake", "main"])?;
        self.world.declare_in_cmake()?;
        self.run(
            "A pin needn't be a submodule. On another branch, a CMake file fetches a library.",
            "init --add",
            Exit::Fine,
        )?;
        engine.commit("Manage json")?;
        self.run(
            "With no checkout and no compiler, the headers say what its next release will break.",
            "impact json",
            Exit::Finding,
        )?;
        self.run(
            "The bump is made all the same, in cmake/deps.cmake, since the fix belongs on its branch.",
            "bump json",
            Exit::Fine,
        )?;
        engine.switch(&["bump"])
    }

    /// Returns how a review of the bump must then end.
    fn gate(&mut self) -> Result<Exit> {
        self.run(
            "Nothing has been built at these pins, and without a receipt the gate doesn't pass.",
            "gate status",
            Exit::CannotTell,
        )?;
        let builder = match std::env::var("CMAKE_GENERATOR") {
            Ok(generator) if generator == "Ninja" => "ninja",
            _ => "make",
        };
        let mut missing = vec!["cmake", builder, "cc", "bash"];
        missing.retain(|program| which::which(program).is_err());
        if !missing.is_empty() {
            progress::warn(&format!(
                "the demo leaves the gate out: install {} to see it build and test the engine",
                missing.join(", ")
            ));
            return Ok(Exit::CannotTell);
        }
        self.run(
            "The gate builds the public and the private variant, \
             and runs the matrix. These GPUs are stand-ins in plain C.",
            "gate run --models ../models --private ../gpu-kernels",
            Exit::Fine,
        )?;
        Ok(Exit::Fine)
    }

    fn run(&mut self, story: &'static str, arguments: &str, expected: Exit) -> Result<()> {
        let cannot_run = |cause| Error::system(format!("cannot run onebit-pins: {cause}"));
        let mut command = Command::new(std::env::current_exe().map_err(cannot_run)?);
        command
            .args(arguments.split(' '))
            .current_dir(self.world.engine.folder())
            .stdin(Stdio::null());
        // The demo is its own world, even inside a git hook or a CI job.
        let is_foreign = |name: &std::ffi::OsString| {
            ["GIT_", "GITHUB_", "GITEA_", "FORGEJO_", "ONEBIT_PINS_"]
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
        };
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| is_foreign(name) && name != "ONEBIT_PINS_NOW")
        {
            command.env_remove(name);
        }
        for name in CI_VARIABLES {
            command.env_remove(name);
        }
        command
            .env("ONEBIT_PINS_CACHE", self.world.folder.join("cache"))
            .env("ONEBIT_PINS_LOCKS", self.world.folder.join("locks"))
            .env("GIT_ALLOW_PROTOCOL", "file");
        // One file for both streams keeps progress and results in their order.
        let log = tempfile::NamedTempFile::new().map_err(cannot_run)?;
        let stream = || log.as_file().try_clone().map_err(cannot_run);
        let status = command.stdout(stream()?).stderr(stream()?).status().map_err(cannot_run)?;
        let text = String::from_utf8_lossy(&std::fs::read(&log).map_err(cannot_run)?).into_owned();
        let step = DemoStep {
            story,
            command: format!("onebit-pins {arguments}"),
            exit_code: status.code(),
            output: text,
        };
        if !self.context.terminal.is_json() {
            self.context.show(&step)?;
        }
        if step.exit_code != Some(expected.code().into()) {
            return Err(Error::system(format!(
                "`{}` ended with {}, where the demo expects {}",
                step.command,
                status,
                expected.code()
            ))
            .hint(format!(
                "run it in {} with -v to see why",
                self.world.engine.folder().display()
            )));
        }
        self.steps.push(step);
        Ok(())
    }
}

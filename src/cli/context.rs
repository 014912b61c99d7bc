//! The options that every command takes, and what they lead to.

use std::path::{Path, PathBuf};

use clap::ColorChoice;

use crate::base::{Error, Exit, Result, progress};
use crate::bump;
use crate::ci::Signer;
use crate::git::Repo;
use crate::pins::private_tree::PrivateTree;
use crate::pins::{Options, Project};
use crate::report::{Report, Terminal, Verbosity};

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// Run as if started in DIR
    #[arg(id = "start_in", short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// Read the policy from FILE instead of pins.toml
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
    /// Use only what is in the cache
    #[arg(long, global = true)]
    offline: bool,
    /// Print nothing unless something is wrong
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Show each git command and each remote that is asked
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    verbose: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", global = true, default_value = "auto")]
    color: ColorChoice,
}

/// What every command gets: the global options, and the terminal to print on.
pub struct Context {
    pub terminal: Terminal,
    pub options: Options,
    folder: Option<PathBuf>,
}

impl Context {
    pub fn new(global: Global) -> Context {
        match global.color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        let verbosity = match (global.quiet, global.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let options = Options { config: global.config, offline: global.offline };
        Context { terminal: Terminal::new(global.json, verbosity), options, folder: global.folder }
    }

    /// As with git, every other path on the command line is then relative to `-C`.
    pub(super) fn enter(&self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        std::env::set_current_dir(folder)
            .map_err(|cause| Error::io("enter", folder, cause).hint("check -C"))
    }

    pub fn project(&self) -> Result<Project> {
        Ok(Project::new(Repo::discover(Path::new("."))?, self.options.clone()))
    }

    /// For a command that reads the index, which an unfinished bump would make misleading.
    pub fn settled_project(&self) -> Result<Project> {
        self.settled(Repo::discover(Path::new("."))?)
    }

    pub fn settled(&self, repo: Repo) -> Result<Project> {
        let project = Project::new(repo, self.options.clone());
        if bump::is_interrupted(&project.repo) {
            progress::warn(
                "a bump is unfinished, so the index may lag its commit; \
                 `onebit-pins bump` finishes it",
            );
        }
        Ok(project)
    }

    pub fn private_tree(&self, public: &Project, folder: &Path) -> Result<PrivateTree> {
        if !self.terminal.is_confidential() {
            progress::withhold();
        }
        PrivateTree::open(public, folder)
    }

    pub fn show(&self, report: &impl Report) -> Result<Exit> {
        self.terminal.show(report)
    }
}

/// What `--sign` asks for.
pub(super) fn signer(sign: bool) -> Signer {
    if sign { Signer::Forge } else { Signer::Git }
}

//! A file per command: arguments in, a library call, a report out.

mod advisories;
mod archive;
mod audit;
mod automerge;
mod bump;
mod cache;
mod changes;
mod check;
mod checkout;
mod context;
mod demo;
mod doctor;
mod download;
mod fork;
mod gate;
mod headers;
mod hold;
mod impact;
mod init;
mod manual;
#[cfg(test)]
mod manual_tests;
mod recheck;
mod registry;
mod release;
mod repoint;
mod sbom;
mod status;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::context::{Context, Global};
use crate::base::{Exit, Result};

const EXIT_CODES: &str = "Exit codes: 0 fine, 1 a finding or a refusal, 2 cannot tell.";

/// Update the submodules and other sources that a project pins, and check each update before it lands
#[derive(Parser)]
#[command(name = "onebit-pins", version, after_help = format!("Example:\n  onebit-pins demo\n\n{EXIT_CODES}"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Doctor(doctor::Args),
    Status(status::Args),
    Watch(watch::Args),
    Bump(bump::Args),
    Impact(impact::Args),
    Check(check::CheckArgs),
    Review(check::ReviewArgs),
    Automerge(automerge::Args),
    Recheck(recheck::Args),
    Audit(audit::Args),
    Changes(changes::Args),
    Advisories(advisories::Args),
    Archive(archive::Args),
    Sbom(sbom::SbomArgs),
    Notices(sbom::NoticesArgs),
    Hold(hold::HoldArgs),
    Unhold(hold::UnholdArgs),
    Repoint(repoint::Args),
    Fork(fork::Args),
    Checkout(checkout::Args),
    Download(download::Args),
    Registry(registry::Args),
    Gate(gate::Args),
    Release(release::Args),
    Headers(headers::Args),
    Cache(cache::Args),
    Demo(demo::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
    Schema(manual::SchemaArgs),
}

/// Build and check the list of the model architectures that each backend accepts
#[derive(Parser)]
#[command(name = "registry", version)]
struct RegistryCli {
    #[command(flatten)]
    args: registry::Args,
    #[command(flatten)]
    global: Global,
}

/// Runs `onebit-pins` with this process's arguments.
pub fn main() -> ExitCode {
    crate::base::supervisor::serve_if_asked();
    let Cli { command, global } = Cli::parse();
    run(global, |context| match command {
        Command::Init(args) => args.run(context),
        Command::Status(args) => args.run(context),
        Command::Watch(args) => args.run(context),
        Command::Bump(args) => args.run(context),
        Command::Impact(args) => args.run(context),
        Command::Check(args) => args.run(context),
        Command::Review(args) => args.run(context),
        Command::Doctor(args) => args.run(context),
        Command::Automerge(args) => args.run(context),
        Command::Recheck(args) => args.run(context),
        Command::Audit(args) => args.run(context),
        Command::Changes(args) => args.run(context),
        Command::Advisories(args) => args.run(context),
        Command::Archive(args) => args.run(context),
        Command::Sbom(args) => args.run(context),
        Command::Notices(args) => args.run(context),
        Command::Hold(args) => args.run(context),
        Command::Unhold(args) => args.run(context),
        Command::Repoint(args) => args.run(context),
        Command::Fork(args) => args.run(context),
        Command::Checkout(args) => args.run(context),
        Command::Download(args) => args.run(context),
        Command::Registry(args) => args.run(context),
        Command::Gate(args) => args.run(context),
        Command::Release(args) => args.run(context),
        Command::Headers(args) => args.run(context),
        Command::Cache(args) => args.run(context),
        Command::Demo(args) => args.run(context),
        Command::Completions(args) => args.run(context),
        Command::Man(args) => args.run(context),
        Command::Schema(args) => args.run(context),
    })
}

/// Runs `registry`, which is `onebit-pins registry`, with this process's arguments.
pub fn registry_main() -> ExitCode {
    let RegistryCli { args, global } = RegistryCli::parse();
    run(global, |context| args.run(context))
}

fn run(global: Global, command: impl FnOnce(&Context) -> Result<Exit>) -> ExitCode {
    let context = Context::new(global);
    let result = context.enter().and_then(|()| command(&context));
    result.unwrap_or_else(|error| context.terminal.fail(error)).code().into()
}

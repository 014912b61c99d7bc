//! `release`, and `release verify`.

use std::path::PathBuf;

use super::Context;
use crate::base::{Error, Exit, Result};
use crate::gate::Workspace;
use crate::release::{self, Request, Verification};

/// Package a tested commit with its source, SBOM and notes, sign the checksums, and tag it
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
#[command(
    after_help = "Example:\n  onebit-pins release --tag v1.0 --out dist --key ~/.ssh/release"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The release's tag [default: `tag` under [release] in pins.toml]
    #[arg(long, value_name = "T")]
    tag: Option<String>,
    /// Write the release's files into this new or empty folder
    #[arg(long, value_name = "DIR", required = true)]
    out: Option<PathBuf>,
    /// Sign SHA256SUMS with this SSH key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Release this commit [default: HEAD]
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// The branch that must have the commit [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Push the tag, and publish the files as a release on GitHub or Gitea
    #[arg(long)]
    publish: bool,
    /// Check everything and write the files, but make no tag
    #[arg(long)]
    dry_run: bool,
    /// The folder that {models} stands for, if a build must be tested again
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_MODELS")]
    models: Option<PathBuf>,
    /// The checkout that {private} stands for [default: the private pin, fetched]
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_PRIVATE")]
    private: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    Verify(VerifyArgs),
}

/// Check a release's digests, its signature and its test statement; it needs no repository
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins release verify dist --signers allowed_signers")]
struct VerifyArgs {
    /// The folder with all of the release's files
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Require a signature by one of these keys, in ssh-keygen's allowed_signers format
    #[arg(long, value_name = "FILE")]
    signers: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if let Some(Command::Verify(args)) = &self.command {
            if let Some(option) = self.option_for_cutting() {
                return Err(Error::invalid(format!("`release verify` takes no {option}"))
                    .hint("run `onebit-pins release verify DIR --signers FILE`"));
            }
            return context.show(&Verification::of(&args.folder, args.signers.as_deref())?);
        }
        let project = context.project()?;
        let request = Request {
            rev: self.rev.unwrap_or_else(|| "HEAD".to_owned()),
            base: self.base,
            tag: self.tag,
            out: self.out.ok_or_else(|| Error::invalid("a release needs --out DIR"))?,
            key: self.key,
            is_dry_run: self.dry_run,
            publishes: self.publish,
            workspace: Workspace::new(
                &project.repo,
                self.models.as_deref(),
                self.private.as_deref(),
            )?,
        };
        context.show(&release::cut(&project, &request)?)
    }

    /// Clap's own rule for this would also refuse `--json` before `verify`.
    fn option_for_cutting(&self) -> Option<&'static str> {
        let options = [
            self.tag.is_some().then_some("--tag"),
            self.out.is_some().then_some("--out"),
            self.key.is_some().then_some("--key"),
            self.rev.is_some().then_some("--rev"),
            self.base.is_some().then_some("--base"),
            self.publish.then_some("--publish"),
            self.dry_run.then_some("--dry-run"),
        ];
        options.into_iter().flatten().next()
    }
}

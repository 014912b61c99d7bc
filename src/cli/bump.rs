use super::Context;
use super::context::signer;
use crate::base::{Exit, Result};
use crate::bump::{self, Bump, Goal, Mode, Targets, To};
use crate::ci::{self, BumpRequest, Selection};
use crate::git::RefName;
use crate::report::ForgeMarkdown;
use crate::report::actions::Actions;

/// Move a pin, a pair or a group to its target, in one commit with all that must move with it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onebit-pins bump hrx\n  onebit-pins bump llama --to b7000 --dry-run"
)]
pub struct Args {
    /// A pair, a group, or a pin by its name or path
    #[arg(value_name = "NAME", required_unless_present_any = ["all", "scheduled"])]
    names: Vec<String>,
    /// Every pair and group, and every pin that is in none, unless it is `manual`: one commit each
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// With --pr, the pins and groups that share the weekly workflow `bumps.yml`
    #[arg(long, requires = "pr", conflicts_with_all = ["names", "all", "to"])]
    scheduled: bool,
    /// Go to this commit, branch, tag or pull/N/head. For a pair, a bare REV is one of the pair repository
    #[arg(long, value_name = "[PIN=]REV")]
    to: Vec<To>,
    /// Print the plan and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Stage the change instead of committing it
    #[arg(long)]
    no_commit: bool,
    /// Move even if commits are lost
    #[arg(long)]
    allow_rollback: bool,
    /// Commit on a branch from the base branch, push it and open a pull request; touches no file here
    #[arg(long, conflicts_with = "no_commit")]
    pr: bool,
    /// The base branch of the pull request [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    base: Option<RefName>,
    /// With --pr, have GitHub sign the commit, which needs an app's token
    #[arg(long, env = "ONEBIT_PINS_SIGN", value_parser = clap::builder::FalseyValueParser::new())]
    sign: bool,
    /// Bump in this private checkout, by its own pins.toml. For a private file pin: take its HEAD
    #[arg(long, value_name = "DIR", conflicts_with = "pr")]
    private: Option<std::path::PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = if self.dry_run { context.settled_project() } else { context.project() }?;
        let targets =
            Targets { names: self.names, to: self.to, allow_rollback: self.allow_rollback };
        let mode = match (self.dry_run, self.no_commit) {
            (true, _) => Mode::DryRun,
            (_, true) => Mode::Stage,
            _ => Mode::Commit,
        };
        if self.pr {
            let selection = if self.scheduled { Selection::Scheduled } else { Selection::Targets };
            let signer = signer(self.sign);
            let request = BumpRequest { targets, selection, base: self.base, mode, signer };
            let done = ci::propose_bumps(&project, &ForgeMarkdown::default(), request)?;
            let proposals = done.bumps.iter().filter_map(Bump::proposal);
            let numbers: Vec<String> = proposals.map(|it| it.number.to_string()).collect();
            Actions::outputs(vec![("pull-request", numbers.join(" "))]).emit()?;
            return context.show(&done);
        }
        let private =
            self.private.map(|folder| context.private_tree(&project, &folder)).transpose()?;
        context.show(&bump::run(&project, &Goal::Targets(targets, private.as_ref()), mode)?)
    }
}

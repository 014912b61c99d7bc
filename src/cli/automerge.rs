use super::Context;
use super::context::signer;
use crate::base::{Exit, Result};
use crate::ci;
use crate::report::ForgeMarkdown;

/// Merge the bumps with `automerge` that are READY and have passed the gate
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins automerge --pr 12 --dry-run")]
pub struct Args {
    /// Only this pull request; can be repeated [default: every open bump with `automerge`]
    #[arg(long, value_name = "N")]
    pr: Vec<u64>,
    /// Say what would merge, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Have GitHub sign the commits of bumps that are made again, which needs an app's token
    #[arg(long, env = "ONEBIT_PINS_SIGN", value_parser = clap::builder::FalseyValueParser::new())]
    sign: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let markdown = &ForgeMarkdown::default();
        let merger = ci::Merger { markdown, dry_run: self.dry_run, signer: signer(self.sign) };
        let merges = ci::automerge(&context.project()?, &self.pr, &merger)?;
        merges.recheck_others(&context.project()?, markdown);
        context.show(&merges)
    }
}

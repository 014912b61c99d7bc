use std::path::PathBuf;

use crate::base::{Exit, Result};
use crate::ci::{self, BisectionSummary, Subject};
use crate::cli::Context;
use crate::cli::context::signer;
use crate::report::ForgeMarkdown;

/// Post a bisection's culprit on a bump's pull request, and propose the newest good pins in its place
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate propose bisection.json --pr 12")]
pub struct Args {
    /// What `gate bisect --json` printed
    #[arg(value_name = "FILE")]
    result: PathBuf,
    /// The pull request that failed the gate
    #[arg(long, value_name = "N")]
    pr: u64,
    /// The commit that was bisected [default: the pull request's head]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Have GitHub sign the commit, which needs an app's token
    #[arg(long, env = "ONEBIT_PINS_SIGN", value_parser = clap::builder::FalseyValueParser::new())]
    sign: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let found = BisectionSummary::read(&self.result)?;
        let subject = Subject::find(&project, Some(self.pr), self.head.as_deref())?;
        context.show(&ci::propose_good_pins(
            &subject,
            &ForgeMarkdown::default(),
            found,
            signer(self.sign),
        )?)
    }
}

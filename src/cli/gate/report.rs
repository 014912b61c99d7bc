use std::path::PathBuf;

use super::{baseline, summarise};
use crate::base::escape;
use crate::base::{Error, Exit, Result};
use crate::check::gate::receipt_at;
use crate::ci::{self, Subject};
use crate::cli::Context;
use crate::forge::CiEnvironment;
use crate::gate;
use crate::report::gate::GateStatus;
use crate::report::{ForgeMarkdown, GateTable, Report};

/// Merge the receipts of shards, and show the build × cell table
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  onebit-pins gate report --baseline main --format html --out gate.html"
)]
pub struct Args {
    /// Receipt files, or folders of them [default: the receipt of the current content]
    #[arg(value_name = "RECEIPT")]
    receipts: Vec<PathBuf>,
    /// Add a before and after table against this receipt file, or the receipt of this revision
    #[arg(long, value_name = "RECEIPT|REV")]
    baseline: Option<String>,
    #[arg(long, default_value = "text")]
    format: ReportFormat,
    /// Write that format to FILE, and the text to the terminal
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Set the gate's commit status, keep the receipt for hosted CI, and put the table in the comment
    #[arg(long, conflicts_with_all = ["format", "out"])]
    publish: bool,
    /// The pull request to publish on
    #[arg(long, value_name = "N", requires = "publish")]
    pr: Option<u64>,
    /// The commit that was tested [default: the pull request's head, or HEAD]
    #[arg(long, value_name = "REV", requires = "publish")]
    head: Option<String>,
    /// The commit whose policy counts [default: the tip of the default branch]
    #[arg(long, value_name = "REV", requires = "publish")]
    base: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Text,
    Markdown,
    Junit,
    /// One self-contained page
    Html,
    /// The merged receipt
    Receipt,
}

impl Args {
    fn publish(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let subject = Subject::find(&project, self.pr, self.head.as_deref())?;
        let baseline = self.baseline.map(|name| baseline(context, &name)).transpose()?;
        let markdown = ForgeMarkdown { baseline };
        let published =
            ci::publish_gate(&subject, &markdown, self.base.as_deref(), &self.receipts)?;
        if self.pr.is_some() && published.receipt.is_some() {
            let fresh = context.project()?;
            let subject = Subject::find(&fresh, self.pr, self.head.as_deref())?;
            ci::set_review_status_again(&subject, published.state)?;
            // In CI, the `check` that follows does this.
            if !CiEnvironment::get().is_ci {
                ci::refresh_review(&subject, &markdown);
            }
        }
        summarise(&markdown, &published)?;
        context.show(&GateStatus { table: markdown.table_of(&published), published })
    }

    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.publish {
            return self.publish(context);
        }
        let receipt = match gate::merged(&self.receipts)? {
            Some(receipt) => receipt,
            None if self.receipts.is_empty() => receipt_at(&context.settled_project()?, None)?,
            None => {
                return Err(Error::invalid("those folders have no receipt")
                    .hint("`gate run --out FILE` writes one"));
            }
        };
        let baseline = self.baseline.map(|name| baseline(context, &name)).transpose()?;
        let table = GateTable { receipt, baseline };
        let document = match self.format {
            ReportFormat::Text if self.out.is_some() => {
                return Err(Error::invalid("--out needs a --format other than text"));
            }
            ReportFormat::Text => return context.show(&table),
            ReportFormat::Markdown => table.markdown(usize::MAX),
            ReportFormat::Junit => table.junit(),
            ReportFormat::Html => table.html(),
            ReportFormat::Receipt => {
                escape::json(&format!("{:#}\n", serde_json::json!(table.receipt)))
            }
        };
        match self.out {
            Some(file) => {
                context.terminal.write_out(&file, &document).and_then(|()| context.show(&table))
            }
            None if context.terminal.is_json() => context.show(&table),
            None => context.terminal.raw(document.as_bytes()).map(|_| table.exit()),
        }
    }
}

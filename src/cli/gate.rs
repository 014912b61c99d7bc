use std::path::{Path, PathBuf};

use std::sync::Arc;

use super::Context;
use super::publish::Subject;
use crate::base::progress;
use crate::base::{Error, Exit, Result, disk};
use crate::check::gate::Need;
use crate::check::{Change, Range};
use crate::config::Config;
use crate::gate::{self, Coverage, Plan, Receipt, Rerun, RunRequest, Selection, Shard, Site};
use crate::github::{State, in_actions};
use crate::pins::Project;
use crate::report::GateTable;
use crate::report::actions::Actions;
use crate::report::gate::{GatePlan, GateRun};
use crate::report::{Report, inert};

/// Build and test the pinned sources on real hardware, and keep a receipt
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate run --models ~/models")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Plan(PlanArgs),
    Run(RunArgs),
    Report(ReportArgs),
    Status(StatusArgs),
    Bisect(super::gate_bisect::Args),
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.command {
            Command::Plan(args) => args.run(context),
            Command::Run(args) => args.run(context),
            Command::Report(args) => args.run(context),
            Command::Bisect(args) => args.run(context),
            Command::Status(args) => args.run(context),
        }
    }
}

#[derive(clap::Args)]
pub struct SiteArgs {
    /// Only the cells, builds or checks that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub only: Vec<String>,
    /// The folder that {models} stands for
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_MODELS")]
    models: Option<PathBuf>,
    /// The checkout that {private} stands for [default: the private pin, fetched]
    #[arg(long, value_name = "DIR", env = "ONEBIT_PINS_PRIVATE")]
    private: Option<PathBuf>,
}

impl SiteArgs {
    pub fn site(&self, project: &Project) -> Result<Site> {
        Site::new(&project.repo, self.models.as_deref(), self.private.as_deref())
    }
}

/// Show every cell with its exact command, and whether the change needs the gate
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate plan --base origin/main")]
struct PlanArgs {
    #[command(flatten)]
    site: SiteArgs,
    /// Compare with the merge base of REV [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[arg(long, default_value = "text")]
    format: PlanFormat,
    /// Share the cells among N boxes [default: `shards` in pins.toml, or 1]
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// Plan for this pull request, by the default branch's policy
    #[arg(long, value_name = "N")]
    pr: Option<u64>,
    /// Also set the gate's commit status: pending, "not needed", or a stored receipt's verdict
    #[arg(long, requires = "pr")]
    publish: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PlanFormat {
    Text,
    /// A job matrix for GitHub Actions
    Github,
}

impl PlanArgs {
    fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let mut outputs = Vec::new();
        let (config, need) = match self.pr {
            Some(number) => self.for_pull_request(&project, number, &mut outputs)?,
            None => {
                match Change::read(&project, &Range { base: self.base.clone(), head: None }, false)
                {
                    Err(_) if self.base.is_none() => (project.config()?, None),
                    change => (project.config()?, Some(Need::of(&change?))),
                }
            }
        };
        let selection = Selection { only: self.site.only.clone(), shard: None };
        let plan = Plan::of(
            gate::configured(&config)?,
            &self.site.site(&project)?,
            &selection,
            self.shards,
        )?;
        let report = GatePlan { need, plan };
        outputs.extend(report.need.as_ref().map(|need| ("needed", need.needed.to_string())));
        outputs.push(("matrix", report.job_matrix()));
        Actions::outputs(outputs).emit()?;
        match self.format {
            PlanFormat::Text => context.show(&report),
            PlanFormat::Github => context.terminal.raw((report.job_matrix() + "\n").as_bytes()),
        }
    }

    fn for_pull_request(
        &self,
        project: &Project,
        number: u64,
        outputs: &mut Vec<(&'static str, String)>,
    ) -> Result<(Arc<Config>, Option<Need>)> {
        let subject = Subject::find(project, Some(number), None)?;
        let terms = subject.gate_terms(self.base.as_deref())?;
        let is_by_hand =
            std::env::var("GITHUB_EVENT_NAME").is_ok_and(|event| event == "workflow_dispatch");
        let mut run = subject.wants_run(is_by_hand) && !terms.is_edited;
        if self.publish {
            let published = subject.publish_gate(&terms, None, None)?;
            progress::note(&published.describe());
            // Content that has a verdict isn't built again, unless a person asks.
            run &= is_by_hand || published.table.is_none() || published.state == State::Error;
        }
        outputs.extend([("run", run.to_string()), ("head", subject.head.to_string())]);
        Ok((terms.policy.config, Some(terms.need)))
    }
}

/// Build, run and judge the cells; a rerun repeats only what changed
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  onebit-pins gate run --models ~/models --only 'public/*' --record"
)]
struct RunArgs {
    #[command(flatten)]
    site: SiteArgs,
    /// Only the I-th of N equal parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Repeat cells although their inputs haven't changed
    #[arg(long, value_name = "WHICH", num_args = 0..=1, default_value = "incomplete", default_missing_value = "all")]
    rerun: Rerun,
    /// Judge speed against this receipt file, or the receipt of this revision
    #[arg(long, value_name = "RECEIPT|REV")]
    baseline: Option<String>,
    /// Write the results into checked.json, and into the files that the gate vouches for
    #[arg(long)]
    record: bool,
    /// Also write the receipt to FILE
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl RunArgs {
    fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let site = self.site.site(&project)?;
        let baseline = self.baseline.map(|name| baseline(context, &name)).transpose()?;
        let request = RunRequest {
            selection: Selection { only: self.site.only, shard: self.shard },
            rerun: self.rerun,
            baseline,
        };
        let run = gate::run(&project, &site, &request)?;
        self.out.map(|file| disk::write_json(&file, &run.receipt)).transpose()?;
        let recorded =
            self.record.then(|| gate::record(&project, &site, &run.receipt)).transpose()?;
        context.show(&GateRun {
            table: GateTable { receipt: run.receipt.clone(), baseline: request.baseline },
            run,
            recorded,
        })
    }
}

/// Merge the receipts of shards, and show the build × cell table
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  onebit-pins gate report --baseline main --format html --out gate.html"
)]
struct ReportArgs {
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

impl ReportArgs {
    fn publish(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let subject = Subject::find(&project, self.pr, self.head.as_deref())?;
        let terms = subject.gate_terms(self.base.as_deref())?;
        let baseline = self.baseline.map(|name| baseline(context, &name)).transpose()?;
        let run = match self.receipts.is_empty() {
            // On the box itself, a person may publish the run that they have just made.
            true if !in_actions() => {
                let here = Coverage::find(&project, &terms.policy, &project.repo.at(subject.head)?);
                here.ok().filter(Coverage::has_run).map(|coverage| Ok(coverage.receipt))
            }
            true => None,
            false => Some(
                gate::merged(&self.receipts)
                    .and_then(|it| it.ok_or_else(|| Error::invalid("the run left no receipt"))),
            ),
        };
        context.show(&subject.publish_gate(&terms, run, baseline)?)
    }

    fn run(self, context: &Context) -> Result<Exit> {
        if self.publish {
            return self.publish(context);
        }
        let receipt = match gate::merged(&self.receipts)? {
            Some(receipt) => receipt,
            None if self.receipts.is_empty() => ran(coverage(&context.settled_project()?, None)?)?,
            None => {
                return Err(Error::invalid("those folders hold no receipt")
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
                inert::json(&format!("{:#}\n", serde_json::json!(table.receipt)))
            }
        };
        match self.out {
            Some(file) => disk::write(&file, document).and_then(|()| context.show(&table)),
            None if context.terminal.is_json() => context.show(&table),
            None => context.terminal.raw(document.as_bytes()).map(|_| table.exit()),
        }
    }
}

/// Say whether a passing receipt covers the current content
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate status")]
struct StatusArgs {
    /// Ask about this commit [default: the tracked files as they are now]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
}

impl StatusArgs {
    fn run(self, context: &Context) -> Result<Exit> {
        context.show(&coverage(&context.settled_project()?, self.head.as_deref())?)
    }
}

fn coverage(project: &Project, rev: Option<&str>) -> Result<Coverage> {
    let repo = &project.repo;
    let snapshot = rev.map_or_else(|| repo.working(), |rev| repo.at(repo.resolve(rev)?))?;
    let pins =
        if rev.is_some() { project.committed_pins(&snapshot)? } else { project.pins(&snapshot)? };
    project.cache()?.mending(|| Coverage::find(project, &pins, &snapshot))
}

fn ran(coverage: Coverage) -> Result<Receipt> {
    match coverage.has_run() {
        true => Ok(coverage.receipt),
        false => {
            Err(Error::invalid(coverage.describe()).hint("run `onebit-pins gate run` on it first"))
        }
    }
}

fn baseline(context: &Context, name: &str) -> Result<Receipt> {
    let from_file =
        Path::new(name).is_file().then(|| Receipt::read(Path::new(name))).transpose()?.flatten();
    from_file
        .map_or_else(|| ran(coverage(&context.project()?, Some(name))?), Ok)
        .map_err(|error| error.about("--baseline"))
}

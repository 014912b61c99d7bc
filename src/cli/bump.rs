use super::Context;
use super::bump_pr::Proposer;
use crate::base::{Error, Exit, Result};
use crate::bump::{Outcome, Plan, Planner, Request, To, Workbench};
use crate::git::{RefName, Snapshot};
use crate::pins::{Pins, Place, Problem, Project};
use crate::report::{Bumps, commit_message};

/// Move a pin or a pair to its target, in one commit with all that must move with it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onebit-pins bump hrx\n  onebit-pins bump llama --to b7000 --dry-run"
)]
pub struct Args {
    /// A pair, or a pin by its name or path
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// Every pair, and every pin that is in none, unless it is `manual`: one commit each
    #[arg(long, conflicts_with = "names")]
    all: bool,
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
    /// Bump in this private checkout, by its own pins.toml. For a private file pin: take its HEAD
    #[arg(long, value_name = "DIR", conflicts_with = "pr")]
    private: Option<std::path::PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = if self.dry_run { context.settled_project() } else { context.project() }?;
        let mut request = Request { to: self.to.clone(), allow_rollback: self.allow_rollback };
        if self.pr {
            let proposer = Proposer { project: &project, request, dry_run: self.dry_run };
            return context.show(&proposer.run(&self.names, self.base)?);
        }
        let Some(folder) = &self.private else {
            return context
                .show(&self.bump(&project, &request, |snapshot| project.pins(snapshot))?);
        };
        let (tree, public) =
            (context.private_tree(&project, folder)?, project.pins(&project.repo.index()?)?);
        if let [name] = &self.names[..]
            && public
                .pin(name)
                .is_ok_and(|pin| pin.is_private() && matches!(pin.place, Place::File(_)))
        {
            request.to.push(To { pin: None, rev: tree.project.repo.head()?.to_string() });
            return context
                .show(&self.bump(&project, &request, |snapshot| project.pins(snapshot))?);
        }
        tree.ensure_policy()?;
        let own = tree.pins(&tree.project.repo.index()?, &public).map_err(Error::withheld)?;
        let is_listed = |name: &str| own.unit(name).is_ok() || own.config.pins.contains_key(name);
        if let Some(name) = self.names.iter().find(|name| !is_listed(name)) {
            return Err(Error::invalid(format!(
                "the --private folder has no pin or pair named `{name}`"
            ))
            .hint("add it to the pins.toml there"));
        }
        let done = self
            .bump(&tree.project, &request, |snapshot| tree.pins(snapshot, &public))
            .map_err(Error::withheld)?;
        let is_known =
            |name: &str| public.unit(name).is_ok() || self.names.iter().any(|it| it == name);
        let bumps = done.bumps.into_iter().map(|plan| plan.withheld(is_known)).collect();
        let problems = done.problems.into_iter().filter(|it| !it.is_leftover);
        let problems = problems.map(|it| Problem {
            name: String::new(),
            path: String::new(),
            error: it.error.withheld(),
            ..it
        });
        context.show(&Bumps { bumps, problems: problems.collect(), manual: Vec::new() })
    }

    fn bump(
        &self,
        project: &Project,
        request: &Request,
        load: impl FnOnce(&Snapshot) -> Result<Pins>,
    ) -> Result<Bumps> {
        let (repo, cache) = (&project.repo, project.cache()?);
        // HEAD has only one side of a conflict, so even "up to date" could be untrue.
        repo.index()?.ensure_merged()?;
        let mut bench = (!self.dry_run).then(|| Workbench::open(repo)).transpose()?;
        let snapshot = Workbench::start(bench.as_ref(), repo)?;
        let pins = load(&snapshot)?;
        bench.iter().for_each(|bench| bench.finish_checkouts(cache, &pins));
        let units = pins.units_named(&self.names)?;
        let mut planner = Planner { cache, pins: &pins, snapshot };
        planner.check_request(&units, request)?;
        planner.warm_up(&units);

        let mut bumps: Vec<Plan> = Vec::new();
        for unit in units {
            let mut plan = planner.plan(unit, request);
            let applied = match bench
                .as_mut()
                .filter(|_| plan.outcome == Outcome::Planned && !self.no_commit)
            {
                Some(bench) => {
                    let message = commit_message::render(&plan);
                    bench.commit(cache, &pins, &mut plan, &message)
                }
                // A sync that was half pushed may have only its mirror left.
                None if plan.outcome == Outcome::UpToDate && !self.dry_run => plan.push_forks(),
                None => Ok(()),
            };
            applied.unwrap_or_else(|error| plan.fail(error));
            planner.advance(&plan)?;
            bumps.push(plan);
        }
        if let Some(bench) = bench.as_mut().filter(|_| self.no_commit) {
            let mut planned: Vec<&mut Plan> =
                bumps.iter_mut().filter(|plan| plan.outcome == Outcome::Planned).collect();
            if let Err(error) = bench.stage(cache, &pins, &mut planned) {
                planned.into_iter().for_each(|plan| plan.fail(error.clone()));
            }
        }
        Ok(Bumps::of(bumps, self.all.then_some(&pins)))
    }
}

//! What `check`, `review` and `gate` share when they work on a pull request or a commit status.

use crate::base::{Error, Result, progress};
use crate::bump::pull_request::{GATE_LABEL, POLICY_LABEL};
use crate::check::gate::Need;
use crate::check::{Change, Range};
use crate::gate::{Coverage, Receipt, Verdict, shared_store};
use crate::git::{Id, Origin};
use crate::github::{Pull, Repository, State};
use crate::pins::{Pins, Project};
use crate::report::actions::Actions;
use crate::report::gate::Published;
use crate::report::pull_request::{self as words, COMMENT_MARKER, PART_LIMIT, Part};
use crate::report::{GateTable, inert};

/// A commit on GitHub, and its pull request if it has one.
pub struct Subject<'a> {
    project: &'a Project,
    pub github: Repository,
    pub origin: Origin<'a>,
    pub pull: Option<Pull>,
    pub head: Id,
}

impl<'a> Subject<'a> {
    pub fn find(
        project: &'a Project,
        number: Option<u64>,
        head: Option<&str>,
    ) -> Result<Subject<'a>> {
        let repo = &project.repo;
        let github = Repository::of(repo, project.options.offline)?;
        let origin = Origin::of(repo, project.cache()?.transport(), github.server.git_settings())?;
        let pull = number.map(|number| github.pull(number)).transpose()?;
        pull.iter().try_for_each(|pull| origin.need_pull_head(pull.number, pull.head.sha))?;
        let head = match (head, &pull) {
            (Some(rev), _) => repo.resolve(rev)?,
            (None, Some(pull)) => pull.head.sha,
            (None, None) => repo.head()?,
        };
        Ok(Subject { project, github, origin, pull, head })
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.has_label(label))
    }

    /// A fork's read-only token can't comment, and the verdict stands without it.
    pub fn comment(&self, part: Part, text: &str) {
        // The comment is about the newest commit only.
        let Some(pull) = self.pull.as_ref().filter(|pull| pull.head.sha == self.head) else {
            return;
        };
        if let Err(error) = self.github.keep_comment(pull.number, COMMENT_MARKER, |before| {
            words::comment_with(before, part, text)
        }) {
            progress::warn(&format!(
                "the comment is not up to date: {error}; {}",
                error.hint.as_deref().unwrap_or_default()
            ));
        }
    }

    /// Whether the pull request asks for a run on our own hardware, and may have one.
    pub fn wants_run(&self, is_by_hand: bool) -> bool {
        self.pull.as_ref().is_none_or(|pull| {
            !self.github.is_from_fork(pull)
                && (is_by_hand
                    || pull.has_label(GATE_LABEL)
                    || pull.head.branch.starts_with("bump-hrx/"))
        })
    }

    /// The default branch's policy as it is now, whatever the change's base or age, and whether
    /// the change needs the gate by it.
    pub fn gate_policy(&self, base: Option<&str>) -> Result<(Pins, Need)> {
        let repo = &self.project.repo;
        let base = base.map_or_else(
            || self.origin.required_branch(&self.github.default_branch()?),
            |rev| repo.resolve(rev),
        )?;
        let trusted = self.project.committed_pins(&repo.at(base)?)?;
        let is_allowed = self.has_label(POLICY_LABEL);
        let change = Change::read(
            self.project,
            &Range { base: Some(base.to_string()), head: Some(self.head.to_string()) },
            is_allowed,
        )?;
        let need = Need::under(&change, Some(&trusted));
        let policy = match is_allowed {
            true => change.policy,
            false => Pins::load(trusted.config, &change.head)?,
        };
        Ok((policy, need))
    }

    /// Sets the gate's status from `run`, or from the store when there was none.
    pub fn publish_gate(
        &self,
        policy: &Pins,
        need: Need,
        run: Option<Result<Receipt>>,
        baseline: Option<Receipt>,
    ) -> Result<Published> {
        let context = crate::gate::configured(&policy.config)?.status_name().to_owned();
        let mut published = Published {
            commit: self.head,
            context,
            state: State::Success,
            description: String::new(),
            need,
            table: None,
        };
        let judged = self.judge_gate(policy, run, baseline, &mut published);
        if let Err(error) = &judged {
            (published.state, published.description) = (State::Error, error.to_string());
        }
        self.github.set_status(
            self.head,
            &published.context,
            published.state,
            &published.description,
        )?;
        let text = match &published.table {
            Some(table) => table.markdown(PART_LIMIT),
            None => format!(
                "**{}:** {}\n",
                inert::markdown(&published.context),
                inert::markdown(&published.description)
            ),
        };
        if published.need.needed || published.table.is_some() {
            self.comment(Part::Gate, &text);
        }
        let mut actions = Actions::default();
        actions.summary = Some(text);
        actions.emit()?;
        judged.map(|()| published)
    }

    fn judge_gate(
        &self,
        policy: &Pins,
        run: Option<Result<Receipt>>,
        baseline: Option<Receipt>,
        published: &mut Published,
    ) -> Result<()> {
        if !published.need.needed && run.is_none() {
            published.description = "not needed: no gated pin moved".to_owned();
            return Ok(());
        }
        let is_new = run.is_some();
        let coverage = Coverage::by(
            self.project,
            policy,
            &self.project.repo.at(self.head)?,
            |key| {
                match run.transpose()? {
            Some(run) if run.key != key => Err(Error::invalid("the run tested other content or other gate commands than this commit must pass")
                .hint("merge the default branch; if the change edits the gate, a maintainer adds the label `pin policy`")),
            Some(run) => Ok(Some(run)),
            None => shared_store::find(self.project, key),
        }
            },
        )?;
        if is_new && coverage.has_run() {
            shared_store::publish(&self.project.repo, &self.origin, &coverage.receipt)?;
        }
        (published.state, published.description) = match coverage.verdict {
            _ if !coverage.has_run() => (
                State::Pending,
                format!("waiting for a run on real hardware; the label {GATE_LABEL} starts one"),
            ),
            Verdict::Pass => (State::Success, coverage.receipt.tally()),
            Verdict::Fail => (State::Failure, coverage.receipt.tally()),
            Verdict::Incomplete => (State::Error, coverage.receipt.tally()),
        };
        published.table =
            coverage.has_run().then_some(GateTable { receipt: coverage.receipt, baseline });
        Ok(())
    }
}

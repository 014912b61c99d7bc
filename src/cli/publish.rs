//! What `check`, `review` and `gate` share when they work on a pull request or a commit status.

use crate::base::text::clip;
use crate::base::{Error, Result, progress};
use crate::bump::pull_request::{GATE_LABEL, POLICY_LABEL, branch_prefix};
use crate::check::gate::Need;
use crate::check::{Change, Range};
use crate::gate::{self, Coverage, Receipt, Verdict, shared_store};
use crate::git::{Id, Origin};
use crate::github::{Pull, Repository, State};
use crate::pins::{Pins, Project};
use crate::report::actions::Actions;
use crate::report::gate::Published;
use crate::report::pull_request::{self as words, COMMENT_MARKER, PART_LIMIT, Part};
use crate::report::{GateTable, inert};

pub struct Terms {
    pub policy: Pins,
    pub need: Need,
    /// The name of the commit status.
    pub status: String,
    /// The change edits what would judge it, and no maintainer has allowed that.
    pub is_edited: bool,
}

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

    /// A status holds for every pull request of its commit, so a verdict against another base
    /// mustn't have the name that the default branch requires.
    pub fn status_name(&self, name: &str) -> Result<String> {
        Ok(match &self.pull {
            Some(pull) if pull.base.branch != *self.github.default_branch()? => {
                format!("{name} ({})", pull.base.branch)
            }
            _ => name.to_owned(),
        })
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
    pub fn wants_run(&self, policy: &Pins, is_by_hand: bool) -> bool {
        let bumps_a_pair = |branch: &str| {
            policy.pairs.iter().any(|pair| branch.starts_with(&branch_prefix(&pair.name)))
        };
        self.pull.as_ref().is_none_or(|pull| {
            !self.github.is_from_fork(pull)
                && (is_by_hand || pull.has_label(GATE_LABEL) || bumps_a_pair(&pull.head.branch))
        })
    }

    /// What the gate asks of this commit: by the default branch's policy as it is now, whatever
    /// the change's base or age.
    pub fn gate_terms(&self, base: Option<&str>) -> Result<Terms> {
        let (repo, is_allowed) = (&self.project.repo, self.has_label(POLICY_LABEL));
        let against = |base: Id| {
            let range = Range {
                base: Some(base.to_string()),
                head: Some(self.head.to_string()),
                branch: None,
            };
            Change::read(self.project, &range, is_allowed)
        };
        let default_branch = self.github.default_branch()?;
        let base = base.map_or_else(
            || self.origin.required_branch(&default_branch),
            |rev| repo.resolve(rev),
        )?;
        let (trusted, change) = (self.project.committed_pins(&repo.at(base)?)?, against(base)?);
        let mut need = Need::under(&change, Some(&trusted));
        // A status holds for every pull request of its commit, so another base can only add to it.
        if let Some(pull) = &self.pull
            && !need.needed
            && pull.base.branch != *default_branch
        {
            let change = against(self.origin.required_branch(&pull.base.branch)?)?;
            need = Need::under(&change, Some(&trusted));
        }
        let is_edited = !is_allowed && edits_gate(&change, &trusted);
        let status = trusted.config.gate.as_ref().map(|gate| gate.status_name().to_owned());
        let policy = match is_allowed && change.policy.config.gate.is_some() {
            true => change.policy,
            false => Pins::load(trusted.config, &change.head)?,
        };
        let status = status.unwrap_or(gate::configured(&policy.config)?.status_name().to_owned());
        Ok(Terms { policy, need, status, is_edited })
    }

    /// Sets the gate's status from `run`, or from the store when there was none.
    pub fn publish_gate(
        &self,
        terms: &Terms,
        run: Option<Result<Receipt>>,
        baseline: Option<Receipt>,
    ) -> Result<Published> {
        let mut published = Published {
            commit: self.head,
            context: terms.status.clone(),
            state: State::Success,
            description: String::new(),
            need: terms.need.clone(),
            table: None,
        };
        let judged = self.judge_gate(terms, run, baseline, &mut published);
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
                "**{}:** {}{}\n",
                inert::markdown(&published.context),
                inert::markdown(&clip(&published.description, 2000)),
                (judged.as_ref().err().and_then(|error| error.hint.as_ref()))
                    .map(|hint| format!(". To mend it: {}", inert::markdown(hint)))
                    .unwrap_or_default()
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
        terms: &Terms,
        run: Option<Result<Receipt>>,
        baseline: Option<Receipt>,
        published: &mut Published,
    ) -> Result<()> {
        if !terms.need.needed && (run.is_none() || terms.is_edited) {
            published.description = "not needed: no gated pin moved".to_owned();
            return Ok(());
        }
        if terms.is_edited {
            published.state = State::Pending;
            published.description =
                format!("it edits the gate itself; a maintainer adds the label {POLICY_LABEL}");
            return Ok(());
        }
        let is_new = run.is_some();
        let receipt = |key: &str| match run.transpose()? {
            Some(run) if run.key != key => Err(Error::invalid(
                "the run tested other content or other gate commands than this commit must pass",
            )
            .hint("merge the default branch, and run the gate on the result")),
            Some(run) => Ok(Some(run)),
            None => shared_store::find(self.project, key),
        };
        let head = self.project.repo.at(self.head)?;
        let coverage = Coverage::by(self.project, &terms.policy, &head, receipt)?;
        if is_new && coverage.has_run() {
            shared_store::publish(&self.project.repo, &self.origin, &coverage.receipt)?;
        }
        (published.state, published.description) = match coverage.verdict {
            _ if !coverage.has_run() => (State::Pending, self.waiting_words()),
            Verdict::Pass => (State::Success, coverage.receipt.tally()),
            Verdict::Fail => (State::Failure, coverage.receipt.tally()),
            Verdict::Incomplete => (State::Error, coverage.receipt.tally()),
        };
        published.table =
            coverage.has_run().then_some(GateTable { receipt: coverage.receipt, baseline });
        Ok(())
    }

    fn waiting_words(&self) -> String {
        let how = match self.pull.as_ref().is_some_and(|pull| self.github.is_from_fork(pull)) {
            true => "a fork gets none, so a maintainer runs this commit from a branch here".into(),
            false => format!("the label {GATE_LABEL} starts one"),
        };
        format!("waiting for a run on real hardware; {how}")
    }
}

/// Whether the change alters `[gate]`, or a tracked file that one of its checks names.
fn edits_gate(change: &Change<'_>, trusted: &Pins) -> bool {
    let table = |pins: &Pins| serde_json::json!(pins.config.gate);
    let checks = trusted.config.gate.iter().flat_map(|gate| gate.checks.values());
    let mut files = checks
        .flat_map(|check| &check.run)
        .map(|word| word.trim_start_matches("{source}/").trim_start_matches("./"));
    let is_file =
        |path| change.base.entry(path).is_ok_and(|it| it.is_some_and(|it| it.mode.is_file()));
    !change.head_pins.as_ref().is_ok_and(|head| table(head) == table(&change.base_pins))
        || files.any(|path| is_file(path) && change.touches(path))
}

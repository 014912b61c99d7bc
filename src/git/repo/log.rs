//! The superproject's own history.

use crate::base::{Error, Result, Visibility};
use crate::git::output::records;
use crate::git::{Entry, Id, Repo, TreeChange};

/// One commit, against its first parent.
pub struct LoggedCommit {
    pub commit: Id,
    pub subject: String,
    pub changes: Vec<TreeChange>,
}

/// What a change is compared with.
pub struct BaseCommits {
    pub tip: Id,
    pub merge_base: Id,
}

impl Repo {
    /// With several `heads`, that of `base` and a merge of them.
    pub fn merge_base(&self, base_name: &str, base: Id, heads: &[Id]) -> Result<Id> {
        let git = self.git("merge-base").arg(base.to_string());
        let found = git.args(heads.iter().map(Id::to_string)).answer()?;
        Id::from_git(&found.ok_or_else(|| {
            let error = Error::invalid(format!("`{base_name}` shares no history with the change"));
            self.with_fetch_hint(error, "name a commit of this history with --base REV")
        })?)
    }

    /// The commit that `base` names, by default the default branch's, and its merge base with `heads`.
    pub fn tip_and_merge_base(&self, base: Option<&str>, heads: &[Id]) -> Result<BaseCommits> {
        let name = match base {
            Some(name) => name.to_owned(),
            None => self.default_branch()?.map(|(_, full)| full).ok_or_else(|| {
                self.with_fetch_hint(
                    Error::invalid("there is no default branch to compare with"),
                    "name the base with --base REV",
                )
            })?,
        };
        let tip = self.resolve(&name)?;
        Ok(BaseCommits { tip, merge_base: self.merge_base(&name, tip, heads)? })
    }

    /// The tree, the parents and the message of a commit.
    pub fn commit_parts(&self, commit: Id) -> Result<(Id, Vec<Id>, String)> {
        let text = self.git("cat-file").args(["commit", &commit.to_string()]).text()?;
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let ids = |key: &'static str| {
            headers.lines().filter_map(move |line| Id::parse(line.strip_prefix(key)?))
        };
        let tree = ids("tree ")
            .next()
            .ok_or_else(|| Error::system(format!("the commit {commit} has no tree")))?;
        Ok((tree, ids("parent ").collect(), message.to_owned()))
    }

    /// In seconds since 1970.
    pub fn committed_at(&self, commit: Id) -> Result<i64> {
        let git = self.git("rev-list").args(["--no-commit-header", "--format=%ct", "-1"]);
        let seconds = git.arg(commit.to_string()).text()?;
        seconds.parse().map_err(|_| Error::system(format!("the commit {commit} has no date")))
    }

    /// Of the tags with a digit in them.
    pub fn highest_tag_on(&self, commit: Id) -> Result<Option<String>> {
        let git = self.git("for-each-ref").config("versionsort.suffix", "-");
        let git = git.args(["--sort=-version:refname", "--format=%(refname:lstrip=2)"]);
        let names = git.arg(format!("--points-at={commit}")).arg("refs/tags").text()?;
        Ok(names.lines().find(|name| name.contains(char::is_numeric)).map(String::from))
    }

    pub fn is_ancestor(&self, ancestor: Id, of: Id) -> Result<bool> {
        Ok(self
            .git("merge-base")
            .arg("--is-ancestor")
            .args([ancestor, of].map(String::from))
            .answer()?
            .is_some())
    }

    /// The values of a trailer in the messages of the commits that `heads` have and `base` lacks.
    pub fn trailers(&self, base: Id, heads: &[Id], key: &str) -> Result<Vec<String>> {
        let git = self.git("rev-list").args(["--no-commit-header", "--format=%B"]);
        let messages = git.arg(format!("^{base}")).args(heads.iter().map(Id::to_string)).text()?;
        let value = |line: &str| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().to_owned());
        Ok(messages.lines().filter_map(value).collect())
    }

    /// Every commit in the history of `tip`, each before its parents.
    pub fn history_of(&self, tip: Id) -> Result<Vec<Id>> {
        let listed = self.git("rev-list").args(["--date-order", &tip.to_string()]).text()?;
        listed.lines().map(Id::from_git).collect()
    }

    /// The first-parent commits of `range`, oldest first, with the changes that `keep` accepts.
    pub fn steps(
        &self,
        range: &str,
        keep: impl Fn(&TreeChange) -> bool,
    ) -> Result<Vec<LoggedCommit>> {
        let git = (self.git("log").config("log.showSignature", "false"))
            .args(["--first-parent", "--diff-merges=first-parent", "--reverse", "--root", "-z"])
            .args(["--raw", "--no-abbrev", "--no-renames", "--no-relative", "--no-color"])
            .args(["--ignore-submodules=none", "--format=%H %s", "--end-of-options", range, "--"]);
        let output = git.output()?;
        if !output.succeeded() {
            let error = Error::invalid(format!("`{range}` is not a range of this history"))
                .detail(Visibility::Public.text(output.complaint()));
            return Err(self.with_fetch_hint(error, "write it like `main` or `v1.0..HEAD`"));
        }
        let mut steps = Vec::<LoggedCommit>::new();
        let mut records = records(&output.stdout);
        while let Some(record) = records.next() {
            let record = record.trim_start_matches('\n');
            if let (Some(raw), Some(step)) = (record.strip_prefix(':'), steps.last_mut()) {
                let mut words = raw.split(' ');
                let [old_mode, new_mode, old, new] =
                    [(); 4].map(|()| words.next().unwrap_or_default());
                let path = records.next().unwrap_or_default().into_owned();
                let change = TreeChange {
                    path,
                    old: Entry::parse(old_mode, old)?,
                    new: Entry::parse(new_mode, new)?,
                };
                if keep(&change) {
                    step.changes.push(change);
                }
            } else if let Some((commit, subject)) = record.split_once(' ') {
                let commit = Id::from_git(commit)?;
                let subject = subject.to_owned();
                steps.push(LoggedCommit { commit, subject, changes: Vec::new() });
            }
        }
        Ok(steps)
    }
}

//! The methods of [`Forge`]. Their requests are in the files beside this one.

use jiff::Timestamp;

use super::{Health, RestForge, models};
use crate::base::Result;
use crate::config::ForgeKind;
use crate::forge::environment::variable;
use crate::forge::{
    CiEnvironment, CommitStatus, Forge, Issue, Labelling, Merging, NewPull, Position, Pull, Report,
    Review, State,
};
use crate::git::{Credentials, Id, RefName};

impl Forge for RestForge {
    fn kind(&self) -> ForgeKind {
        self.server.kind
    }

    fn credentials(&self) -> Option<Credentials> {
        self.server.credentials()
    }

    fn login(&self) -> Result<Option<String>> {
        self.own_login().cloned()
    }

    fn is_token_refused(&self) -> bool {
        self.client.is_token_refused.get()
    }

    fn default_branch(&self) -> Result<RefName> {
        if let Some(known) = self.default_branch.get() {
            return Ok(known.clone());
        }
        let repository: models::Repository = self.client.get(&self.path(""))?;
        Ok(self.default_branch.get_or_init(|| repository.default_branch).clone())
    }

    fn run_page(&self) -> Option<String> {
        let run = match self.is_gitea() {
            true => variable("GITHUB_RUN_NUMBER")?.parse().ok()?,
            false => CiEnvironment::get().run_id?,
        };
        Some(format!("{}/{}/actions/runs/{run}", self.server.web, self.slug))
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        self.get_pull(number)
    }

    fn list_pulls_ahead(&self) -> Result<()> {
        self.list_newest()
    }

    fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.list_open_pulls()
    }

    fn pull_from(&self, branch: &RefName) -> Result<Option<Pull>> {
        self.find_pull(branch)
    }

    fn create_pull(&self, new: &NewPull<'_>) -> Result<Pull> {
        self.post_pull(new)
    }

    fn last_merged(&self, base: &str) -> Result<Option<Pull>> {
        self.find_last_merged(base)
    }

    fn edit_pull(&self, number: u64, body: &str) -> Result<()> {
        self.patch_pull(number, body, None)
    }

    fn close_pull(&self, number: u64, body: &str) -> Result<()> {
        self.patch_pull(number, body, Some("closed"))
    }

    fn add_labels(&self, pull: &Pull, labels: &[&str]) -> Result<()> {
        self.post_labels(pull, labels)
    }

    fn remove_label(&self, pull: &Pull, label: &str) -> Result<()> {
        self.delete_label(pull, label)
    }

    fn is_ours(&self, pull: &Pull) -> Result<bool> {
        self.is_us(pull.author.as_ref())
    }

    fn labelling(&self, pull: &Pull, label: &str) -> Result<Option<Labelling>> {
        self.find_labelling(pull, label)
    }

    fn tip_at(&self, branch: &str, time: Timestamp) -> Result<Option<Id>> {
        self.logged_tip(&self.slug, branch, time)
    }

    fn reviews(&self, number: u64) -> Result<Vec<Review>> {
        self.list_reviews(number)
    }

    fn request_review(&self, number: u64, reviewer: &str) -> Result<()> {
        self.post_review_request(number, reviewer)
    }

    fn merge(&self, pull: &Pull, position: Position) -> Result<Merging> {
        self.merge_pull(pull, position)
    }

    fn has_merge_queue(&self, branch: &RefName) -> Result<bool> {
        Ok(self.rules_of(branch)?.iter().any(|rule| rule["type"] == "merge_queue"))
    }

    fn enqueue(&self, pull: &Pull) -> Result<Merging> {
        self.add_to_queue(pull)
    }

    fn queue_removal(&self, pull: &Pull) -> Result<Option<String>> {
        self.removal_from_queue(pull)
    }

    fn sign(&self, tree: Id, parent: Id, message: &str) -> Result<String> {
        self.signed_copy(tree, parent, message)
    }

    fn upsert_comment(
        &self,
        number: u64,
        marker: &str,
        write: &dyn Fn(&str) -> String,
    ) -> Result<()> {
        self.write_comment(number, marker, write)
    }

    fn find_issue(&self, marker: &str) -> Result<Option<Issue>> {
        Ok(self.our_issue(marker)?.map(Issue::from))
    }

    fn create_issue(&self, marker: &str, title: &str, text: &str) -> Result<Issue> {
        self.post_issue(marker, title, text).map(Issue::from)
    }

    fn edit_issue(&self, number: u64, marker: &str, text: &str) -> Result<Issue> {
        self.patch_issue(number, &format!("{marker}\n{text}"), "open").map(Issue::from)
    }

    fn close_issue(&self, number: u64, marker: &str, text: &str) -> Result<Issue> {
        self.patch_issue(number, &format!("{marker}\n{text}"), "closed").map(Issue::from)
    }

    fn set_status(&self, commit: Id, name: &str, state: State, description: &str) -> Result<u64> {
        self.post_status(commit, name, state, description, self.run_page())
    }

    fn status_log(&self, commit: Id) -> Result<Vec<CommitStatus>> {
        self.list_statuses(commit)
    }

    fn reports(&self, commit: Id) -> Result<Vec<Report>> {
        self.list_reports(commit)
    }

    fn runs_workflows(&self) -> Result<bool> {
        let repository: models::Repository = self.client.get(&self.path(""))?;
        Ok(repository.has_actions.unwrap_or(true))
    }

    fn required_statuses(&self, branch: &RefName) -> Result<Vec<String>> {
        self.statuses_required_on(branch)
    }

    fn labels(&self) -> Result<Vec<String>> {
        self.list_labels()
    }

    fn health(&self) -> Health<'_> {
        Health(self)
    }
}

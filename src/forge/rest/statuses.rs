//! Commit statuses, and which of them a branch requires.

use http::StatusCode;
use serde_json::{Value, json};

use super::RestForge;
use super::client::encode;
use super::models::StatusReply;
use crate::base::text::clip;
use crate::base::{Result, escape};
use crate::forge::{self, State};
use crate::git::{Id, RefName};

impl RestForge {
    /// Oldest first.
    fn statuses(&self, commit: Id) -> Result<Vec<StatusReply>> {
        let mut all: Vec<StatusReply> =
            self.client.list(&self.path(&format!("/commits/{commit}/statuses")))?;
        all.reverse();
        all.sort_by_key(|status| status.id);
        Ok(all)
    }

    pub(super) fn list_statuses(&self, commit: Id) -> Result<Vec<forge::CommitStatus>> {
        Ok(self.statuses(commit)?.into_iter().map(forge::CommitStatus::from).collect())
    }

    pub(super) fn post_status(
        &self,
        commit: Id,
        name: &str,
        state: State,
        description: &str,
        page: Option<String>,
    ) -> Result<u64> {
        let description = escape::line(description);
        // GitHub refuses characters of four bytes here.
        let description =
            clip(&description.replace(|c: char| c.len_utf8() > 3 || c.is_control(), "?"), 140);
        let is_it = |it: &StatusReply| {
            it.state == state.name() && it.description.as_ref() == Some(&description)
        };
        let find =
            || Ok(self.statuses(commit)?.into_iter().rfind(|it| it.context == name).filter(is_it));
        let mut body = json!({ "state": state, "context": name, "description": description });
        if let Some(page) = page {
            body["target_url"] = page.into();
        }
        Ok(self.client.create(&self.path(&format!("/statuses/{commit}")), &body, find)?.id)
    }

    /// Gitea and an older Enterprise Server have no rulesets.
    pub(super) fn rules_of(&self, branch: &RefName) -> Result<Vec<Value>> {
        if self.is_gitea() {
            return Ok(Vec::new());
        }
        let path = self.path(&format!("/rules/branches/{}?per_page=100", encode(branch)));
        // A private repository on a free plan answers 403.
        let absent = [StatusCode::NOT_FOUND, StatusCode::FORBIDDEN];
        Ok(self.client.get_unless(&path, &absent)?.unwrap_or_default())
    }

    /// From pages that need no administrator.
    pub(super) fn statuses_required_on(&self, branch: &RefName) -> Result<Vec<String>> {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let name = encode(branch);
        let about: Value = self.client.get(&self.path(&format!("/branches/{name}")))?;
        let mut names = items(&about["protection"]["required_status_checks"]["contexts"]);
        if about["enable_status_check"] == true {
            names.extend(items(&about["status_check_contexts"]));
        }
        for rule in self.rules_of(branch)? {
            let checks = items(&rule["parameters"]["required_status_checks"]);
            names.extend(checks.iter().map(|check| check["context"].clone()));
        }
        Ok(names.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect())
    }
}

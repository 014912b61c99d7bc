//! Commit statuses, and which of them a branch requires.

use std::cmp::Reverse;
use std::collections::HashSet;

use http::StatusCode;
use serde_json::{Value, json};

use super::RestForge;
use super::client::encode;
use super::models::Status;
use crate::base::Result;
use crate::base::text::clip;
use crate::forge::State;
use crate::git::{Id, RefName};

impl RestForge {
    /// The newest of each name.
    pub(super) fn statuses(&self, commit: Id) -> Result<Vec<Status>> {
        let mut all: Vec<Status> =
            self.client.list(&self.path(&format!("/commits/{commit}/statuses")))?;
        all.sort_by_key(|status| Reverse(status.id));
        let mut seen = HashSet::new();
        all.retain(|status| seen.insert(status.context.clone()));
        Ok(all)
    }

    pub(super) fn post_status(
        &self,
        commit: Id,
        name: &str,
        state: State,
        description: &str,
        page: Option<String>,
    ) -> Result<()> {
        // GitHub refuses characters of four bytes here.
        let description =
            clip(&description.replace(|c: char| c.len_utf8() > 3 || c.is_control(), "?"), 140);
        let is_it = |it: &Status| {
            it.context == name
                && it.state == state.name()
                && it.description.as_ref() == Some(&description)
        };
        let find = || Ok(self.statuses(commit)?.into_iter().find(is_it));
        let mut body = json!({ "state": state, "context": name, "description": description });
        if let Some(page) = page {
            body["target_url"] = page.into();
        }
        self.client.create(&self.path(&format!("/statuses/{commit}")), &body, find).map(drop)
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
        if !self.is_gitea() {
            // An older Enterprise Server has no rulesets.
            let path = self.path(&format!("/rules/branches/{name}?per_page=100"));
            let rules: Option<Vec<Value>> =
                self.client.get_unless(&path, &[StatusCode::NOT_FOUND])?;
            let checks = rules
                .into_iter()
                .flatten()
                .flat_map(|it| items(&it["parameters"]["required_status_checks"]));
            names.extend(checks.map(|check| check["context"].clone()));
        }
        Ok(names.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect())
    }
}

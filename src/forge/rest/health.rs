//! What `doctor` asks about the forge's own limits. Nothing here writes.

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use super::RestForge;
use super::client::encode;
use crate::base::Result;
use crate::git::{RefName, Url};

/// The questions, for one repository.
pub struct Health<'a>(pub(super) &'a RestForge);

/// A workflow that the forge has found in the repository.
#[derive(Deserialize)]
pub struct ListedWorkflow {
    pub path: String,
    /// `active`, or why it doesn't run, such as `disabled_inactivity`.
    pub state: String,
}

impl Health<'_> {
    /// What a server with Gitea's API calls its version. GitHub has none that matters.
    pub fn version(&self) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct About {
            version: String,
        }
        if !self.0.is_gitea() {
            return Ok(None);
        }
        Ok(Some(self.0.client.get::<About>("/version")?.version))
    }

    /// Only Gitea tells this to someone who is no administrator.
    pub fn are_actions_off(&self) -> Result<bool> {
        Ok(self.0.is_gitea()
            && self.0.client.get::<Value>(&self.0.path(""))?["has_actions"] == false)
    }

    pub fn workflows(&self) -> Result<Vec<ListedWorkflow>> {
        let listed = self.counted_list("/actions/workflows", "workflows")?;
        Ok(listed.into_iter().filter_map(|it| serde_json::from_value(it).ok()).collect())
    }

    /// How many minutes the branch's merge queue waits for statuses, if a ruleset gives it one.
    pub fn queue_minutes(&self, branch: &RefName) -> Result<Option<u64>> {
        if self.0.is_gitea() {
            return Ok(None);
        }
        // An older Enterprise Server has no rulesets.
        let path = self.0.path(&format!("/rules/branches/{}?per_page=100", encode(branch)));
        let rules: Option<Vec<Value>> =
            self.0.client.get_unless(&path, &[StatusCode::NOT_FOUND])?;
        let minutes = |rule: &Value| rule["parameters"]["check_response_timeout_minutes"].as_u64();
        Ok(rules.iter().flatten().filter_map(minutes).min())
    }

    /// Whether the repository's workflows have this variable, of their own or from the organisation.
    pub fn has_variable(&self, name: &str) -> Result<bool> {
        for path in ["/actions/variables", "/actions/organization-variables"] {
            let is_it = |it: &Value| it["name"] == name && it["value"] != "";
            if self.counted_list(path, "variables")?.iter().any(is_it) {
                return Ok(true);
            }
            if self.0.client.get::<Value>(&self.0.path(""))?["owner"]["type"] == "User" {
                break;
            }
        }
        Ok(false)
    }

    /// Whether `url` is on this server, under another owner than this repository's.
    pub fn has_other_owner(&self, url: &Url) -> bool {
        let owner = |slug: &str| slug.split('/').next().map(str::to_lowercase);
        self.0.server.hosts(url) && owner(url.slug()) != owner(&self.0.slug)
    }

    /// The lists of Actions come inside an object, beside their length.
    fn counted_list(&self, path: &str, key: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for page in 1.. {
            let path = self.0.path(&format!("{path}?per_page=30&page={page}"));
            let reply: Value = self.0.client.get(&path)?;
            let more = reply[key].as_array().map(Vec::as_slice).unwrap_or_default();
            items.extend_from_slice(more);
            if more.is_empty() || reply["total_count"].as_u64() <= Some(items.len() as u64) {
                break;
            }
        }
        Ok(items)
    }
}

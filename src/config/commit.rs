//! The `[commit]` table: how the commits that we make are worded.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Checked, ensure};

/// The project's habits for commit messages.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommitConfig {
    /// Starts each subject, such as "chore(deps): ".
    pub prefix: String,
    /// Adds a `Signed-off-by` trailer for the commit's author.
    pub sign_off: bool,
}

impl CommitConfig {
    pub(super) fn validate(&self) -> Checked {
        let is_one_line = !self.prefix.contains(char::is_control);
        ensure(is_one_line, &["commit", "prefix"], "expected text on one line")
    }
}

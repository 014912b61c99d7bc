//! Files that runs wrote in the user's own tree, which could sway a run on other content.
//!
//! They are never deleted: the user may have made one of them while a run was going on.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::text::clip;
use crate::base::{Error, Result, disk};

/// Whose each untracked file is.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Leftovers {
    /// Identifies what the last run built.
    content: String,
    /// The untracked files that were there when it started, and that no run had written.
    users: BTreeSet<PathBuf>,
    /// `None` if it never got to look, so that all other untracked files must be taken for its own.
    written: Option<BTreeSet<PathBuf>>,
    #[serde(skip)]
    file: PathBuf,
}

impl Leftovers {
    /// Before a run that finds `untracked`, each with its name for messages.
    pub fn start(
        file: PathBuf,
        content: &str,
        untracked: &[(PathBuf, String)],
    ) -> Result<Leftovers> {
        let last = disk::read_json::<Leftovers>(&file).ok().flatten();
        let (written, users): (Vec<_>, Vec<_>) = untracked
            .iter()
            .partition(|(path, _)| last.as_ref().is_some_and(|it| it.includes(path)));
        if !written.is_empty() && last.is_some_and(|last| last.content != content) {
            let names: Vec<&str> = written.iter().map(|(_, name)| &**name).collect();
            return Err(Error::invalid(format!(
                "a run on other content left files that could change this one's result: {}",
                clip(&names.join(", "), 400)
            ))
            .hint("delete or commit them; or set `isolated = true` under [gate], to build in a tree of the gate's own"));
        }
        let users = users.into_iter().map(|(path, _)| path.clone()).collect();
        let now = Leftovers { content: content.to_owned(), users, written: None, file };
        disk::write_json(&now.file, &now).map(|()| now)
    }

    pub fn includes(&self, path: &PathBuf) -> bool {
        self.written.as_ref().map_or(!self.users.contains(path), |written| written.contains(path))
    }

    pub fn finish(mut self, untracked: impl Iterator<Item = PathBuf>) -> Result<()> {
        self.written = Some(untracked.filter(|path| self.includes(path)).collect());
        disk::write_json(&self.file, &self)
    }
}

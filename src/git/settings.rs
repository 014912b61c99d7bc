//! What the user's repository is set up with: its git settings, and its remote.

use super::output::records;
use super::{Repo, Url};
use crate::base::{Error, Result};

pub(super) struct Setting {
    is_local: bool,
    key: String,
    value: String,
}

impl Repo {
    fn settings(&self) -> Result<&[Setting]> {
        let read = || {
            let listing = self.git("config").args(["--list", "--show-scope", "-z"]).bytes()?;
            let fields: Vec<_> = records(&listing).collect();
            let setting = |[scope, pair]: &[std::borrow::Cow<'_, str>; 2]| {
                let (key, value) = pair.split_once('\n').unwrap_or((pair, "true"));
                let is_local = matches!(&**scope, "local" | "worktree");
                Setting { is_local, key: key.to_owned(), value: value.to_owned() }
            };
            Ok(fields.as_chunks().0.iter().map(setting).collect())
        };
        self.0.settings.get_or_init(read).as_deref().map_err(Error::clone)
    }

    /// `key` as `git config --list` spells it: section and name in lower case.
    pub(super) fn setting(&self, key: &str) -> Result<Option<&str>> {
        Ok(self.settings()?.iter().rfind(|setting| setting.key == key).map(|found| &*found.value))
    }

    /// This repository's own rules for reaching remotes, which git wouldn't apply in our cache.
    pub fn transport_settings(&self) -> Result<Vec<(String, String)>> {
        const SECTIONS: [&str; 6] =
            ["url.", "http.", "credential.", "protocol.", "ssh.", "core.sshcommand"];
        let wanted =
            |s: &&Setting| s.is_local && SECTIONS.iter().any(|start| s.key.starts_with(start));
        Ok(self
            .settings()?
            .iter()
            .filter(wanted)
            .map(|s| (s.key.clone(), s.value.clone()))
            .collect())
    }

    pub(super) fn remote_name(&self) -> Result<&str> {
        let Some(branch) = self.current_branch()? else { return Ok("origin") };
        let tracked = self.setting(&format!("branch.{branch}.remote"))?;
        Ok(tracked.filter(|name| *name != ".").unwrap_or("origin"))
    }

    /// The URL of this repository's remote or, as git has it, its own folder when it has none.
    pub fn origin(&self) -> Result<Url> {
        let read = || {
            let root: Url = self.root().to_string_lossy().parse().map_err(Error::invalid)?;
            let Some(declared) = self.setting(&format!("remote.{}.url", self.remote_name()?))?
            else {
                return Ok(root);
            };
            let url: Url = declared.parse().map_err(Error::invalid)?;
            if url.is_relative() {
                url.resolved_against(&root).map_err(Error::invalid)
            } else {
                Ok(url)
            }
        };
        self.0.origin.get_or_init(read).clone()
    }

    /// A URL from `.gitmodules` or `pins.toml`, in a form that means the same from any folder.
    pub fn absolute_url(&self, url: &Url) -> Result<Url> {
        if url.is_relative() {
            return url.resolved_against(&self.origin()?).map_err(Error::refused);
        }
        let local = self.root().join(url.for_git());
        if url.is_relative_path() && local.exists() {
            return local.to_string_lossy().parse().map_err(Error::refused);
        }
        Ok(url.clone())
    }
}

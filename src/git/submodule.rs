//! What the user's git settings say about one submodule, over its section in `.gitmodules`.

use super::{Checkout, Repo, RepoPath, Stanza, Url};
use crate::base::{Error, Result, Visibility};

/// `submodule.NAME.update`: how `git submodule update` moves a checkout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpdateMode {
    Checkout,
    MergeOrRebase,
    /// `none`, a `!command`, or a submodule that is switched off. Only naming it moves it.
    Skip(&'static str),
}

impl Repo {
    fn submodule_setting(&self, stanza: &Stanza, key: &str) -> Result<Option<&str>> {
        self.setting(&format!("submodule.{}.{key}", stanza.name))
    }

    /// `submodule.NAME.url`: where this clone gets the submodule from.
    pub fn local_url(&self, stanza: &Stanza) -> Result<Option<Url>> {
        let parse = |text: &str| {
            let about = format!("submodule.{}.url in git's settings", stanza.name);
            let url: Url = text.parse().map_err(|fault| Error::refused(fault).about(about))?;
            // Unlike one in .gitmodules, it is a path from the top of the work tree.
            match url.is_relative() {
                true => url.resolved_against(&self.root_url()?).map_err(Error::refused),
                false => self.absolute_url(&url),
            }
        };
        self.submodule_setting(stanza, "url")?.map(parse).transpose()
    }

    /// `submodule.NAME.branch`, which `git submodule update --remote` takes before the declared one.
    pub fn local_branch(&self, stanza: &Stanza) -> Result<Option<&str>> {
        self.submodule_setting(stanza, "branch")
    }

    pub fn update_mode(&self, stanza: &Stanza, path: &str) -> Result<UpdateMode> {
        Ok(match self.submodule_setting(stanza, "update")?.or(stanza.update.as_deref()) {
            Some("none") => UpdateMode::Skip("update = none"),
            _ if self.is_switched_off(stanza, path)? => UpdateMode::Skip("it is not active"),
            Some("merge" | "rebase") => UpdateMode::MergeOrRebase,
            Some(command) if command.starts_with('!') => {
                UpdateMode::Skip("its `update` setting is a command")
            }
            _ => UpdateMode::Checkout,
        })
    }

    /// By `submodule.NAME.active`, or else by the pathspecs in `submodule.active`.
    fn is_switched_off(&self, stanza: &Stanza, path: &str) -> Result<bool> {
        if let Some(value) = self.submodule_setting(stanza, "active")? {
            return Ok(!git2::Config::parse_bool(value).unwrap_or(true));
        }
        let pathspecs = self.setting_values("submodule.active")?;
        if pathspecs.is_empty() {
            return Ok(false);
        }
        let git = self.git("ls-files").env("GIT_LITERAL_PATHSPECS", "0").args(["-z", "--"]);
        Ok(super::output::records(&git.args(pathspecs).bytes()?).all(|active| active != path))
    }

    pub fn checkout(
        &self,
        stanza: &Stanza,
        path: &str,
        visibility: Visibility,
    ) -> Result<Checkout> {
        // A name such as `../x` would lead out of the git folder.
        let name = stanza.name.parse::<RepoPath>().ok();
        let module = name.map(|name| self.git_dir().join("modules").join(&*name));
        Ok(Checkout::new(self.file(path)?, visibility).with_module(module))
    }
}

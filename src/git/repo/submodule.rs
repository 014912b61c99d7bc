//! What the user's git settings say about one submodule, over its section in `.gitmodules`.

use crate::base::{Error, Result, Visibility};
use crate::git::{Checkout, GITMODULES, Repo, RepoPath, Section, Url};

/// `submodule.NAME.update`: how `git submodule update` moves a checkout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpdateMode {
    Checkout,
    MergeOrRebase,
    /// `none`, a `!command`, or a submodule that is switched off. Only naming it moves it.
    Skip(&'static str),
}

impl Repo {
    fn submodule_setting(&self, section: &Section, key: &str) -> Result<Option<&str>> {
        self.setting(&format!("submodule.{}.{key}", section.name))
    }

    /// `submodule.NAME.url`: where this clone gets the submodule from, if not from `declared`.
    ///
    /// `git submodule init` copies the declared URL there, and the copy stays when a pull changes the
    /// original. So one that was ever declared is no choice of the user's, and is ignored.
    pub fn local_url(&self, section: &Section, declared: &Url) -> Result<Option<Url>> {
        let parse = |text: &str| {
            let about = format!("submodule.{}.url in git's settings", section.name);
            let url: Url = text.parse().map_err(|fault| Error::refused(fault).about(about))?;
            // Unlike one in .gitmodules, it is a path from the top of the work tree.
            match url.is_relative() {
                true => url.resolved_against(&self.root_url()?).map_err(Error::refused),
                false => self.absolute_url(&url),
            }
        };
        let local = self.submodule_setting(section, "url")?.map(parse).transpose()?;
        // A relative URL leads nowhere in a fork, and the remedy is the absolute one that it replaced.
        let is_relative = section.url.as_deref().is_some_and(|url| url.starts_with('.'));
        let is_chosen = |url: &Url| {
            is_relative || url.is_same_repository(declared) || !self.once_declared().contains(url)
        };
        Ok(local.filter(|url| url != declared && is_chosen(url)))
    }

    /// The URLs in every version of `.gitmodules` that HEAD or the reflog leads to.
    fn once_declared(&self) -> &[Url] {
        self.0.once_declared.get_or_init(|| {
            let git = self.git("rev-list").args(["--reflog", "HEAD", "--", GITMODULES]);
            let commits = git.text().unwrap_or_default();
            let files: String = commits.lines().map(|id| format!("{id}:{GITMODULES}\n")).collect();
            let texts = self.git("cat-file").arg("--batch").input(files).text().unwrap_or_default();
            let url = |line: &str| {
                let (key, value) = line.split_once('=')?;
                let url =
                    value.trim().trim_matches('"').parse().ok().filter(|_| key.trim() == "url")?;
                self.absolute_url(&url).ok()
            };
            texts.lines().filter_map(url).collect()
        })
    }

    /// `submodule.NAME.branch`, which `git submodule update --remote` takes before the declared one.
    pub fn local_branch(&self, section: &Section) -> Result<Option<&str>> {
        self.submodule_setting(section, "branch")
    }

    pub fn update_mode(&self, section: &Section, path: &str) -> Result<UpdateMode> {
        Ok(match self.submodule_setting(section, "update")?.or(section.update.as_deref()) {
            Some("none") => UpdateMode::Skip("update = none"),
            _ if self.is_switched_off(section, path)? => UpdateMode::Skip("it is not active"),
            Some("merge" | "rebase") => UpdateMode::MergeOrRebase,
            Some(command) if command.starts_with('!') => {
                UpdateMode::Skip("its `update` setting is a command")
            }
            _ => UpdateMode::Checkout,
        })
    }

    /// By `submodule.NAME.active`, or else by the pathspecs in `submodule.active`.
    fn is_switched_off(&self, section: &Section, path: &str) -> Result<bool> {
        if let Some(value) = self.submodule_setting(section, "active")? {
            return Ok(!git2::Config::parse_bool(value).unwrap_or(true));
        }
        let pathspecs = self.setting_values("submodule.active")?;
        if pathspecs.is_empty() {
            return Ok(false);
        }
        let git = self.git("ls-files").env("GIT_LITERAL_PATHSPECS", "0").args(["-z", "--"]);
        Ok(crate::git::output::records(&git.args(pathspecs).bytes()?).all(|active| active != path))
    }

    pub fn checkout(
        &self,
        section: &Section,
        path: &str,
        visibility: Visibility,
    ) -> Result<Checkout> {
        // A name such as `../x` would lead out of the git folder.
        let name = section.name.parse::<RepoPath>().ok();
        let module = name.map(|name| self.git_dir().join("modules").join(&*name));
        Ok(Checkout::new(self.file(path)?, visibility).for_submodule(section, module))
    }
}

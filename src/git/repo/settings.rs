//! What the user's repository is set up with: its git settings, and its remote.

use crate::base::{Error, Result};
use crate::git::output::records;
use crate::git::{Repo, Url};

pub(super) struct Setting {
    /// Whether git may not see it from another repository: it is local, or may come from an `includeIf`.
    is_particular: bool,
    key: String,
    value: String,
}

impl Repo {
    fn settings(&self) -> Result<&[Setting]> {
        let read = || {
            let listing = self.git("config").args(["--list", "--show-scope", "-z"]).bytes()?;
            let fields: Vec<_> = records(&listing).collect();
            let mut is_particular = false;
            let setting = |[scope, pair]: &[std::borrow::Cow<'_, str>; 2]| {
                let (key, value) = pair.split_once('\n').unwrap_or((pair, "true"));
                is_particular |= key.starts_with("includeif.");
                let is_particular = is_particular || matches!(&**scope, "local" | "worktree");
                Setting { is_particular, key: key.to_owned(), value: value.to_owned() }
            };
            Ok(fields.as_chunks().0.iter().map(setting).collect())
        };
        self.0.settings.get_or_init(read).as_deref().map_err(Error::clone)
    }

    /// `key` as `git config --list` spells it: section and name in lower case.
    pub(super) fn setting(&self, key: &str) -> Result<Option<&str>> {
        Ok(self.settings()?.iter().rfind(|setting| setting.key == key).map(|found| &*found.value))
    }

    /// Every value of a key that may have several.
    pub(super) fn setting_values(&self, key: &str) -> Result<Vec<&str>> {
        Ok(self.settings()?.iter().filter(|it| it.key == key).map(|it| &*it.value).collect())
    }

    /// Every setting of a section, such as `submodule.`.
    pub(in crate::git) fn settings_under(&self, section: &str) -> Result<Vec<(&str, &str)>> {
        let found = self.settings()?.iter().filter(|it| it.key.starts_with(section));
        Ok(found.map(|it| (&*it.key, &*it.value)).collect())
    }

    /// The rules for reaching remotes that apply here, and that git wouldn't apply in our cache.
    pub fn transport_settings(&self) -> Result<Vec<(String, String)>> {
        const SECTIONS: [&str; 8] = [
            "url.",
            "http.",
            "credential.",
            "protocol.",
            "ssh.",
            "core.sshcommand",
            "core.gitproxy",
            "core.askpass",
        ];
        let all = self.settings()?;
        let is_wanted = |setting: &&Setting| {
            SECTIONS.iter().any(|start| setting.key.starts_with(start))
                && all.iter().any(|it| it.is_particular && it.key == setting.key)
        };
        let wanted = all.iter().filter(is_wanted).map(|it| (it.key.clone(), it.value.clone()));
        // These keys add up, and an empty value clears what git has read of them by itself.
        let adds_up = |key: &str| key.ends_with(".extraheader") || key.ends_with(".helper");
        let resets =
            wanted.clone().filter(|(key, _)| adds_up(key)).map(|(key, _)| (key, String::new()));
        Ok(resets.chain(wanted).collect())
    }

    /// As git has it: the current branch's remote, or else the only one, or else `origin`.
    pub(super) fn remote_name(&self) -> Result<&str> {
        let mut remotes: Vec<&str> = (self.settings_under("remote.")?.into_iter())
            .filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"))
            .collect();
        remotes.dedup();
        if let [] | [_] = remotes[..] {
            return Ok(remotes.pop().unwrap_or("origin"));
        }
        let tracked = self.current_branch()?.map(|it| self.setting(&format!("branch.{it}.remote")));
        let preferred = [
            tracked.transpose()?.flatten(),
            Some("origin"),
            self.setting("clone.defaultremotename")?,
        ];
        Ok(preferred.into_iter().flatten().find(|name| remotes.contains(name)).unwrap_or("origin"))
    }

    pub(super) fn root_url(&self) -> Result<Url> {
        self.root().to_string_lossy().parse().map_err(Error::invalid)
    }

    /// The URL of this repository's remote or, as git has it, its own folder when it has none.
    pub fn origin(&self) -> Result<Url> {
        let read = || {
            let root = self.root_url()?;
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

    /// The current branch's remote, and `origin`, which may be public when that one isn't.
    pub fn own_remotes(&self) -> Result<Vec<Url>> {
        let mut urls = vec![self.origin()?];
        if let Some(origin) = self.setting("remote.origin.url")? {
            urls.push(origin.parse().map_err(Error::invalid)?);
        }
        Ok(urls)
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

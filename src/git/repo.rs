//! The user's repository: where it is, and what its refs and settings say.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::command::{Git, records};
use super::{Id, RefName, Url};
use crate::base::{Error, Result, Visibility};

#[derive(Clone)]
pub struct Repo(Arc<Shared>);

struct Shared {
    root: PathBuf,
    git_dir: PathBuf,
    /// Whether `GIT_DIR` and its kin, if set, are about this repository.
    inherits_environment: bool,
    settings: OnceLock<Result<Vec<Setting>>>,
    origin: OnceLock<Result<Url>>,
}

struct Setting {
    is_local: bool,
    key: String,
    value: String,
}

impl Repo {
    /// The repository that the user is standing in.
    pub fn discover(folder: &Path) -> Result<Repo> {
        Repo::find(folder, true)
    }

    /// A second repository, which a hook's environment is not about.
    pub fn open(folder: &Path) -> Result<Repo> {
        Repo::find(folder, false)
    }

    fn find(folder: &Path, inherits_environment: bool) -> Result<Repo> {
        let folder = folder.canonicalize().map_err(|cause| Error::io("enter", folder, cause))?;
        let git = if inherits_environment { Git::ours } else { Git::other };
        let output =
            git(&folder, "rev-parse").args(["--show-toplevel", "--absolute-git-dir"]).output()?;
        let paths = output.text();
        let Some((root, git_dir)) = paths.split_once("\n/").filter(|_| output.succeeded()) else {
            return Err(Error::invalid(format!("{} is not in a git work tree", folder.display()))
                .detail(Visibility::Public.text(output.complaint()))
                .hint("run it inside a repository, or name one with -C DIR"));
        };
        let (root, git_dir) = (root.into(), Path::new("/").join(git_dir));
        let (settings, origin) = Default::default();
        Ok(Repo(Arc::new(Shared { root, git_dir, inherits_environment, settings, origin })))
    }

    pub(super) fn git(&self, verb: &str) -> Git {
        let git = if self.0.inherits_environment { Git::ours } else { Git::other };
        git(self.root(), verb)
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// Where `path` is on disk. A symbolic link on the way could lead out of the repository.
    pub fn file(&self, path: &str) -> Result<PathBuf> {
        let file = self.root().join(path);
        match file.ancestors().find_map(|part| part.canonicalize().ok()) {
            Some(real) if !real.starts_with(self.root()) => {
                Err(Error::refused(format!("{path} leaves the repository by a symbolic link")))
            }
            _ => Ok(file),
        }
    }

    /// This work tree's own git folder.
    pub fn git_dir(&self) -> Result<PathBuf> {
        Ok(self.0.git_dir.clone())
    }

    pub fn try_resolve(&self, rev: &str) -> Result<Option<Id>> {
        let git = self.git("rev-parse").args(["--verify", "--quiet", "--end-of-options"]);
        git.arg(format!("{rev}^{{commit}}")).answer()?.map(|id| Id::from_git(&id)).transpose()
    }

    pub fn resolve(&self, rev: &str) -> Result<Id> {
        self.try_resolve(rev)?.ok_or_else(|| {
            let error = Error::invalid(format!("`{rev}` names no commit in this repository"));
            self.with_fetch_hint(error, "check the spelling, or fetch it")
        })
    }

    /// In a shallow clone, a missing commit has a likelier cause than `otherwise` is for.
    pub fn with_fetch_hint(&self, error: Error, otherwise: &str) -> Error {
        match self.is_shallow() {
            Ok(true) => error.hint(
                "this clone is shallow: run `git fetch --unshallow origin \
                 '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`",
            ),
            _ => error.hint(otherwise),
        }
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.git("rev-parse").arg("--is-shallow-repository").text()? == "true")
    }

    pub fn head(&self) -> Result<Id> {
        self.try_resolve("HEAD")?.ok_or_else(|| {
            Error::invalid("this repository has no commit yet").hint("commit the submodules first")
        })
    }

    /// `None` when HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<RefName>> {
        let name = self.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/")?.parse().ok()))
    }

    /// The default branch: its name, and the full ref that stands for it here.
    pub fn default_branch(&self) -> Result<Option<(RefName, String)>> {
        let theirs = format!("refs/remotes/{}/", self.remote_name()?);
        let listing = (self.git("for-each-ref").arg("--format=%(refname) %(symref)"))
            .args(["refs/heads/", &theirs])
            .text()?;
        let refs: Vec<(&str, &str)> = listing.lines().filter_map(|l| l.split_once(' ')).collect();
        let declared = refs.iter().find(|(name, _)| *name == format!("{theirs}HEAD"));
        let mut wanted: Vec<String> = declared.iter().map(|(_, to)| (*to).to_owned()).collect();
        for folder in [&*theirs, "refs/heads/"] {
            let names = ["main", "master"].into_iter().chain(self.setting("init.defaultbranch")?);
            wanted.extend(names.map(|name| format!("{folder}{name}")));
        }
        if let [(only, _)] = refs[..] {
            wanted.push(only.to_owned());
        }
        let found = wanted.into_iter().find(|full| refs.iter().any(|(name, _)| name == full));
        Ok(found.and_then(|full| {
            let name = full.strip_prefix(&theirs).or(full.strip_prefix("refs/heads/"))?;
            Some((name.parse().ok()?, full))
        }))
    }

    pub fn blob(&self, id: Id) -> Result<Vec<u8>> {
        self.git("cat-file").arg("blob").arg(id.to_string()).bytes()
    }

    /// Visits many blobs, each with its index, a batch at a time so that memory stays bounded.
    pub fn each_blob(&self, ids: &[Id], mut visit: impl FnMut(usize, &[u8])) -> Result<()> {
        const BATCH: usize = 256;
        for (batch, ids) in ids.chunks(BATCH).enumerate() {
            let request: String = ids.iter().map(|id| format!("{id}\n")).collect();
            let output =
                self.git("cat-file").arg("--batch=%(objectsize)").input(request).bytes()?;
            let mut rest = &output[..];
            for (index, id) in ids.iter().enumerate() {
                let mut parts = rest.splitn(2, |&byte| byte == b'\n');
                let size = parts.next().and_then(|line| str::from_utf8(line).ok()?.parse().ok());
                let split = size.and_then(|size| parts.next()?.split_at_checked(size));
                let (content, tail) =
                    split.ok_or_else(|| Error::system(format!("git cannot read the blob {id}")))?;
                visit(batch * BATCH + index, content);
                rest = tail.get(1..).unwrap_or_default();
            }
        }
        Ok(())
    }

    /// Whether a sparse checkout leaves this tracked path out.
    pub fn is_sparse(&self, path: &str) -> Result<bool> {
        Ok(self.git("ls-files").args(["-t", "--", path]).text()?.starts_with('S'))
    }

    /// Tracked files, and untracked ones that aren't ignored.
    pub fn working_files(&self, tracked: bool) -> Result<Vec<String>> {
        let which: &[&str] =
            if tracked { &["--cached"] } else { &["--others", "--exclude-standard"] };
        Ok(records(&self.git("ls-files").arg("-z").args(which).bytes()?)
            .map(String::from)
            .collect())
    }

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

    fn remote_name(&self) -> Result<&str> {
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

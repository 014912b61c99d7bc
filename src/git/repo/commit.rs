//! Writing to the user's repository: objects first, then one ref, then the index.

use super::operation::Operation;
use crate::base::{Error, Result, disk};
use crate::git::command::Git;
use crate::git::output::{real_path, records};
use crate::git::{Edit, Entry, Id, Mode, Repo, Snapshot};

/// A path, with its new entry or with none to delete it.
type PathEntry = (String, Option<Entry>);

const BOT_NAME: &str = "onebit-pins";
const BOT_EMAIL: &str = "onebit-pins@noreply.invalid";

/// Who commits: the user where git knows them, else a bot; signed if they sign.
#[derive(Clone)]
pub struct Author {
    variables: Vec<(String, String)>,
    signs: bool,
    signing_settings: Vec<(String, String)>,
}

impl Author {
    pub fn name(&self) -> &str {
        let name = self.variables.iter().rfind(|(variable, _)| variable == "GIT_AUTHOR_NAME");
        name.map_or("someone", |(_, value)| value)
    }

    /// The same committer, for a commit that someone else wrote.
    pub(in crate::git) fn on_behalf_of(&self, name: &str, email: &str, date: &str) -> Author {
        let mut author = self.clone();
        let wrote = [("NAME", name), ("EMAIL", email), ("DATE", date)];
        author
            .variables
            .extend(wrote.map(|(part, value)| (format!("GIT_AUTHOR_{part}"), value.to_owned())));
        author
    }

    /// The line that `git commit --signoff` adds.
    pub fn sign_off(&self) -> String {
        let value = |name: &str| {
            self.variables.iter().rfind(|(key, _)| key == name).map_or("", |(_, value)| value)
        };
        format!("Signed-off-by: {} <{}>", value("GIT_COMMITTER_NAME"), value("GIT_COMMITTER_EMAIL"))
    }

    /// For a commit that nobody will see.
    pub(super) fn unsigned(self) -> Author {
        Author { signs: false, ..self }
    }

    pub(super) fn acting_in(&self, git: Git) -> Git {
        self.variables.iter().fold(git, |git, (name, value)| git.env(name, value))
    }

    /// `git commit-tree`, which unlike `git commit` must be told to sign.
    pub(in crate::git) fn commit_tree(
        &self,
        git: Git,
        tree: Id,
        parents: &[Id],
        message: &str,
    ) -> Result<Id> {
        let mut git = self.acting_in(git);
        for (key, value) in &self.signing_settings {
            git = git.config(key, value);
        }
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        let git = git.config("i18n.commitEncoding", "UTF-8").args(self.signs.then_some("-S"));
        let made = git.args(parents).arg(tree.to_string()).input(message).text();
        Id::from_git(&made.map_err(|error| match self.signs {
            true => error.hint("commit.gpgSign is on: check that `git commit` can sign here"),
            false => error,
        })?)
    }
}

impl Repo {
    pub fn author(&self) -> Result<Author> {
        self.0.author.get_or_init(|| self.read_author()).clone()
    }

    fn read_author(&self) -> Result<Author> {
        let mut variables = Vec::new();
        let ask = |role| {
            let git = self.git("var").config("user.useConfigOnly", "true");
            (role, git.arg(format!("GIT_{role}_IDENT")).start())
        };
        for (role, asked) in ["AUTHOR", "COMMITTER"].map(ask) {
            let identity = asked?.output()?.text();
            let known = identity.split_once('>').and_then(|(who, _)| who.split_once(" <"));
            let (name, email) = known.unwrap_or((BOT_NAME, BOT_EMAIL));
            variables.push((format!("GIT_{role}_NAME"), name.to_owned()));
            variables.push((format!("GIT_{role}_EMAIL"), email.to_owned()));
        }
        let signs = self.setting("commit.gpgsign")?.is_some()
            && self.git("config").args(["--type=bool", "commit.gpgSign"]).text()? == "true";
        let mut signing_settings = Vec::new();
        for key in ["user.signingkey", "gpg.format", "gpg.program", "gpg.ssh.program"] {
            signing_settings
                .extend(self.setting(key)?.map(|value| (key.to_owned(), value.to_owned())));
        }
        Ok(Author { variables, signs, signing_settings })
    }

    pub(super) fn store_blob(&self, content: &[u8]) -> Result<Id> {
        let git = self.git("hash-object").args(["-w", "--no-filters", "--stdin"]);
        Id::from_git(&git.input(content).text()?)
    }

    /// Stores the edited files as blobs, and returns the entry of each edit.
    pub fn store(&self, before: &Snapshot, edits: &[Edit]) -> Result<Vec<PathEntry>> {
        self.ensure_large_files_are_stored(edits)?;
        let store = |edit: &Edit| {
            edit.content.bytes().map(|bytes| self.store_blob(bytes)).transpose()?;
            Ok((edit.path.to_string(), before.entry_after(edit)?))
        };
        edits.iter().map(store).collect()
    }

    /// Makes a commit of `parent` plus `entries`, which no ref names yet.
    pub fn commit(&self, parent: Id, entries: &[PathEntry], message: &str) -> Result<Id> {
        self.commit_tree(self.tree_with(Some(parent), entries)?, Some(parent), message)
    }

    /// A commit that writes `text` to the file `name`, on top of `parent` or as a root. No ref names it.
    pub fn commit_file(
        &self,
        parent: Option<Id>,
        name: &str,
        text: &str,
        message: &str,
    ) -> Result<Id> {
        let blob = self.store_blob(text.as_bytes())?;
        let tree = self
            .tree_with(parent, &[(name.to_owned(), Some(Entry { mode: Mode::File, id: blob }))])?;
        self.commit_tree(tree, parent, message)
    }

    pub fn commit_tree(&self, tree: Id, parent: Option<Id>, message: &str) -> Result<Id> {
        self.author()?.commit_tree(self.git("commit-tree"), tree, parent.as_slice(), message)
    }

    pub fn tree_with(&self, parent: Option<Id>, entries: &[PathEntry]) -> Result<Id> {
        let scratch = disk::temp_dir_in(&self.git_dir().join("onebit-pins"))?;
        let git = |verb| {
            (self.git(verb).env("GIT_INDEX_FILE", scratch.path().join("index")))
                .config("core.splitIndex", "false")
                .config("core.sparseCheckout", "false")
                .config("core.fsmonitor", "false")
        };
        if let Some(parent) = parent {
            git("read-tree").args(["--no-recurse-submodules", &parent.to_string()]).run()?;
        }
        git("update-index").args(["-z", "--index-info"]).input(index_info(entries)).run()?;
        // A partial clone lacks most blobs.
        Id::from_git(&git("write-tree").arg("--missing-ok").text()?)
    }

    /// Moves HEAD's branch, only if it is still at `from`.
    pub fn move_head(
        &self,
        from: Id,
        to: Id,
        reason: &str,
        lock: Option<&disk::Lock>,
    ) -> Result<()> {
        let git = self.git("update-ref").uninterrupted().args(["-m", reason, "HEAD"]);
        lock.into_iter().try_fold(git.args([to, from].map(String::from)), Git::with_lock)?.run()
    }

    /// Puts entries in the index, in one step. Each keeps its skip-worktree or assume-unchanged mark.
    pub fn stage(&self, entries: &[PathEntry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let (kept, deleted): (Vec<_>, Vec<_>) = entries.iter().partition(|it| it.1.is_some());
        let list = self.git("ls-files").args(["-v", "-z", "--"]).args(kept.iter().map(|it| &it.0));
        let marks = if kept.is_empty() { Vec::new() } else { list.bytes()? };
        let mut git = (self.git("update-index").uninterrupted().args(["--add", "--force-remove"]))
            .args(deleted.iter().map(|(path, _)| format!("./{path}")));
        for (path, entry) in kept.iter().filter_map(|(path, entry)| Some((path, (*entry)?))) {
            git = git.args(["--cacheinfo", &format!("{},{},{path}", entry.mode.octal(), entry.id)]);
        }
        // `--assume-unchanged` comes second, since git heeds it alone once it has seen it.
        for (option, marked) in [("--skip-worktree", "Ss"), ("--assume-unchanged", "hs")] {
            let paths: Vec<String> = records(&marks)
                .filter_map(|record| {
                    let (mark, path) = record.split_once(' ')?;
                    marked.contains(mark).then(|| format!("./{path}"))
                })
                .collect();
            git = git.args((!paths.is_empty()).then_some(option)).args(paths);
        }
        git.run()
    }

    /// Lets git's plumbing see that a file matches the index. `git status` does the same, so
    /// this may fail.
    pub fn refresh(&self, path: &str) {
        let _ = self.git("add").uninterrupted().args(["--refresh", "--", path]).run();
    }

    /// Refuses while git is in the middle of something that a new commit or index would upset.
    pub fn ensure_idle(&self) -> Result<()> {
        let git_dir = self.git_dir();
        if let Some(Operation { name, abort }) = Operation::find(git_dir, |verb| self.git(verb))? {
            return Err(Error::invalid(format!("{name} is in progress"))
                .hint(format!("finish it, or run `git {abort}`")));
        }
        let lock = git_dir.join("index.lock");
        if lock.exists() {
            return Err(Error::system(format!("{} exists", lock.display()))
                .hint("wait for the other git command; if none is running, delete that file"));
        }
        Ok(())
    }
}

pub(super) fn index_info(entries: &[PathEntry]) -> Vec<u8> {
    let line = |(path, entry): &PathEntry| match entry {
        Some(entry) => format!("{} {}\t{path}\0", entry.mode.octal(), entry.id),
        None => format!("0 {}\t{path}\0", Id::ZERO),
    };
    real_path(&entries.iter().map(line).collect::<String>()).into_encoded_bytes()
}

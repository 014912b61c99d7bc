//! A real git repository in a sandbox.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::{Run, Sandbox};

#[derive(Clone)]
pub struct TestRepo {
    pub sandbox: Sandbox,
    pub folder: PathBuf,
    /// Where the sandbox's git finds it, if it is a remote.
    pub url: String,
}

impl Sandbox {
    pub fn existing_repo(&self, relative: &str) -> TestRepo {
        let url = relative.replace("remotes/", "https://example.test/");
        TestRepo { sandbox: self.clone(), folder: self.path(relative), url }
    }

    /// An empty repository at `relative`.
    pub fn repo(&self, relative: &str) -> TestRepo {
        let repo = self.existing_repo(relative);
        std::fs::create_dir_all(&repo.folder).unwrap();
        repo.git("init --quiet --template=");
        repo
    }

    /// An empty repository at `https://example.test/NAME.git`, which takes pushes to any branch.
    pub fn remote(&self, name: &str) -> TestRepo {
        let remote = self.repo(&format!("remotes/{name}.git"));
        remote.append(".git/config", "[receive]\n\tdenyCurrentBranch = updateInstead\n");
        self.advance_clock(60);
        remote
    }
}

impl TestRepo {
    /// Runs git with shell-style words, and returns what it printed.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.sandbox.advance_clock(60);
        let output =
            self.sandbox.command("git", &self.folder).args(shlex::split(line).unwrap()).output();
        self.sandbox.finished(output.unwrap()).exits(0).stdout.trim_end().to_owned()
    }

    pub fn run(&self, line: &str) -> Run {
        self.sandbox.run(&self.folder, line)
    }

    pub fn head(&self) -> String {
        match self.loose_head() {
            Some(id) => {
                self.sandbox.advance_clock(60);
                id
            }
            None => self.git("rev-parse HEAD"),
        }
    }

    /// Saves a git process in the usual case, a branch that is a file of its own.
    fn loose_head(&self) -> Option<String> {
        let read = |name: &str| std::fs::read_to_string(self.folder.join(".git").join(name)).ok();
        let id = read(read("HEAD")?.strip_prefix("ref: ")?.trim_end())?;
        let id = id.trim_end();
        id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| id.to_owned())
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.folder.join(path)).unwrap()
    }

    /// A file that starts with `#!` is made executable.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.folder.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
        }
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(
            path,
            std::fs::read_to_string(self.folder.join(path)).unwrap_or_default() + text,
        );
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "no `{old}` in {path}");
        self.write(path, self.read(path).replace(old, new));
    }

    /// Copies one folder of `fixtures/` over the work tree.
    pub fn lay(&self, fixture: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(fixture);
        for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
            let path = entry.path().strip_prefix(&source).unwrap().to_str().unwrap();
            if entry.path().is_file() {
                self.write(
                    if path == "gitmodules" { ".gitmodules" } else { path },
                    std::fs::read(entry.path()).unwrap(),
                );
            }
        }
    }

    /// Commits the whole work tree, and returns the commit.
    pub fn commit(&self, message: &str) -> String {
        self.git("add --all");
        self.git(&format!(
            "commit --quiet --allow-empty --message {}",
            shlex::try_quote(message).unwrap()
        ));
        self.head()
    }

    /// Commits a new file that is named after the message.
    pub fn change(&self, message: &str) -> String {
        self.append(
            &format!("{}.txt", message.replace(|c: char| !c.is_ascii_alphanumeric(), "-")),
            message,
        );
        self.commit(message)
    }

    /// Adds `count` commits to main, and returns the old tip and each of them. `marks` says which,
    /// counted from 1, writes a file.
    pub fn grow(&self, count: usize, marks: &[(usize, &str, &str)]) -> Vec<String> {
        let (start, mut stream) = (self.head(), String::new());
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        for number in 1..=count {
            stream += &format!(
                "commit refs/heads/main\ncommitter T <t@t> {number} +0000\n{}",
                data(&format!("step {number}"))
            );
            stream += &if number == 1 { format!("from {start}\n") } else { String::new() };
            stream += &format!("M 644 inline count\n{}", data(&format!("{start} {number}")));
            for (_, path, text) in marks.iter().filter(|mark| mark.0 == number) {
                stream += &format!("M 644 inline {path}\n{}", data(text));
            }
        }
        let mut git = self.sandbox.command("git", &self.folder);
        let mut import =
            git.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
        import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        assert!(import.wait().unwrap().success());
        self.git("reset --hard --quiet");
        let later = self.git(&format!("rev-list --reverse {start}..main"));
        std::iter::once(&*start).chain(later.lines()).map(String::from).collect()
    }

    /// Points `branch` at a new commit, and returns it. `changes` are `git fast-import` commands.
    pub fn import_commit(&self, branch: &str, parents: &[impl Display], changes: &str) -> String {
        self.sandbox.advance_clock(60);
        let parents = ["from", "merge"].iter().zip(parents);
        let parents: String = parents.map(|(word, id)| format!("{word} {id}\n")).collect();
        let script = format!(
            "git fast-import --quiet --force <<END\ncommit refs/heads/{branch}\nmark :1\n\
             committer T <t@t> $GIT_COMMITTER_DATE\ndata 4\nStep\n{parents}{changes}\n\
             get-mark :1\nEND"
        );
        self.shell(&script).exits(0).stdout.trim_end().to_owned()
    }

    /// As a server does, some time after a force-push.
    pub fn forget_the_unreachable(&self) {
        self.git("update-ref -d ORIG_HEAD");
        self.git("reflog expire --expire=all --all");
        self.git("gc --quiet --prune=now");
    }

    /// Stages a gitlink, with no checkout.
    pub fn link(&self, path: &str, commit: &str) {
        std::fs::create_dir_all(self.folder.join(path)).unwrap();
        self.git(&format!("update-index --add --cacheinfo '160000,{commit},{path}'"));
    }

    /// Declares and stages a submodule that follows `main`, at the remote's HEAD.
    pub fn add_submodule(&self, path: &str, remote: &TestRepo) {
        self.append(
            ".gitmodules",
            &format!(
                "[submodule \"{path}\"]\n\tpath = {path}\n\turl = {}\n\tbranch = main\n",
                remote.url
            ),
        );
        self.git("add .gitmodules");
        self.link(path, &remote.head());
    }

    /// The gitlink in HEAD.
    pub fn pin(&self, path: &str) -> String {
        self.git(&format!("rev-parse 'HEAD:{path}'"))
    }

    /// HEAD, the index and the work tree: equal before and after means that nothing was touched.
    pub fn state(&self) -> String {
        ["rev-parse HEAD", "ls-files --stage", "status --porcelain -uall", "diff"]
            .map(|it| self.git(it))
            .join("\n")
    }
}

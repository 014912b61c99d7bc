//! A scratch folder with its own git settings, cache and served repositories.

use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::measure::{self, Result, Sample};
use crate::server;

const SETTINGS: &str = "[user]\nname = Bench\nemail = bench@example.test\n\
    [init]\ndefaultBranch = main\n[gc]\nauto = 0\n\
    [uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n";

pub const REGISTRY_POLICY: &str = "[pins.llama]\npath = \"llama.cpp\"\n\n\
    [[registry.backends]]\nname = \"cpu\"\npin = \"llama\"\n";

pub struct Lab(tempfile::TempDir);

pub struct Submodule {
    pub path: String,
    pub url: String,
    pub commit: String,
}

impl Lab {
    pub fn new() -> Result<Lab> {
        let lab = Lab(tempfile::tempdir()?);
        std::fs::write(lab.path(".gitconfig"), SETTINGS)?;
        Ok(lab)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Serves the repositories under `served/`, and returns their base URL.
    pub fn serve(&self, latency: Duration) -> Result<String> {
        let (home, served) = (self.0.path().to_owned(), self.path("served"));
        let program = which::which("git")?;
        Ok(server::start(latency, move || {
            let mut git = isolated(&program, &home);
            git.current_dir(&served);
            git
        })?)
    }

    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = isolated(program, self.0.path());
        command.current_dir(folder);
        command
    }

    /// `line` is split at spaces, here and below.
    pub fn git(&self, folder: &Path, line: &str) -> Result<String> {
        let printed = measure::ending(self.command("git", folder).args(line.split(' ')), &[0])?.1;
        Ok(printed.trim_end().to_owned())
    }

    pub fn tool(&self, folder: &Path, line: &str) -> Result<(Sample, String)> {
        let mut tool = self.command(env!("CARGO_BIN_EXE_onebit-pins"), folder);
        measure::ending(tool.args(line.split(' ')), &[0])
    }

    /// A run counts only if it says that it did the work.
    pub fn time(&self, folder: &Path, line: &str, says: &str) -> Result<Sample> {
        match self.tool(folder, line)? {
            (sample, printed) if printed.contains(says) => Ok(sample),
            (_, printed) => Err(format!("`{line}` didn't say `{says}`:\n{printed}").into()),
        }
    }

    pub fn empty_cache(&self) -> Result<()> {
        remove(&self.path("cache"))
    }

    pub fn repository(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path(name);
        std::fs::create_dir_all(&folder)?;
        self.git(&folder, if name.ends_with(".git") { "init -q --bare" } else { "init -q" })?;
        Ok(folder)
    }

    pub fn import(
        &self,
        folder: &Path,
        write: impl FnOnce(&mut Import<'_>) -> io::Result<()>,
    ) -> Result<()> {
        let mut git = self.command("git", folder);
        let mut child = git.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
        let mut stream = BufWriter::new(child.stdin.take().ok_or("git has no input")?);
        let written = write(&mut Import { stream: &mut stream, commits: 0 });
        drop(stream);
        if child.wait()?.success() { Ok(written?) } else { Err("git fast-import failed".into()) }
    }

    /// A work tree with one commit, and no submodule checked out.
    pub fn project(&self, name: &str, policy: &str, submodules: &[Submodule]) -> Result<PathBuf> {
        let folder = self.repository(name)?;
        let stanza = |Submodule { path, url, .. }: &Submodule| {
            format!("[submodule \"{path}\"]\npath = {path}\nurl = {url}\nbranch = main\n")
        };
        self.import(&folder, |import| {
            import.commit("Start")?;
            import.file("pins.toml", policy)?;
            import.file(".gitmodules", &submodules.iter().map(stanza).collect::<String>())?;
            submodules
                .iter()
                .try_for_each(|it| import.line(&format!("M 160000 {} {}", it.commit, it.path)))
        })?;
        self.git(&folder, "reset -q --hard")?;
        Ok(folder)
    }

    /// Serves a history of `commits` as `NAME.git`, and returns its first commit.
    pub fn library(&self, name: &str, commits: usize) -> Result<String> {
        let folder = self.repository(&format!("served/{name}.git"))?;
        self.import(&folder, |import| {
            (1..=commits).try_for_each(|number| {
                import.commit(&format!("Make change {number} to the library"))?;
                import.file("version", &number.to_string())
            })
        })?;
        self.git(&folder, "rev-list --max-parents=0 main")
    }

    /// Each is 19 commits behind, at a URL of its own.
    pub fn submodules(&self, name: &str, count: usize, base: &str) -> Result<Vec<Submodule>> {
        let commit = self.library(name, 20)?;
        let one = |number| {
            let path = format!("{name}-{number}");
            let link = self.path(&format!("served/{path}.git"));
            std::os::unix::fs::symlink(format!("{name}.git"), link)?;
            Ok(Submodule { url: format!("{base}/{path}.git"), path, commit: commit.clone() })
        };
        (0..count).map(one).collect()
    }
}

/// Writes a `git fast-import` stream for the branch `main`.
pub struct Import<'a> {
    stream: &'a mut dyn Write,
    commits: u64,
}

impl Import<'_> {
    pub fn line(&mut self, line: &str) -> io::Result<()> {
        writeln!(self.stream, "{line}")
    }

    pub fn commit(&mut self, subject: &str) -> io::Result<()> {
        self.commits += 1;
        let (time, length) = (1_700_000_000 + self.commits, subject.len());
        self.line("commit refs/heads/main")?;
        self.line(&format!("committer Bench <bench@example.test> {time} +0000"))?;
        self.line(&format!("data {length}\n{subject}"))
    }

    /// Tags the last commit.
    pub fn tag(&mut self, name: &str, is_annotated: bool) -> io::Result<()> {
        if !is_annotated {
            return self.line(&format!("reset refs/tags/{name}\nfrom refs/heads/main"));
        }
        self.line(&format!("tag {name}\nfrom refs/heads/main"))?;
        self.line("tagger Bench <bench@example.test> 1700000000 +0000\ndata 7\nRelease")
    }

    pub fn file(&mut self, path: &str, text: &str) -> io::Result<()> {
        self.line(&format!("M 100644 inline {path}\ndata {}\n{text}", text.len()))
    }
}

/// None of the user's settings, proxies or tokens, and no protocol but the lab's.
fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", home).envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ALLOW_PROTOCOL", "http")]);
    command
        .env("ONEBIT_PINS_CACHE", home.join("cache"))
        .env("ONEBIT_PINS_LOCKS", home.join("locks"));
    command
}

pub fn remove(folder: &Path) -> Result<()> {
    if folder.exists() { Ok(std::fs::remove_dir_all(folder)?) } else { Ok(()) }
}

/// As `du` counts it.
pub fn disk_use(folder: &Path) -> Result<u64> {
    walkdir::WalkDir::new(folder)
        .into_iter()
        .map(|it| Ok(it?.path().symlink_metadata()?.blocks() * 512))
        .sum()
}

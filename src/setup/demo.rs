//! The demo's world: an engine and its upstreams, as real local repositories made from `fixtures/`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use crate::base::{Error, Result, disk};
use crate::git::{Id, SampleRepo};

static FIXTURES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fixtures");

/// The commits that llama.cpp gains, each laying one folder of `fixtures/updates` over the tree.
const LLAMA_UPDATES: [(&str, &str); 3] = [
    ("updates/llama-1", "ggml-hrx: release the link index builder (#7)"),
    ("updates/llama-2", "convert: add Zamba2-VL (#12)"),
    ("updates/llama-3", "docs: list the supported models"),
];

/// The demo's engine and its upstream repositories.
pub struct World {
    pub folder: PathBuf,
    pub engine: SampleRepo,
    llama: SampleRepo,
    hrx_system: SampleRepo,
    pair: SampleRepo,
}

impl World {
    pub fn create(folder: &Path) -> Result<World> {
        if folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            return Err(Error::refused(format!("{} is not empty", folder.display()))
                .hint("name a new folder: onebit-pins demo DIR"));
        }
        let folder =
            std::path::absolute(folder).map_err(|cause| Error::io("find", folder, cause))?;
        let repo = |name: &str| {
            let repo = SampleRepo::create(&folder.join(name))?;
            lay(name, repo.folder()).map(|()| repo)
        };
        let world = World {
            engine: repo("engine")?,
            llama: repo("llama.cpp")?,
            hrx_system: repo("hrx-system")?,
            pair: repo("pair")?,
            folder: folder.clone(),
        };
        repo("gpu-kernels")?.commit("Start the private tree")?;
        lay("models", &folder.join("models"))?;
        let llama = world.llama.commit("Start llama.cpp")?;
        let hrx_system = world.hrx_system.commit("Start hrx-system")?;
        world.name_pair(llama, hrx_system, "Test the first pair")?;
        world.engine.stage_gitlink("third_party/llama.cpp", llama)?;
        world.engine.stage_gitlink("third_party/hrx-system", hrx_system)?;
        world.engine.stage_files()?;
        Ok(world)
    }

    /// Both upstreams move on, and the pair repository names their new commits.
    /// Returns llama.cpp's.
    pub fn move_upstream(&self) -> Result<Id> {
        let commit = |repo: &SampleRepo, (fixture, subject): (&str, &str)| {
            lay(fixture, repo.folder()).and_then(|()| repo.commit(subject))
        };
        let hrx_system = commit(
            &self.hrx_system,
            ("updates/hrx-system-1", "loom: rename the builder's free to release"),
        )?;
        let [.., llama] = LLAMA_UPDATES.map(|update| commit(&self.llama, update));
        let llama = llama?;
        self.name_pair(llama, hrx_system, "Bump integration submodules")?;
        Ok(llama)
    }

    /// The engine declares a library in CMake, which then has a new release.
    pub fn declare_in_cmake(&self) -> Result<()> {
        let library = SampleRepo::create(&self.folder.join("json"))?;
        let release = |tag: &str, header: &str| {
            disk::write(&library.folder().join("include/json.h"), header)?;
            let commit = library.commit(&format!("Release {tag}"))?;
            library.tag(tag).map(|()| commit)
        };
        let pinned = release("v1.0.0", "int json_parse(const char *text);\n")?;
        release("v1.1.0", "int json_parse(const char *text, int length);\n")?;
        disk::write(
            &self.engine.folder().join("src/settings.c"),
            "#include <json.h>\n\nint read_settings(const char *text) { return json_parse(text); }\n",
        )?;
        let declaration = format!(
            "FetchContent_Declare(json\n  GIT_REPOSITORY ../json\n  GIT_TAG {pinned})  # v1.0.0\n"
        );
        disk::write(&self.engine.folder().join("cmake/deps.cmake"), declaration)?;
        self.engine.commit("Fetch json").map(drop)
    }

    fn name_pair(&self, llama: Id, hrx_system: Id, subject: &str) -> Result<()> {
        self.pair.stage_gitlink("llama.cpp", llama)?;
        self.pair.stage_gitlink("hrx-system", hrx_system)?;
        self.pair.commit(subject).map(drop)
    }
}

/// Writes the files of one fixture folder into `target`.
fn lay(fixture: &str, target: &Path) -> Result<()> {
    let source = FIXTURES
        .get_dir(fixture)
        .ok_or_else(|| Error::system(format!("this build lacks fixtures/{fixture}")))?;
    let mut pending: Vec<&DirEntry<'_>> = source.entries().iter().collect();
    while let Some(entry) = pending.pop() {
        pending.extend(entry.children());
        let (Some(file), Ok(relative)) = (entry.as_file(), entry.path().strip_prefix(fixture))
        else {
            continue;
        };
        // Under its real name, git and cargo would take it for this repository's own.
        let path = target.join(if relative == Path::new("gitmodules") {
            Path::new(crate::git::GITMODULES)
        } else {
            relative
        });
        disk::write(&path, file.contents())?;
        if file.contents().starts_with(b"#!") {
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755))
                .map_err(|cause| Error::io("write", &path, cause))?;
        }
    }
    Ok(())
}

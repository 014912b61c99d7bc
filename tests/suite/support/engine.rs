//! The engine of `fixtures/`, with its upstreams and the repository that names their tested pair.

use std::sync::LazyLock;

use super::template::Template;
use super::{Sandbox, TestRepo};

pub struct World {
    pub sandbox: Sandbox,
    pub engine: TestRepo,
    pub llama: TestRepo,
    pub hrx_system: TestRepo,
    pub pair: TestRepo,
}

impl World {
    pub const LLAMA: &str = "third_party/llama.cpp";
    pub const HRX_SYSTEM: &str = "third_party/hrx-system";
    pub const REGISTRY: &str = "registry/architectures.json";

    /// The engine is on `main`, at the tested pair, with its registry committed.
    pub fn new() -> World {
        static BUILT: LazyLock<Template> = LazyLock::new(|| Template::of(&World::build().sandbox));
        let sandbox = BUILT.copy();
        let [llama, hrx_system, pair] = ["llama.cpp", "hrx-system", "pair"]
            .map(|name| sandbox.existing_repo(&format!("remotes/amd/{name}.git")));
        World { engine: sandbox.existing_repo("engine"), sandbox, llama, hrx_system, pair }
    }

    fn build() -> World {
        let sandbox = Sandbox::new();
        let [llama, hrx_system, pair] = ["llama.cpp", "hrx-system", "pair"].map(|name| {
            let remote = sandbox.remote(&format!("amd/{name}"));
            remote.lay(name);
            remote.commit(&format!("Start {name}"));
            remote
        });
        let engine = sandbox.repo("engine");
        engine.lay("engine");
        for (file, name, remote) in [
            (".gitmodules", "../llama.cpp", &llama),
            (".gitmodules", "../hrx-system", &hrx_system),
            ("pins.toml", "../pair", &pair),
        ] {
            engine.replace(file, name, &remote.url);
        }
        engine.link(World::LLAMA, &llama.head());
        engine.link(World::HRX_SYSTEM, &hrx_system.head());
        engine.git("add --all");
        engine.run("registry build").exits(0);
        engine.commit("Start the engine");
        let world = World { sandbox, engine, llama, hrx_system, pair };
        world.name_pair();
        world
    }

    /// The pair repository names the HEADs of both upstreams.
    pub fn name_pair(&self) -> String {
        self.pair.link("llama.cpp", &self.llama.head());
        self.pair.link("hrx-system", &self.hrx_system.head());
        self.pair.commit("Bump integration submodules")
    }

    /// llama.cpp gains three commits and a converter class, and needs hrx-system's new commit.
    pub fn move_upstream(&self) {
        for (repo, fixture, subject) in [
            (&self.hrx_system, "hrx-system-1", "loom: rename the builder's free to release"),
            (&self.llama, "llama-1", "ggml-hrx: release the link index builder (#7)"),
            (&self.llama, "llama-2", "convert: add Zamba2-VL (#12)"),
            (&self.llama, "llama-3", "docs: list the supported models"),
        ] {
            repo.lay(&format!("updates/{fixture}"));
            repo.commit(subject);
        }
        self.name_pair();
    }
}

impl World {
    /// The sample's programs only pretend to use a GPU. The policy says so, in a commit of its own.
    pub fn stand_in_for_devices(&self) {
        let policy = self.engine.read("pins.toml");
        let kind = regex::Regex::new(r#"(?m)^kind = "(script|chat|served|kld|ctest)".*$"#).unwrap();
        let stated = regex::Regex::new(r"(?m)^prove_device = .*\n").unwrap();
        let policy = stated.replace_all(&policy, "");
        self.engine.write("pins.toml", &*kind.replace_all(&policy, "$0\nprove_device = false"));
        self.engine.commit("Use stand-ins for the devices");
    }
}

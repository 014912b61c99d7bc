//! The engine beside its private tree. Every private word holds [`MARKER`].

use super::{TestRepo, World};

pub const MARKER: &str = "zzsecret";

pub struct Private {
    /// The checkout at `../gpu-kernels`, and its remote.
    pub tree: TestRepo,
    pub origin: TestRepo,
    /// Forks with one patch each.
    pub llama: TestRepo,
    pub hrx_system: TestRepo,
    pub rocmfpx: TestRepo,
    pub rocmfpx_upstream: TestRepo,
}

impl Private {
    pub const LLAMA: &str = "addons/gpu/zzsecret-llama";
    pub const HRX_SYSTEM: &str = "addons/gpu/zzsecret-system";
    pub const ROCMFPX: &str = "zzsecret/fpx";
    pub const CONFIG: &str = "config/gpu-kernels.config";

    /// The layout with submodules, with the policy that `init` writes.
    pub fn new(world: &World) -> Private {
        let sandbox = &world.sandbox;
        let rocmfpx_upstream = sandbox.remote("charlie12345/ROCmFPX");
        rocmfpx_upstream.write("CMakeLists.txt", "project(fpx)\n");
        rocmfpx_upstream.commit("Start ROCmFPX");
        let (origin, tree) =
            (sandbox.remote("1bit-MONSTER/gpu-kernels"), sandbox.repo("gpu-kernels"));
        let [llama, hrx_system, rocmfpx] = [
            (&world.llama, Private::LLAMA, "LLAMA"),
            (&world.hrx_system, Private::HRX_SYSTEM, "HRX_SYSTEM"),
            (&rocmfpx_upstream, Private::ROCMFPX, "ROCMFPX"),
        ]
        .map(|(upstream, path, name)| {
            let fork = upstream.forked_as(&format!("private/{MARKER}-{name}"));
            fork.change(&format!("{MARKER} patch"));
            tree.add_submodule(path, &fork);
            let folder = format!("${{CMAKE_CURRENT_LIST_DIR}}/../../{path}");
            tree.append(
                "addons/gpu/gpu.cmake",
                &format!("set(ONEBIT_GPU_{name}_SOURCE \"{folder}\")\n"),
            );
            fork
        });
        tree.git("add --all");
        tree.run("init").exits(0);
        tree.replace(
            "pins.toml",
            "https://github.com/AMD-Ecosystem/llama.cpp.git",
            &world.llama.url,
        );
        tree.replace("pins.toml", "https://github.com/ROCm/hrx-system.git", &world.hrx_system.url);
        tree.replace(
            "pins.toml",
            "https://github.com/ROCm/ggml-staging-automation.git",
            &world.pair.url,
        );
        tree.commit(&format!("Start the {MARKER} tree"));
        let private = Private { tree, origin, llama, hrx_system, rocmfpx, rocmfpx_upstream };
        private.publish();
        private
    }

    pub fn publish(&self) {
        self.tree.git(&format!("push --quiet {} main", self.origin.folder.display()));
    }
}

impl World {
    /// Gives the engine its file pin of `remote`'s HEAD. `lines` end the file.
    pub fn pin_gpu_kernels(&self, remote: &TestRepo, lines: &str) {
        let head = remote.head();
        self.engine.write(
            Private::CONFIG,
            format!("# First tried at {head}.\nrepo=1bit-MONSTER/gpu-kernels\nsha={head}\n{lines}"),
        );
        let table = include_str!("../../../src/setup/engine/private-pin.toml")
            .replace("@NAME@", "gpu-kernels")
            .replace("@PATH@", &format!("\"{}\"", Private::CONFIG))
            .replace("@URL@", "\"git@github.com:1bit-MONSTER/gpu-kernels.git\"");
        self.engine.append("pins.toml", &format!("\n{table}"));
        self.engine.commit("Pin gpu-kernels");
    }

    /// Moves both members of the pair to forks with one patch each, at `ours/`.
    pub fn fork_the_pair(&self, keys: &str) -> [TestRepo; 2] {
        let forks = [
            ("llama", World::LLAMA, &self.llama),
            ("hrx-system", World::HRX_SYSTEM, &self.hrx_system),
        ]
        .map(|(name, path, upstream)| {
            let fork = upstream.forked_as(&format!("ours/{name}"));
            self.engine.link(path, &fork.change(&format!("Patch {name}")));
            self.engine.replace(".gitmodules", &upstream.url, &fork.url);
            let table = format!("\n[pins.{name}.fork]\nupstream = \"{}\"\n{keys}\n", upstream.url);
            self.engine.append("pins.toml", &table);
            fork
        });
        self.engine.git("add --all");
        self.engine.run("registry build").exits(0);
        self.engine.commit("Use our forks");
        forks
    }
}

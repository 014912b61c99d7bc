//! Pins that are written in CMake, JSON and other text files.

mod after;
mod archives;
mod cmake;
mod companions;
mod discovery;
mod each;
mod entries;
mod floating;
mod gate;
mod groups;
mod hashes;
mod mentions;
mod models;
mod random_builds;
mod random_cmake;
mod releases;
mod scripts;
mod settings;
mod values;
mod wren;

use crate::support::{Sandbox, TestRepo};

const LIB: &str = "https://example.test/org/lib.git";

/// An app with nothing in it yet, and a library with two releases and a commit after them.
struct Released {
    sandbox: Sandbox,
    app: TestRepo,
    lib: TestRepo,
    /// Of `v1.0.0`, of the annotated `v1.1.0`, and the tip.
    ids: [String; 3],
}

impl Released {
    fn new() -> Released {
        let sandbox = Sandbox::new();
        let (app, lib) = (sandbox.repo("app"), sandbox.remote("org/lib"));
        let ids = ["first", "second", "third"].map(|subject| lib.change(subject));
        lib.git(&format!("tag v1.0.0 {}", ids[0]));
        lib.git(&format!("tag --annotate --message Release v1.1.0 {}", ids[1]));
        Released { sandbox, app, lib, ids }
    }

    /// `@0@`, `@1@` and `@2@` stand for the commits, and `@url@` for the library.
    fn fill(&self, text: &str) -> String {
        let with_id = |text: String, at: usize| text.replace(&format!("@{at}@"), &self.ids[at]);
        (0..3).fold(text.replace("@url@", LIB), with_id)
    }

    fn write(&self, path: &str, text: &str) {
        self.app.write(path, self.fill(text));
    }

    /// Commits a file and a policy to main, and goes on in a branch.
    fn start(&self, path: &str, text: &str, policy: &str) {
        self.write(path, text);
        self.write("pins.toml", policy);
        self.app.commit("Start");
        self.app.git("switch --quiet --create topic");
    }

    fn start_cmake(&self, text: &str) {
        let policy = "[pins.lib]\nfile = { path = \"CMakeLists.txt\", cmake = \"lib\" }\n";
        self.start("CMakeLists.txt", text, policy);
    }

    fn stage(&self, path: &str, text: &str) {
        self.write(path, text);
        self.app.git("add --all");
    }

    #[track_caller]
    fn expect(&self, path: &str, text: &str) {
        assert_eq!(self.app.read(path), self.fill(text));
        assert_eq!(self.app.git("status --porcelain"), "");
    }
}

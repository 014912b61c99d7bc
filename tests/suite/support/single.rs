//! The smallest project: one submodule, and no `pins.toml`.

use super::{Sandbox, TestRepo};

pub struct Single {
    pub sandbox: Sandbox,
    /// Has the submodule `lib`, which follows `main`.
    pub app: TestRepo,
    /// At `https://example.test/org/lib.git`.
    pub lib: TestRepo,
}

impl Single {
    pub fn new() -> Single {
        let sandbox = Sandbox::new();
        let (app, lib) = (sandbox.repo("app"), sandbox.remote("org/lib"));
        lib.change("first");
        app.add_submodule("lib", &lib);
        app.change("start");
        Single { sandbox, app, lib }
    }
}

impl TestRepo {
    /// Checks a submodule out, as git does it.
    pub fn check_out(&self, path: &str) -> TestRepo {
        self.git(&format!("submodule update --quiet --init {path}"));
        TestRepo { folder: self.folder.join(path), ..self.clone() }
    }

    /// A clone, or any other work tree, that a git command has made at `relative`.
    pub fn beside(&self, relative: &str) -> TestRepo {
        TestRepo { folder: self.sandbox.path(relative), ..self.clone() }
    }

    /// Runs a command that must fail with `code` and leave the repository as it was.
    #[track_caller]
    pub fn run_in_vain(&self, line: &str, code: i32) -> super::Run {
        let before = self.state();
        let run = self.run(line).exits(code);
        assert_eq!(self.state(), before, "{run}");
        run
    }
}

//! [`Single`] with a remote of its own, and a policy for releases.

use super::{Run, Sandbox, Single, TestRepo};

pub struct Releasable {
    pub sandbox: Sandbox,
    /// Its `main` is pushed.
    pub app: TestRepo,
    pub lib: TestRepo,
    pub origin: TestRepo,
}

impl Releasable {
    /// `policy` follows the `tag` of `[release]`, which gives `v2026.02`.
    pub fn new(policy: &str) -> Releasable {
        let Single { sandbox, app, lib } = Single::new();
        let origin = sandbox.remote("org/app");
        app.git(&format!("remote add origin {}", origin.url));
        app.write("pins.toml", format!("[release]\ntag = 'v{{year}}.{{week}}'\n{policy}"));
        let releasable = Releasable { sandbox, app, lib, origin };
        releasable.push("Set the policy");
        releasable
    }

    /// Commits the whole work tree with one more file, and pushes that.
    pub fn push(&self, message: &str) {
        self.app.change(message);
        self.app.git("push --quiet origin main");
    }

    /// Runs a release that must fail with `code`, and leave no new tag and no folder.
    #[track_caller]
    pub fn refuses(&self, options: &str, code: i32) -> Run {
        let tags = self.app.git("tag");
        let run = self.app.run_in_vain(&format!("release --out ../refused {options}"), code);
        assert_eq!(self.app.git("tag"), tags, "{run}");
        assert!(!self.sandbox.path("refused").exists(), "{run}");
        run
    }

    /// Of a folder beside the repository.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = self.sandbox.path(folder).read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// Makes the key `../NAME`, and `../NAME.signers`, which allows it as `NAME@example.com`.
    pub fn make_key(&self, name: &str) {
        self.app.shell(&format!("ssh-keygen -q -t ed25519 -N '' -f ../{name}")).exits(0);
        let public = self.app.read(&format!("../{name}.pub"));
        self.app.write(&format!("../{name}.signers"), format!("{name}@example.com {public}"));
    }
}

//! An upstream whose archives lie beside it, and files that can be written at any of its versions.

use sha2::Digest;

use crate::support::{Sandbox, TestRepo};

/// Each a path and a text with marks in it, as [`Wren::fill`] takes them.
pub type Files<'a> = &'a [(&'a str, &'a str)];

pub struct Wren {
    /// Its folder lasts as long as this does.
    _sandbox: Sandbox,
    pub app: TestRepo,
    pub upstream: TestRepo,
}

impl Wren {
    /// Each tag gets a commit whose file `which` has its name.
    pub fn with_tags(tags: &[&str]) -> Wren {
        let sandbox = Sandbox::new();
        let app = sandbox.repo("app");
        let upstream = sandbox.repo("forge/acme/wren");
        upstream.write(".git/info/exclude", "/archive\n/releases\n");
        let wren = Wren { _sandbox: sandbox, app, upstream };
        for tag in tags {
            wren.work(tag);
            wren.upstream.git(&format!("tag {tag}"));
        }
        wren
    }

    pub fn work(&self, name: &str) -> String {
        self.upstream.write("which", name);
        self.upstream.commit(name)
    }

    /// `@T@` is the tag, `@V@` and `@V_@` its version, `@C@` its commit and `@S@` the short id.
    /// `@U@` is the repository. `<PATH>` publishes an archive there and stands for its address,
    /// and `<#PATH>` for its hash.
    pub fn fill(&self, text: &str, tag: &str) -> String {
        let commit = self.upstream.git(&format!("rev-parse {tag}^0"));
        let version = tag.rsplit(['-', 'v']).next().unwrap().replace('_', ".");
        let url = format!("file://{}", self.upstream.folder.display());
        let text = (text.replace("@T@", tag).replace("@V@", &version).replace("@C@", &commit))
            .replace("@V_@", &version.replace('.', "_"))
            .replace("@S@", &commit[..10])
            .replace("@U@", &url);
        let mut filled = String::new();
        for (index, part) in text.split(['<', '>']).enumerate() {
            match (index % 2, part.strip_prefix('#')) {
                (0, _) => filled += part,
                (_, Some(path)) => filled += &self.publish(tag, path),
                (_, None) => {
                    self.publish(tag, part);
                    let path = self.upstream.folder.join(part).canonicalize().unwrap();
                    filled += &format!("file://{}", path.display());
                }
            }
        }
        filled
    }

    /// Returns its hash. Archives of one tag differ only if one is for `mac`.
    pub fn publish(&self, tag: &str, path: &str) -> String {
        let file = self.upstream.folder.join(path);
        if !file.exists() {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            let folder = if path.contains("mac") { "mac" } else { "wren" };
            self.upstream.git(&format!("archive --prefix={folder}/ -o {} {tag}", file.display()));
        }
        hex::encode(sha2::Sha256::digest(std::fs::read(file).unwrap()))
    }

    pub fn write(&self, files: Files<'_>, tag: &str) {
        for (path, text) in files {
            self.app.write(path, self.fill(text, tag));
        }
        self.app.git("add --all");
    }

    /// Commits the files to main, with the policy that `init` writes unless they have one.
    pub fn start(&self, files: Files<'_>, tag: &str) {
        self.write(files, tag);
        if files.iter().all(|(path, _)| *path != "pins.toml") {
            self.app.run("init --offline").exits(0);
        }
        self.app.commit("Start");
        self.app.git("switch --quiet --create topic");
    }

    #[track_caller]
    pub fn expect(&self, files: Files<'_>, tag: &str) {
        for (path, text) in files {
            assert_eq!(self.app.read(path), self.fill(text, tag), "{path}");
        }
        assert_eq!(self.app.git("status --porcelain"), "");
    }
}

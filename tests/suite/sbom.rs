//! `sbom` and `notices`.

mod components;
mod notices;
mod privacy;
mod validators;

use serde_json::Value;

use crate::support::{Sandbox, TestRepo};

/// An app with a pin of every kind.
struct Product {
    sandbox: Sandbox,
    app: TestRepo,
    /// A submodule at the annotated tag `v1.2.0`, with the submodule `inner`. Its build fetches `tool`.
    lib: TestRepo,
    inner: TestRepo,
    /// A submodule with one commit of its own.
    fork: TestRepo,
    upstream: TestRepo,
    model: TestRepo,
    /// The address and the SHA-256 of an archive that no repository is behind.
    archive: (String, String),
}

fn licence(id: &str, holder: &str) -> String {
    let text = spdx::license_id(id).unwrap().text().replace("<year>", "2031");
    text.replace("<copyright holders>", holder).replace("<owner>", holder)
}

/// A repository on GitHub with one commit, which has a licence.
fn licensed(sandbox: &Sandbox, slug: &str, id: &str) -> TestRepo {
    let mut repo = sandbox.remote(slug);
    repo.url = format!("https://github.com/{slug}.git");
    repo.write("LICENSE", licence(id, &format!("The {slug} authors")));
    repo.write("core.c", "one\ntwo\nthree\n".replace("two", slug));
    repo.commit("Start");
    repo
}

fn fetch_content(name: &str, repo: &TestRepo, revision: &str) -> String {
    format!("FetchContent_Declare({name}\n  GIT_REPOSITORY {}\n  GIT_TAG {revision})\n", repo.url)
}

impl Product {
    fn new() -> Product {
        let sandbox = Sandbox::new();
        let app = sandbox.repo("app");
        app.git("remote add origin git@github.com:acme/app.git");
        let inner = licensed(&sandbox, "deep/inner", "Zlib");
        let tool = licensed(&sandbox, "deep/tool", "ISC");
        let lib = licensed(&sandbox, "Acme/Lib", "MIT");
        lib.add_submodule("inner", &inner);
        lib.replace(".gitmodules", &inner.url, "../../deep/inner.git");
        lib.write("CMakeLists.txt", fetch_content("tool", &tool, &tool.head()));
        lib.commit("Add pins");
        lib.git("tag --annotate --message Release v1.2.0");
        app.add_submodule("third_party/lib", &lib);
        let patch = "--- a/core.c\n+++ b/core.c\n@@ -1,3 +1,3 @@\n one\n-Acme/Lib\n+ours\n three\n";
        app.write("patches/speed.patch", patch);

        let upstream = licensed(&sandbox, "up/codec", "Apache-2.0");
        upstream.write("NOTICE", "Codec\nCopyright 2030 Upstream, Inc.\n");
        upstream.commit("Add a notice");
        upstream.git("tag v3.0");
        let fork = upstream.forked_as("ours/codec");
        fork.change("Tune the codec");
        app.add_submodule("codec", &fork);

        let json = licensed(&sandbox, "acme/json", "BSD-3-Clause");
        json.git("tag --annotate --message Release v2.0.1");
        let by_tags_id = fetch_content("json", &json, &json.git("rev-parse v2.0.1"));

        let model = sandbox.remote("Acme/Router");
        let digest = "a".repeat(64);
        let pointer = "version https://git-lfs.github.com/spec/v1";
        model.write("q/m.gguf", format!("{pointer}\noid sha256:{digest}\nsize 9\n"));
        model.write("README.md", "---\nlicense: apache-2.0\n---\n");
        app.write("model.json", format!("{{\"revision\": \"{}\"}}", model.commit("Upload")));

        let packed = sandbox.repo("packed");
        packed.write("blob-4.5/COPYING", licence("BSD-2-Clause", "Bob"));
        packed.shell("tar czf blob-4.5.tar.gz blob-4.5").exits(0);
        let file = packed.folder.join("blob-4.5.tar.gz");
        let sha256 =
            hex::encode(<sha2::Sha256 as sha2::Digest>::digest(std::fs::read(&file).unwrap()));
        let address = format!("{}/pub/blob-4.5.tar.gz", serve(file));
        let by_hash =
            format!("FetchContent_Declare(blob URL {address} URL_HASH SHA256={sha256})\n");
        app.write("CMakeLists.txt", by_tags_id + &by_hash.replace("://", "://me:hunter2@"));
        app.write("pins.toml", format!("{POLICY}upstream = '{}'\n", upstream.url));
        app.commit("Start");
        Product { sandbox, app, lib, inner, fork, upstream, model, archive: (address, sha256) }
    }
}

const POLICY: &str = "\
[pins.json]
file = { path = 'CMakeLists.txt', cmake = 'json' }
[pins.router]
url = 'https://huggingface.co/Acme/Router.git'
file = { path = 'model.json', json = '/revision' }
[pins.codec.fork]
";

/// Answers every request with one file.
fn serve(file: std::path::PathBuf) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            drop(request.respond(tiny_http::Response::from_data(std::fs::read(&file).unwrap())));
        }
    });
    address
}

#[track_caller]
fn component<'a>(bom: &'a Value, name: &str) -> &'a Value {
    let found = bom["components"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {bom:#}"))
}

fn names(bom: &Value) -> Vec<&str> {
    let components = bom["components"].as_array().unwrap();
    let mut names = Vec::from_iter(components.iter().map(|it| it["name"].as_str().unwrap()));
    names.sort_unstable();
    names
}

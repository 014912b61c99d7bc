//! Digests beside a model's revision. Its weights are LFS pointers.

use sha2::{Digest, Sha256};

use crate::support::{Sandbox, TestRepo};

pub fn sha256(content: &str) -> String {
    hex::encode(Sha256::digest(content))
}

/// Writes the pointer that LFS would for `content`.
pub fn point(model: &TestRepo, path: &str, content: &str) {
    let version = "version https://git-lfs.github.com/spec/v1";
    model.write(".gitattributes", "*.gguf filter=lfs diff=lfs merge=lfs -text\n");
    model.write(
        path,
        format!("{version}\noid sha256:{}\nsize {}\n", sha256(content), content.len()),
    );
}

/// An app that pins the first of a model's two commits in one file.
struct Pinned {
    app: TestRepo,
    model: TestRepo,
    path: &'static str,
    old: String,
    new: String,
    second: String,
}

impl Pinned {
    /// `text` has `@rev@`, `@sha@` and `@size@` for the weights, and `@config@` for a small file.
    fn new(path: &'static str, place: &str, text: &str) -> Pinned {
        let sandbox = Sandbox::new();
        let (app, model) = (sandbox.repo("app"), sandbox.remote("acme/router"));
        let upload = |weights: &str, config: &str| {
            point(&model, "m.gguf", weights);
            model.write("config.json", config);
            let commit = model.commit("Upload");
            let text = text.replace("@rev@", &commit).replace("@sha@", &sha256(weights));
            text.replace("@size@", &weights.len().to_string()).replace("@config@", &sha256(config))
        };
        point(&model, "same.gguf", "same");
        let old = upload("old weights", "{}");
        point(&model, "q8.gguf", "more");
        let new = upload("the new weights", "{ }");
        app.write(path, &old);
        let url = "url = 'https://huggingface.co/acme/router'";
        app.write(
            "pins.toml",
            format!("[pins.router]\n{url}\nfile = {{ path = '{path}', {place} }}\n"),
        );
        app.commit("Start");
        app.git("switch --quiet --create topic");
        Pinned { second: model.head(), app, model, path, old, new }
    }

    fn stage(&self, text: &str) {
        self.app.write(self.path, text);
        self.app.git("add --all");
    }
}

const SPELLINGS: [(&str, &str, &str); 9] = [
    ("m.json", "json = '/revision'", "{\"revision\": \"@rev@\",\r\n\t\"oid\": \"@sha@\"}"),
    (
        "m.json",
        "json = '/source/revision'",
        r#"{"source": {"revision": "@rev@"}, "files": [{"path": "m.gguf", "sha256": "@sha@", "size": @size@}, {"path": "config.json", "sha256": "@config@"}]}"#,
    ),
    (
        "m.json",
        "json = '/weights_revision'",
        r#"{"weights_revision":"@rev@","weights_file":"m.gguf","weights_sha256":"sha256:@sha@","weights_size":@size@}"#,
    ),
    (
        "m.config",
        "key = 'revision'",
        "\u{feff}sha256=@sha@\r\nrevision=@rev@\r\nfile=m.gguf\r\nsize=@size@",
    ),
    ("m.config", "key = 'revision'", "revision=@rev@\nsettings=@config@\nweights=@sha@\n"),
    (
        "m.yaml",
        r"pattern = 'revision: (\w+)'",
        "revision: @rev@\nfiles:\n  - name: m.gguf\n    sha256: @sha@\n  - name: config.json\n    sha256: @config@\n",
    ),
    (
        "get.sh",
        "key = 'MODEL_REV'",
        "MODEL_REV=@rev@\nMODEL_SHA256=\"@sha@\"\nMODEL_SIZE=7\nhf download acme/router m.gguf --revision $MODEL_REV\n",
    ),
    (
        "get.sh",
        "key = 'MODEL_REV'",
        "MODEL_REV=@rev@\ncurl -LO https://huggingface.co/acme/router/resolve/$MODEL_REV/m.gguf\necho \"@sha@  m.gguf\" | sha256sum -c\n",
    ),
    (
        "CMakeLists.txt",
        r"pattern = 'resolve/(\w+)'",
        "file(DOWNLOAD https://huggingface.co/acme/router/resolve/@rev@/m.gguf m.gguf\n  EXPECTED_HASH SHA256=@sha@)\n",
    ),
];

/// No test can reach the Hub, so none of these has downloaded anything.
#[test]
fn a_digest_moves_with_the_revision_however_it_is_written() {
    for (path, place, text) in SPELLINGS {
        let pinned = Pinned::new(path, place, text);
        let Pinned { app, old, new, .. } = &pinned;
        let first = pinned.model.git("rev-parse HEAD~");
        pinned.stage(&old.replace(&first, &pinned.second));
        app.run("check").exits(1).says(&sha256("the new weights"));
        pinned.stage(&old.replace(&sha256("old weights"), &sha256("no file")));
        app.run("check").exits(1).says(&sha256("old weights"));
        pinned.stage(old);

        app.run("bump router").exits(0).says("changed m.gguf").says("added q8.gguf");
        assert_eq!(app.read(path), *new);
        app.run("review").exits(0).says("15 bytes").says("added q8").never_says("same.gguf");

        pinned.model.git("rm --quiet m.gguf");
        pinned.model.commit("Withdraw");
        app.run("bump router").exits(1).says("m.gguf");
        assert_eq!(app.read(path), *new);
    }
}

#[test]
fn the_digest_of_another_revision_or_download_stays() {
    let others = [
        (
            "m.config",
            "key = 'A_REV'",
            "A_REV=@rev@\nA_SHA256=@sha@\nB_REV=OTHER\nB_FILE=m.gguf\nB_SHA256=KEPT\n",
        ),
        (
            "m.config",
            "key = 'REV'",
            "REV=@rev@\nFILE=m.gguf\nSHA256=@sha@\nTOOL_SHA256=TOOL_DIGEST\n",
        ),
        (
            "m.json",
            "json = '/revision'",
            r#"{"revision": "@rev@", "sha256": "@sha@", "base": {"revision": "OTHER", "file": "m.gguf", "sha256": "KEPT"}}"#,
        ),
    ];
    for (path, place, text) in others {
        let text = text.replace("OTHER", &"1".repeat(40)).replace("KEPT", &sha256("old weights"));
        let Pinned { app, new, .. } =
            Pinned::new(path, place, &text.replace("TOOL_DIGEST", &sha256("tool")));
        app.run("bump router").exits(0);
        assert_eq!(app.read(path), new);
        app.run("check").exits(0).rule("digests", "pass");
    }
}

#[test]
fn a_models_digest_that_is_of_no_file_is_refused() {
    let texts = [
        r#"{"revision": "@rev@", "sha256": "WRONG"}"#,
        r#"{"revision": "@rev@", "file": "gone.gguf", "sha256": "WRONG"}"#,
        r#"{"revision": "@rev@", "files": {"gone.gguf": {"sha256": "WRONG"}}}"#,
    ];
    for text in texts {
        let pinned =
            Pinned::new("m.json", "json = '/revision'", &text.replace("WRONG", &sha256("x")));
        let Pinned { app, model, old, new, .. } = &pinned;
        // Its weights show that it is a model, wherever it is.
        let policy = app.read("pins.toml");
        let elsewhere = policy.replace("https://huggingface.co/acme/router", &model.url);
        for policy in [&policy, &elsewhere] {
            app.write("pins.toml", policy);
            pinned.stage(old);
            app.git("commit --quiet --allow-empty --message Policy");
            app.run("status").exits(0).says("m.json:1");
            app.run("bump router").exits(1).says("m.json:1");
            pinned.stage(new);
            app.run("check --base HEAD").exits(1).rule("digests", "fail");
        }
    }
}

#[test]
fn a_list_that_is_too_long_to_read_is_not_passed_over() {
    let others = String::from_iter((0..10_000).map(|at| format!(r#""{at}": "","#)));
    let text = format!(r#"{{"revision": "@rev@", "files": {{{others} "m.gguf": "@sha@"}}}}"#);
    let pinned = Pinned::new("m.json", "json = '/revision'", &text);
    pinned.app.run("bump router").exits(2).says("over 10000");
    pinned.stage(&pinned.old.replace(&sha256("old weights"), &sha256("no file")));
    pinned.app.run("check").exits(2).rule("digests", "cannot-tell");
}

#[test]
fn files_may_be_listed_under_labels() {
    let text = r#"{"revision": "@rev@", "files": {"Q4": "m.gguf"}}"#;
    let Pinned { app, new, .. } = Pinned::new("m.json", "json = '/revision'", text);
    app.run("bump router").exits(0).says("changed m.gguf");
    assert_eq!(app.read("m.json"), new);
}

/// No test can reach the Hub, so a download would be an error.
#[test]
fn no_weights_are_downloaded_for_another_kind_of_hash() {
    let download = |file: &str| {
        let address = format!("https://huggingface.co/acme/router/resolve/@rev@/{file}");
        let text = format!("file(DOWNLOAD {address} m EXPECTED_HASH MD5={})\n", "a".repeat(32));
        Pinned::new("CMakeLists.txt", r"pattern = 'resolve/(\w+)'", &text)
    };
    download("m.gguf").app.run("bump router").exits(1).says("only the whole file");
    let Pinned { app, new, .. } = download("same.gguf");
    app.run("bump router").exits(0);
    assert_eq!(app.read("CMakeLists.txt"), new);
    app.run("check").exits(0).says("git has only the SHA-256");
}

#[test]
fn a_digest_that_only_the_weights_would_give_stops_the_bump() {
    let text = format!(
        r#"{{"revision": "@rev@", "files": {{"m.gguf": {{"md5": "{}"}}}}}}"#,
        "a".repeat(32)
    );
    let Pinned { app, old, .. } = Pinned::new("m.json", "json = '/revision'", &text);
    app.run("bump router").exits(1).says("only the whole file");
    assert_eq!(app.read("m.json"), old);
}

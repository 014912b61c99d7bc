//! Hugging Face models, whose weights are LFS pointers.

use crate::support::Sandbox;

#[test]
fn a_model_moves_without_its_weights_and_the_review_lists_its_files() {
    let sandbox = Sandbox::new();
    let (app, model) = (sandbox.repo("app"), sandbox.remote("acme/router"));
    // Any download of weights would go through this filter.
    sandbox.configure_git("filter.lfs.smudge", "touch $HOME/downloaded");
    let point = |path: &str, digit: &str, size: u64| {
        let digest = digit.repeat(64);
        model.write(
            path,
            format!(
                "version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n"
            ),
        );
    };
    model.write(".gitattributes", "*.gguf filter=lfs diff=lfs merge=lfs -text\n");
    point("m.gguf", "a", 4_000_000_000);
    point("old.gguf", "b", 9);
    point("same.gguf", "d", 9);
    let first = model.commit("Upload");
    point("m.gguf", "c", 4_100_000_000);
    model.git("rm --quiet old.gguf");
    model.write("config.json", "{}");
    let second = model.commit("Requantise");

    let file = |commit: &str| {
        format!("{{\"revision\": \"{commit}\",\n \"oid\": \"{}\"}}\n", "a".repeat(64))
    };
    app.write("model.json", file(&first));
    let table = "url = 'https://huggingface.co/acme/router'\nfile = { path = 'model.json', json = '/revision' }";
    app.write("pins.toml", format!("[pins.router]\n{table}\n"));
    app.commit("Start");
    app.git("switch --quiet --create topic");

    app.run("bump router").exits(0).says("model.json:2 still has the old digest of m.gguf");
    assert_eq!(app.read("model.json"), file(&second));
    let review = app.run("review").exits(0).says("4100000000 bytes").says(&"c".repeat(64));
    review.says("removed old").says("added config").never_says("same.gguf");
    assert!(!sandbox.path("downloaded").exists());
}

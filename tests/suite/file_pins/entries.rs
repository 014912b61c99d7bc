//! A pin in a JSON array, whose entries may shift.

use super::Released;

const OWN: &str = r#"{"repository": "@url@", "tag": "v1.0.0"}"#;
const POLICY: &str = "[pins.lib]\nurl = '@url@'\nfile = { path = 'deps.json', json = '/0/tag' }\n";

#[test]
fn another_repositorys_entry_is_never_taken_for_the_pin() {
    for other in [
        r#"{"repository": "https://example.test/org/extra.git", "tag": "v1.1.0"}"#,
        r#"{"repo": "org/extra", "tag": "v1.0.0"}"#,
        r#"{"url": "https://example.test/org/extra/archive/v1.0.0.zip", "tag": "v1.0.0"}"#,
    ] {
        let it = Released::new();
        it.start("deps.json", &format!("[{OWN}]"), POLICY);
        it.stage("deps.json", &format!("[{other},\n{OWN}]"));
        it.app.run("check --allow-policy-change").exits(1).says("`json = \"/1/tag\"`");
        it.app.commit("Add an entry");
        it.app.run_in_vain("bump lib", 1).says("deps.json:1: the entry at `/0/tag` is for");

        it.write("pins.toml", &POLICY.replace("/0/", "/1/"));
        it.app.commit("Follow the entry");
        it.app.run("check --allow-policy-change").exits(0);
        it.app.run("audit").exits(0).says("0 moves");
        it.app.run("bump lib").exits(0);
        it.expect("deps.json", &format!("[{other},\n{}]", OWN.replace("v1.0.0", "v1.1.0")));
    }
}

#[test]
fn init_names_a_list_of_repositories_that_is_not_quite_json() {
    let it = Released::new();
    it.stage("deps.json", &format!("[\n{OWN},\n]"));
    it.app.run("init --offline").exits(0).says("not managed deps.json:3");
}

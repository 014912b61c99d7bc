//! Copies of a pin's commit or tag in other places.

use super::Released;

const POLICY: &str = r#"
companions = [
  { path = "kernel.config", pin = "lib", key = "tag", value = "tag", written_by = "bump" },
  { path = "kernel.config", pin = "lib", key = "tag_object", value = "tag-object", written_by = "bump" },
  { path = "README", pin = "lib", pattern = 'lib (v\S+) is', value = "tag", written_by = "bump" },
  { path = "copy.json", pin = "lib", json = "/lib", written_by = "bump" },
]
[pins.lib]
url = "@url@"
file = { path = "kernel.config", key = "sha" }
follow = { tag = "v*" }
"#;

fn started() -> Released {
    let it = Released::new();
    it.write("README", "The lib v1.0.0 is in use.\n");
    it.write("copy.json", r#"{"lib":"@0@"}"#);
    it.start("kernel.config", "tag=v1.0.0\nsha=@0@\ntag_object=@0@\n", POLICY);
    it
}

#[test]
fn every_copy_moves_in_the_bump_and_check_fails_each_that_is_left() {
    let it = started();
    it.app.run("bump lib").exits(0);
    let object = it.lib.git("rev-parse v1.1.0");
    it.expect("kernel.config", &format!("tag=v1.1.0\nsha=@1@\ntag_object={object}\n"));
    it.expect("README", "The lib v1.1.0 is in use.\n");
    it.expect("copy.json", r#"{"lib":"@1@"}"#);
    it.app.run("check").exits(0).rule("companions", "pass");
    for (path, right, wrong) in [
        ("kernel.config", "v1.1.0", "v1.0.0"),
        ("kernel.config", &object, &it.ids[1]),
        ("README", "v1.1.0", "v1.0.0"),
        ("copy.json", &it.ids[1], &it.ids[0]),
    ] {
        it.stage(path, &it.app.read(path).replace(right, wrong));
        it.app.run("check").exits(1).rule("companions", "fail").says(path);
        it.app.git("reset --hard --quiet");
    }
}

#[test]
fn a_commit_with_no_tag_is_refused_where_a_copy_needs_one() {
    started().app.run_in_vain("bump lib --to main", 1).says("must name a tag");
}

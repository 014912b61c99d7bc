//! The gate and bisection, for a pin that the build itself fetches.

use super::Released;

const POLICY: &str = r#"
[pins.lib]
file = { path = "deps.cmake", cmake = "lib" }
[gate]
pins = ["lib"]
[gate.builds.public]
steps = [["sh", "-c", '''git clone -q @url@ {build}/lib &&
  git -C {build}/lib checkout -q "$(sed -n 's/.*GIT_TAG \(.*\))/\1/p' deps.cmake)"''']]
[gate.checks.answer]
kind = "script"
run = ["sh", "-c", "test ! -e {build}/lib/bad"]
"#;

fn started() -> Released {
    let it = Released::new();
    it.start(
        "deps.cmake",
        "FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG v1.0.0)\n",
        POLICY,
    );
    it
}

#[test]
fn a_receipt_is_for_the_commit_that_the_tag_named() {
    let it = started();
    it.app.run("bump lib").exits(0);
    it.app.run("check --require-gate").exits(2);
    it.app.run("gate run").exits(0);
    it.app.run("check --require-gate").exits(0).rule("gate", "pass");
    it.lib.git("tag --force v1.1.0");
    it.app.run("check --require-gate").exits(2);
}

#[test]
fn bisection_tries_the_commits_between_two_tags() {
    let it = started();
    let commits = it.lib.grow(8, &[(5, "bad", "")]);
    it.lib.git("tag v2.0.0");
    it.app.run("bump lib").exits(0);
    it.app.run("gate run").exits(1);
    let found = it.app.run("gate bisect --bump --json").exits(0).json();
    assert_eq!(found["first_bad"]["id"], commits[5]);
    assert!(it.app.read("deps.cmake").contains(&commits[4]));
    it.app.run("check --no-require-gate").exits(0);
}

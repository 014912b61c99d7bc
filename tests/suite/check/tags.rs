//! A tag that upstream has re-pointed or deleted needs a person.

use crate::support::Solo;

fn declare(solo: &Solo, value: &str) {
    let text =
        format!("FetchContent_Declare(wren GIT_REPOSITORY {} GIT_TAG {value}\n)\n", solo.lib.url);
    solo.app.write("CMakeLists.txt", text);
    solo.app.git("add CMakeLists.txt");
}

/// `v1.0.0` is at the commit of `lib`, and `{commit}` in `value` stands for that.
fn with_file_pin(value: &str) -> Solo {
    let solo = Solo::new();
    solo.lib.git("tag v1.0.0");
    declare(&solo, &value.replace("{commit}", &solo.abc[2]));
    solo.configure("[pins.wren]\nfile = { path = 'CMakeLists.txt', cmake = 'wren' }");
    solo
}

#[test]
fn a_re_pointed_tag_is_taken_only_on_a_persons_word() {
    let solo = with_file_pin("{commit} # v1.0.0");
    solo.lib.change("D");
    solo.lib.git("tag --force v1.0.0");
    let words = "upstream has re-pointed the tag v1.0.0 of wren";
    solo.app.run_in_vain("bump wren", 1).says(words);
    solo.app.run("bump wren --allow-rollback").exits(0).says(words);
    solo.app.run("check --base HEAD~").exits(1).rule("tags", "fail").says(words);
    solo.app.run("check --base HEAD~ --allow-rollback").exits(0).says(words);
}

#[test]
fn a_deleted_tag_is_named_as_a_value_and_in_a_comment() {
    for value in ["v1.0.0", "{commit} # v1.0.0"] {
        let solo = with_file_pin(value);
        solo.lib.change("D");
        solo.lib.git("tag v1.1.0");
        solo.app.run("bump wren").exits(0).never_says("warning");
        solo.app.run("check --base HEAD~").exits(0).never_says("tags");
        solo.lib.git("tag --delete v1.1.0");
        solo.app.run("check --base HEAD~").exits(1).says("has deleted the tag v1.1.0 of wren");
    }
}

#[test]
fn a_submodule_that_leaves_a_commit_whose_tag_has_moved_is_not_verified() {
    let solo = Solo::new();
    solo.configure("follow = { tag = 'v*' }");
    solo.lib.change("D");
    solo.lib.git("tag v1.0.0");
    solo.app.run("bump lib").exits(0).says("re-pointed or deleted");
    let check = solo.app.run("check --base HEAD~ --json").exits(0).json();
    assert!(check["not_verified"].to_string().contains("re-pointed or deleted"), "{check}");
}

#[test]
fn a_tag_that_gitmodules_names_is_known_to_have_been_re_pointed() {
    let solo = Solo::new();
    solo.app.replace(".gitmodules", "branch = main", "branch = v1.0.0");
    solo.app.commit("Follow releases");
    solo.lib.change("D");
    solo.lib.git("tag v1.0.0");
    solo.app.run_in_vain("bump lib", 1).says("re-pointed the tag v1.0.0 of lib");
}

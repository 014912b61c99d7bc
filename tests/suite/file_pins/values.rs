//! Where a value stands, and values that are tags or branches.

use super::Released;

fn policy(place: &str) -> String {
    format!("[pins.lib]\nurl = \"@url@\"\nfile = {{ path = \"pin\", {place} }}\n")
}

const PATTERN: &str = r"pattern = 'LIB_VERSION\?=(\S+)'";

#[test]
fn a_bump_changes_only_the_value_wherever_it_stands() {
    for (place, form, old, new) in [
        ("key = 'sha'", "# was @0@\r\nsha = \"@V@\"\r\n", "@0@", "@2@"),
        ("key = 'tag'", "tag=@V@\n", "v1.0.0", "v1.1.0"),
        (PATTERN, "\u{feff}LIB_VERSION?=@V@\r\nOTHER?=@0@\r\nLIB_VERSION?=@V@", "@0@", "@2@"),
        (PATTERN, "LIB_VERSION?=@V@\n", "v1.0.0", "v1.1.0"),
        (
            "json = '/a~1b/0/rev'",
            "{ \"rev\":\"@0@\",\n\t\"a/b\" : [{\"rev\":\"@V@\"}, 1.50] }",
            "@0@",
            "@2@",
        ),
    ] {
        let it = Released::new();
        it.start("pin", &form.replace("@V@", old), &policy(place));
        it.app.run("status").exits(0).says("behind");
        it.app.run("bump lib").exits(0).says("ahead by");
        it.expect("pin", &form.replace("@V@", new));
        it.app.run("review").exits(0).says("READY").says("second");
        it.app.run("audit").exits(0).says("1 move: 1 ahead");
        it.app.run("changes main").exits(0).says("second");
        it.app.run("bump lib").exits(0).says("up to date");
    }
}

#[test]
fn build_numbers_are_tags_too() {
    let it = Released::new();
    for (tag, commit) in ["b999", "b5688"].iter().zip(&it.ids) {
        it.lib.git(&format!("tag {tag} {commit}"));
    }
    it.start("pin", "LIB_VERSION?=b999\n", &policy(PATTERN));
    it.app.run("bump --all").exits(0);
    it.expect("pin", "LIB_VERSION?=b5688\n");
    it.app.run("check").exits(0);
}

#[test]
fn a_pattern_that_matches_never_or_with_two_values_is_an_error() {
    let it = Released::new();
    it.start("pin", "LIB_VERSION?=@0@\n\nLIB_VERSION?=@1@\n", &policy(PATTERN));
    it.app.run_in_vain("bump lib", 1).says("on line 1").says("on line 3");
    it.app.run("status").exits(1).says("on line 3");
    it.write("pin", "VERSION=@0@\n");
    it.app.commit("Rename it");
    it.app.run_in_vain("bump lib", 1).says("pin has no match of the pattern");
    it.write("pins.toml", &policy("pattern = 'VERSION=.*'"));
    it.app.run("status").exits(2).says("expected one group");
}

#[test]
fn a_json_file_that_does_not_parse_gives_its_line() {
    let it = Released::new();
    it.start("pin", "{\n  \"rev\": \"@0@\",\n}\n", &policy("json = '/rev'"));
    it.app.run_in_vain("bump lib", 2).says("pin:3:1: trailing comma");
}

#[test]
fn a_move_back_to_an_older_tag_is_a_rollback() {
    let it = Released::new();
    it.start("pin", "LIB_VERSION?=v1.1.0\n", &policy(PATTERN));
    it.stage("pin", "LIB_VERSION?=v1.0.0\n");
    it.app.run("check").exits(1).rule("direction", "fail").says("behind by 1 commit");
}

#[test]
fn a_tag_that_is_gone_gives_its_line_with_a_warm_cache_too_and_can_be_replaced() {
    let it = Released::new();
    it.start("pin", "\nLIB_VERSION?=v1.0.0\n", &policy(PATTERN));
    it.app.run("status").exits(0);
    it.lib.git("tag --delete v1.0.0");
    it.app.run("status").exits(1).says("pin:2").says("no such tag");
    it.app.run_in_vain("bump lib", 1).says("pin:2").says("v1.0.0");
    it.stage("pin", "\nLIB_VERSION?=v1.1.0\n");
    it.app.run("check").exits(1).rule("values", "fail").says("what lib loses can");
    it.app.run("review --allow-rollback").exits(0).says("what lib loses can");
    it.stage("pin", "\nLIB_VERSION?=v9.0.0\n");
    assert_ne!(it.app.run("check").says("pin:2").code, Some(0));
}

#[test]
fn a_tag_whose_name_is_code_is_never_written() {
    let it = Released::new();
    it.lib.git(&format!("tag 'v2.0.0$(1)' {}", it.ids[2]));
    it.start("pin", "LIB_VERSION?=v1.0.0\n", &(policy(PATTERN) + "follow = { tag = 'v*' }\n"));
    it.app.run("bump lib").exits(0);
    it.expect("pin", "LIB_VERSION?=@2@\n");
}

#[test]
fn a_version_comment_moves_with_its_commit_and_check_fails_a_wrong_one() {
    let it = Released::new();
    let form =
        |pin: &str| format!("FetchContent_Declare(lib GIT_REPOSITORY @url@\n  GIT_TAG {pin}\n");
    it.start_cmake(&form("@0@)  # v1.0.0"));
    it.stage("CMakeLists.txt", &form("@1@)  # v1.0.0"));
    it.app
        .run("check")
        .exits(1)
        .rule("values", "fail")
        .says("CMakeLists.txt:2: the comment says v1.0.0");
    it.stage("CMakeLists.txt", &form("@0@)  # v1.1.0"));
    it.app.run("check").exits(1).rule("values", "fail");

    it.app.git("reset --hard --quiet");
    it.app.run("bump lib").exits(0);
    it.expect("CMakeLists.txt", &form("@1@)  # v1.1.0"));
    it.app.run("check").exits(0).rule("values", "pass");
    it.app.run("bump lib --to main").exits(0);
    it.expect("CMakeLists.txt", &form("@2@)  # untagged"));
    it.app.run("check").exits(0);
}

#[test]
fn a_comment_that_is_no_version_of_the_pin_stays() {
    let it = Released::new();
    let form = |id: &str| {
        format!("FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG {id}) # 2026-01-02\n")
    };
    it.start_cmake(&form("@0@"));
    it.app.run("bump lib").exits(0);
    it.expect("CMakeLists.txt", &form("@2@"));
    it.app.run("check").exits(0);
}

#[test]
fn a_branch_name_is_flagged_until_a_commit_takes_its_place() {
    let it = Released::new();
    it.start_cmake("FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG origin/main)\n");
    it.app.run("status").says("only a branch").says("CMakeLists.txt:1");
    it.app.run_in_vain("bump lib", 0).says("pins nothing");
    it.app.run("bump lib --to main").exits(0);
    it.expect("CMakeLists.txt", "FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG @2@)\n");
    it.app.run("check").exits(0);
}

#[test]
fn a_hold_keeps_a_pin_that_is_a_tag() {
    let it = Released::new();
    it.start("pin", "LIB_VERSION?=v1.0.0\n", &policy(PATTERN));
    it.app.run("hold lib --why 'it hangs'").exits(0);
    it.app.commit("Hold it");
    it.app.git("branch --force main");
    it.app.run_in_vain("bump lib", 0).says("held").says("it hangs");
    it.stage("pin", "LIB_VERSION?=v1.1.0\n");
    it.app.run("check").exits(1).rule("holds", "fail");
}

#[test]
fn two_pins_in_one_file_move_and_are_judged_apart() {
    let it = Released::new();
    let table = |name: &str| {
        policy(&format!("json = '/{name}'")).replace("pins.lib", &format!("pins.{name}"))
    };
    it.start("pin", r#"{"a": "@1@", "b": "@1@"}"#, &(table("a") + &table("b")));
    it.stage("pin", r#"{"a": "@2@", "b": "@0@"}"#);
    it.app.run("check").exits(1).says("b ").says("behind by 1 commit");
    it.app.git("reset --hard --quiet");
    it.app.run("bump --all").exits(0);
    it.expect("pin", r#"{"a": "@2@", "b": "@2@"}"#);
    it.app.run("audit").exits(0).says("2 moves: 2 ahead");
}

#[test]
fn a_version_comment_moves_on_the_line_above_and_after_its_namespace() {
    let it = Released::new();
    let form = |id: &str, tag: &str| {
        format!(
            "# Broken before\n# v1.0.0\nFetchContent_Declare(lib GIT_REPOSITORY @url@\n  # {tag}\n  \
             GIT_TAG {id}\n) # refs/tags/{tag}\n"
        )
    };
    it.start_cmake(&form("@0@", "v1.0.0"));
    it.app.run("bump lib").exits(0);
    it.expect("CMakeLists.txt", &form("@1@", "v1.1.0"));
}

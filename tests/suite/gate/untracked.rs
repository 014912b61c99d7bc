//! Files that a new clone wouldn't have are in the gate's tree only when the policy asks for them.

use super::{Rig, build, script};

fn with_local_files(keys: &str, line: &str) -> Rig {
    let rig =
        Rig::on_a_branch(&format!("{keys}\n{}{}", build("echo build >> ~/ran"), script("a", line)));
    rig.app.write(".gitignore", "ignored.h\n");
    rig.bump_to("good too");
    rig.app.commit("Ignore a header");
    rig.app.write("local/ignored.h", "0");
    rig.app.write("local/plain.h", "0");
    rig
}

#[test]
fn the_policy_says_which_are_copied() {
    for (keys, options, expected) in [
        ("", "", ""),
        ("isolated = false", "", "plain.h"),
        ("isolated = false", "--isolated", ""),
        ("untracked = ['local/i*.h']", "", "ignored.h"),
        ("untracked = ['local']", "--isolated", "ignored.h plain.h"),
    ] {
        let rig = with_local_files(keys, "ls local > ~/seen; true");
        rig.run(&format!("gate run {options}")).exits(0);
        assert_eq!(rig.app.read("../seen").replace('\n', " ").trim(), expected, "{keys} {options}");
    }
}

#[test]
fn a_copied_file_is_an_input_and_review_says_that_a_clone_lacks_it() {
    let rig = with_local_files("untracked = ['local/*.h']", "exit $(cat local/ignored.h)");
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
    assert_eq!(rig.ran(), "build");
    rig.run("review").exits(0).says("a fresh clone lacks: local/ignored.h, local/plain.h");

    rig.app.write("local/ignored.h", "1");
    rig.run("gate run").exits(1);
    assert_eq!(rig.ran(), "build");
}

#[test]
fn a_pass_stops_covering_while_a_copied_file_is_edited_or_new() {
    let rig = with_local_files("untracked = ['local/*.h']", "true");
    rig.run("gate run").exits(0);
    rig.app.write("local/ignored.h", "1");
    for command in ["gate status", "check"] {
        rig.run(command).exits(2).says("local/ignored.h has changed");
    }
    rig.app.write("local/ignored.h", "0");
    rig.run("check").exits(0);
    rig.app.write("local/new.h", "");
    rig.run("check").exits(2).says("local/new.h has changed");
    rig.run("gate run").exits(0);
    rig.run("check").exits(0);
}

#[test]
fn a_linked_folder_and_a_nested_repository_are_copied_and_a_missing_name_is_an_error() {
    let rig = with_local_files("untracked = ['linked', 'nested/*.h']", "cat linked/a nested/b.h");
    rig.run("gate run").exits(2).says("gate.untracked names linked");
    rig.write("sdk/a", "");
    rig.app.shell("ln -s ~/sdk linked && git init -q nested && touch nested/b.h").exits(0);
    rig.run("gate run").exits(0);
}

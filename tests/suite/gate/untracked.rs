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

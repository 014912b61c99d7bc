//! Sources, build folders, models and the private tree: only what the receipt names is tested.

use super::{Rig, cells, outcomes, script};

/// Like make, it makes the program only when its source is newer.
const BUILD: &str = r#"[gate.builds.main]
steps = [['sh', '-c', '''[ {build}/app -nt lib/answer ] && exit; echo build >> $HOME/ran
printf '#!/bin/sh\ntest %s = good\n' $(cat lib/answer) > {build}/app; chmod +x {build}/app''']]
"#;
const APP: &str = ".git/onebit-pins/gate/build/main/app";

/// The program is an argument, as it is for serve_e2e.sh.
fn built() -> Rig {
    Rig::new(&format!("{BUILD}{}", script("a", "{build}/app")))
}

#[test]
fn a_build_is_used_again_until_a_pin_moves() {
    let rig = built();
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
    assert_eq!(rig.ran(), "build");
    rig.lib.write("answer", "bad\n");
    rig.app.link("lib", &rig.lib.commit("Break it"));
    rig.run("gate run").exits(1);
}

#[test]
fn an_edited_checkout_or_a_stray_file_in_it_is_never_tested() {
    let rig = built();
    rig.bump_to("bad");
    rig.app.write("lib/answer", "good\n");
    rig.app.git("-C lib update-index --skip-worktree answer");
    rig.app.write("lib/override.h", "");
    rig.run("gate run").exits(1);
    assert_eq!(rig.app.read("lib/answer"), "good\n");
}

#[test]
fn a_program_that_was_put_in_the_build_folder_is_never_tested() {
    let rig = built();
    rig.bump_to("bad");
    rig.run("gate run").exits(1);
    rig.app.write(APP, "#!/bin/sh\ntrue\n");
    rig.run("gate run --rerun").exits(1).says("building it anew");
}

#[test]
fn a_program_that_the_new_sources_do_not_make_is_never_tested() {
    let step = "grep -q good lib/answer && cp /bin/true {build}/app; true";
    let build = format!("[gate.builds.main]\nsteps = [['sh', '-c', '{step}']]\n");
    let rig = Rig::new(&(build + &script("a", "$0").replace("''']", "''', '{build}/app']")));
    rig.run("gate run").exits(0);
    rig.bump_to("no app any more");
    rig.run("gate run").exits(1).says("exit 127");
}

#[test]
fn sources_that_change_during_the_run_void_its_result() {
    for file in ["lib/answer", "README"] {
        let rig = Rig::new(&script("a", &format!("echo more >> {file}")));
        rig.run("gate run").exits(2).says("changed during the run");
        rig.run("gate status --head HEAD").exits(2);
    }
}

#[test]
fn a_missing_program_or_model_is_incomplete_before_anything_builds() {
    for (run, arguments, said) in [
        ("'no-such-program'", "", "no-such-program is missing"),
        ("'cat', '{models}/m.gguf'", "", "needs --models"),
        ("'cat', '{models}/m.gguf'", "--models ..", "m.gguf is not in the models folder"),
    ] {
        let rig = Rig::new(&format!("{BUILD}[gate.checks.a]\nkind = 'script'\nrun = [{run}]"));
        rig.run(&format!("gate run {arguments}")).exits(2).says(said).never_says("pass_env");
        assert_eq!(rig.ran(), "");
    }
}

#[test]
fn a_models_digest_is_verified_and_kept_until_the_file_changes() {
    const OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let check = "[gate.checks.a]\nkind = 'script'\nrun = ['cat', '{models}/m.gguf']";
    let rig = Rig::new(&format!("models.'m.gguf'.sha256 = '{OF_ABC}'\n{check}"));
    let run = || rig.run("gate run --models ../models -v");
    rig.write("models/m.gguf", "abc");
    run().exits(0).says("hashing [ROOT]/app/../models/m.gguf");
    assert_eq!(cells(&rig.app)[0]["models"]["m.gguf"], OF_ABC);
    run().exits(0).never_says("hashing");
    rig.write("models/m.gguf", "abd");
    run().exits(2).says("not the one in pins.toml");
}

#[test]
fn a_changed_model_repeats_only_the_cells_that_read_it() {
    let run = "run = ['sh', '-c', 'echo {m} >> $HOME/ran', '{models}/{m}']";
    let rig = Rig::new(&format!(
        "[gate.checks.a]\nkind = 'script'\n{run}\nmatrix.m = ['file', 'folder']"
    ));
    rig.write("models/file", "1");
    for weights in ["1", "2"] {
        rig.write("models/folder/part/weights", weights);
        rig.run("gate run --models ../models").exits(0);
    }
    assert_eq!(rig.ran(), "file folder folder");
}

#[test]
fn the_private_tree_must_be_given_and_clean_and_its_words_stay_on_the_machine() {
    let builds = "[gate.builds.public]\nsteps = [['touch', '{build}/out']]\n\
                  [gate.builds.private]\nsteps = [['cp', '{private}/kernel', '{build}/out']]\n";
    let rig = Rig::new(
        &(builds.to_owned() + &script("a", "cat {build}/out; ! grep -q FAIL {build}/out")),
    );
    rig.run("gate run").exits(2).says("needs --private");
    assert_eq!(outcomes(&rig.app), "pass incomplete");

    let private = rig.sandbox.repo("private");
    private.write("kernel", "  said: secret\n");
    let commit = private.commit("Start");
    let run = || rig.run("gate run --private ../private --json").never_says("secret");
    run().exits(0);
    assert_eq!(cells(&rig.app)[1]["private_commit"], commit);
    private.write("kernel", "FAIL secret step\n");
    run().exits(2).says("not committed");
    private.commit("Break it");
    run().exits(1);
}

#[test]
fn a_link_to_another_private_tree_starts_the_build_again() {
    let step = "[ {build}/out -nt {private}/kernel ] || cp {private}/kernel {build}/out";
    let build = format!("[gate.builds.private]\nsteps = [['sh', '-c', '{step}']]\n");
    let rig = Rig::new(&(build + &script("a", "grep -q good {build}/out")));
    for name in ["good", "bad"] {
        let tree = rig.sandbox.repo(name);
        tree.write("kernel", name);
        tree.commit("Start");
    }
    for (name, exit) in [("good", 0), ("bad", 1)] {
        std::os::unix::fs::symlink(name, rig.sandbox.path("link")).unwrap();
        rig.run("gate run --private ../link").exits(exit);
        std::fs::remove_file(rig.sandbox.path("link")).unwrap();
    }
}

#[test]
fn a_pinned_private_tree_is_fetched_and_another_commit_is_refused() {
    let rig = Rig::new(&format!(
        "[gate.builds.private]\nsteps = [['cp', '{{private}}/kernel', '{{build}}']]\n{}\
         [pins.kernels]\nurl = 'https://example.test/kernels.git'\nprivate = true\n\
         file = {{ path = 'kernels.config', key = 'sha' }}",
        script("a", "grep -q pinned {build}/kernel")
    ));
    let kernels = rig.sandbox.remote("kernels");
    kernels.write("kernel", "pinned");
    rig.app.write("kernels.config", format!("sha={}\n", kernels.commit("Start")));
    rig.app.replace("pins.toml", "pins = ['lib']", "pins = ['lib', 'kernels']");
    rig.app.commit("Pin the kernels");
    kernels.write("kernel", "newer");
    kernels.commit("Move on");
    rig.run("gate run").exits(0);
    rig.run("gate run --private ../remotes/kernels.git").exits(2).says("kernels is pinned at");
}

#[test]
fn an_edit_to_a_nested_submodule_during_the_build_voids_the_run_and_the_build() {
    let step = super::build(
        "echo build >> $HOME/ran; test -e $HOME/stop || echo patched > lib/inner/word",
    );
    let rig = Rig::new(&format!(
        "recursive = true\n{step}{}",
        script("a", "grep -q original lib/inner/word")
    ));
    rig.nest();
    rig.run("gate run").exits(2).says("changed during the run");
    rig.run("gate status").exits(2);
    rig.write("stop", "");
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "build build");
}

#[test]
fn every_file_of_a_model_is_an_input_however_the_command_names_it() {
    let files = ["big-00001-of-00002.gguf", "big-00002-of-00002.gguf", "a", "b c", "any/other"];
    let gate = [
        script("shards", "echo shards >> $HOME/ran; cat {models}/big-00001-of-00002.gguf"),
        script("list", "echo list >> $HOME/ran; : \"{models}/a,{models}/b c\""),
        script("folder", "echo folder >> $HOME/ran; ls {models}"),
    ];
    let rig = Rig::new(&gate.concat());
    files.iter().for_each(|file| rig.write(&format!("models/{file}"), "1"));
    rig.run("gate run --models ../models").exits(0);
    assert_eq!(rig.ran(), "shards list folder");
    for (file, ran) in
        [(files[1], "shards folder"), (files[3], "list folder"), (files[4], "folder")]
    {
        rig.write(&format!("models/{file}"), "22");
        rig.run("gate run --models ../models").exits(0);
        assert_eq!(rig.ran(), ran);
    }
    std::fs::remove_file(rig.sandbox.path("models").join(files[1])).unwrap();
    rig.run("gate run --models ../models")
        .exits(2)
        .says("big-00002-of-00002.gguf is not in the models");
}

#[test]
fn a_file_outside_the_tree_that_a_command_names_is_an_input() {
    let rig = Rig::new("");
    let outside = rig.sandbox.path("limits");
    let check = format!(
        "[gate.checks.a]\nkind = 'script'\nrun = ['grep', '-q', 'good', '{}']\n",
        outside.display()
    );
    rig.app.append("pins.toml", &check);
    rig.app.commit("Add the check");
    rig.write("limits", "good");
    rig.run("gate run").exits(0);
    rig.write("limits", "worse");
    rig.run("gate run").exits(1);
}

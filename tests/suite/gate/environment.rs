//! What a build and a check get of our environment, and what that does to their results.

use super::{Rig, build, cells, logs_of, outcomes, script};

#[test]
fn a_program_gets_the_base_and_what_its_own_pass_env_names() {
    let say = |who| format!("echo {who} $ALL $STEP $CHECK $OTHER $CUDA_VISIBLE_DEVICES >> ~/ran");
    let rig = Rig::new(&format!(
        "pass_env = ['AL*']\n{}pass_env = ['STEP']\n{}pass_env = ['CHECK']\n",
        build(&say("build")),
        script("t", &say("check"))
    ));
    for name in ["ALL", "STEP", "CHECK", "OTHER", "CUDA_VISIBLE_DEVICES"] {
        rig.sandbox.set_env(name, name);
    }
    rig.run("gate run").exits(0);
    assert_eq!(
        rig.ran(),
        "build ALL STEP CUDA_VISIBLE_DEVICES check ALL CHECK CUDA_VISIBLE_DEVICES"
    );
}

#[test]
fn a_result_is_reused_until_a_variable_that_is_an_input_changes() {
    let check = script("t", "echo check >> ~/ran") + "pass_env = ['MODE', 'HF_TOKEN', 'INDEX']\n";
    let rig = Rig::new(&(build("echo build >> ~/ran") + &check));
    rig.sandbox.set_env("INDEX", "https://u:password1@index.example.test");
    rig.run("gate run").exits(0);
    rig.ran();
    for (name, value, expected) in [
        ("OTHER", "1", ""),
        ("LANG", "C", ""),
        ("HF_TOKEN", "hf_rotated", ""),
        ("INDEX", "https://u:password2@index.example.test", ""),
        ("MODE", "fast", "check"),
        ("HIP_VISIBLE_DEVICES", "1", "build check"),
        ("CXXFLAGS", "-O1", "build check"),
    ] {
        rig.sandbox.set_env(name, value);
        rig.run("gate run").exits(0);
        assert_eq!(rig.ran(), expected, "{name}");
    }
}

#[test]
fn a_failure_says_how_to_pass_a_variable_and_a_passed_secret_is_masked_even_on_the_disk() {
    let rig = Rig::new(&script("t", "set -x; : ${HF_TOKEN:?}; printf %s $HF_TOKEN; exit 1"));
    rig.sandbox.set_env("HF_TOKEN", "hf_0123456789");
    rig.run("gate run").exits(1).says("HF_TOKEN").says("pass_env = [\"NAME\"]");

    rig.app.append("pins.toml", "pass_env = ['HF_TOKEN']\n");
    rig.run("gate run --json").exits(1).says("***").never_says("hf_0123");
    let logs = logs_of(&rig.app, &cells(&rig.app)[0]);
    assert!(logs.contains("printf %s ***") && !logs.contains("hf_0123"), "{logs}");
}

#[test]
fn output_that_cannot_be_written_is_incomplete_and_never_a_pass() {
    let rig =
        Rig::new(&script("t", "head -c 3000000 /dev/zero | tr '\\0' x; echo; echo FAIL; exit 0"));
    let tool = env!("CARGO_BIN_EXE_onebit-pins");
    rig.app
        .shell(&format!("trap '' XFSZ; ulimit -f 1000; {tool} gate run"))
        .exits(2)
        .says("cannot write the log");
    assert_eq!(outcomes(&rig.app), "incomplete");
}

#[test]
fn a_gate_that_names_no_pin_and_no_path_gates_every_pin() {
    let rig = Rig::new(&script("t", "grep -q good lib/answer"));
    let policy = rig.app.read("pins.toml").replace("pins = ['lib']\n", "");
    rig.app.write("pins.toml", policy.replace("[pins.lib]\npath = 'lib'\n", ""));
    rig.app.commit("Name no pin");
    rig.app.git("switch --quiet --create bump");
    rig.bump_to("bad");
    rig.run("gate plan").exits(0).says("The gate is needed: lib moved");
    rig.run("gate run").exits(1);
    rig.run("check").exits(1);
}

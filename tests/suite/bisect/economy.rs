//! What a search leaves undone: the ends, the cases that pass, and commits that change no input.

use super::{GATE, app_with, lines_in};
use crate::support::TestRepo;

fn log(app: &TestRepo, name: &str) -> Vec<String> {
    std::fs::read_to_string(app.sandbox.path(name)).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn the_gates_receipts_stand_for_the_ends_and_no_trial_changes_them() {
    let (app, lib) = app_with(&GATE.replace(
        "echo >> $HOME/builds",
        "echo $(cat lib/count) >> $HOME/builds; echo $PWD >> $HOME/trees",
    ));
    lib.grow(1, &[]);
    app.run("bump lib").exits(0);
    app.run("gate run").exits(0);
    let commits = lib.grow(8, &[(4, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    app.run("gate run").exits(1);
    let (ends, status) = (log(&app, "builds"), app.run("gate status --json").stdout);

    app.run("gate bisect --base HEAD~1").exits(0).says(&commits[4]);
    assert!(log(&app, "builds")[2..].iter().all(|built| !ends.contains(built)));
    assert_eq!(app.run("gate status --json").stdout, status);
    let trees = log(&app, "trees");
    assert_eq!(trees[0], trees[2], "ccache needs the same paths");
}

#[test]
fn a_failure_that_only_a_receipt_shows_blames_nothing() {
    let (app, lib) = app_with(&GATE.replace("! grep -hs . */bad", "test ! -s $HOME/overheated"));
    app.run("gate run").exits(0);
    lib.grow(1, &[]);
    app.run("bump lib").exits(0);
    app.write("../overheated", "too hot");
    app.run("gate run").exits(1);
    app.write("../overheated", "");
    app.run("gate bisect --confidence 90").exits(2).never_says("first bad");
}

/// SQR exists once `lib/has-sqr` does. It fails with `lib/bad`, or after ADD with `lib/bad-after-add`.
const OPS_PROGRAM: &str = r#"
echo "$2" >> $HOME/ops
echo "Backend 1/1: CPU"; passed=0 all=0
for op in $(echo "$2" | tr , ' '); do
  [ $op != SQR ] || [ -e lib/has-sqr ] || continue
  all=$((all + 1))
  if [ $op = SQR ] && { [ -e lib/bad ] || [ -e lib/bad-after-add -a $all != 1 ]; }
  then echo "  $op(type=f32): FAIL"; else echo "  $op(type=f32): OK"; passed=$((passed + 1)); fi
done
echo "  $passed/$all tests passed"
[ $passed = $all ] || { echo "  Backend CPU: FAIL"; echo "0/1 backends passed"; exit 1; }
echo "  Backend CPU: OK"; echo "1/1 backends passed"
"#;

#[test]
fn only_the_failing_op_runs_unless_it_is_missing_or_fails_only_after_others() {
    for fault in ["bad", "bad-after-add"] {
        let (app, lib) = app_with(
            "[gate.builds.b]\nsteps = [['mkdir', '-p', '{build}/bin']]\n[gate.checks.ops]\nkind = 'ops'\n\
             device = 'CPU'\nmin_tests = 2\nrun = ['sh', '{source}/ops.sh', '-o', 'ADD,ROPE,SQR']\n",
        );
        app.write("ops.sh", OPS_PROGRAM);
        app.commit("Add the program");
        let commits = lib.grow(8, &[(5, "has-sqr", "x"), (6, fault, "x")]);
        app.run("bump lib").exits(0);
        let ops = if fault == "bad" { "SQR" } else { "ADD,ROPE,SQR" };
        app.run("gate bisect --base HEAD~1")
            .exits(0)
            .says(&format!("first bad commit: lib {}", commits[6]))
            .says(&format!("    mkdir -p build/b/bin\n    sh ./ops.sh -o {ops}\n"));
        assert_eq!(log(&app, "ops").last().unwrap(), ops);
    }
}

#[test]
fn only_the_failing_tests_run_and_commits_that_ninja_depends_on_come_first() {
    let (app, lib) = app_with(
        "[gate.builds.b]\nsteps = [['sh', 'build.sh', '{build}']]\n\
         [gate.checks.tests]\nkind = 'ctest'\n\
         run = ['ctest', '--test-dir', '{build}', '--output-junit', '{junit}']\n",
    );
    app.write(
        "build.sh",
        r#"echo >> $HOME/builds; source=$PWD; cd "$1"
printf 'rule cc\n command = touch out; echo "out: %s" > out.d\n depfile = out.d\n deps = gcc\nbuild out: cc\n' \
  $source/lib/op.c > build.ninja
echo "add_test(slow sh -c \"echo >> $HOME/slow\")
add_test(sum.1 sh -c \"! grep -s wrong $source/lib/op.c\")" > CTestTestfile.cmake
ninja"#,
    );
    app.commit("Add the build");
    let commits =
        lib.grow(100, &[(9, "op.c", "one"), (23, "op.c", "wrong"), (71, "op.c", "wrong 2")]);
    app.run("bump lib").exits(0);
    let run =
        app.run("gate bisect --base HEAD~1 --json").exits(0).says("looking first at 3 of the 100");
    assert_eq!(run.json()["first_bad"]["id"], commits[23]);
    assert!(lines_in(&app, "builds") <= 7, "{run}");
    assert_eq!(lines_in(&app, "slow"), 2, "only at the ends");
}

#[test]
fn a_path_guides_the_search_and_a_wrong_one_only_slows_it() {
    let (app, lib) = app_with(GATE);
    let commits = lib.grow(30, &[(7, "bad", "wrong"), (20, "other", "x")]);
    app.run("bump lib").exits(0);
    let [guided, misled] = ["bad", "other"].map(|path| {
        let found = app
            .run(&format!("gate bisect --only answer --rerun --json --path {path}"))
            .exits(0)
            .json();
        assert_eq!(found["first_bad"]["id"], commits[7]);
        found["builds"].as_u64().unwrap()
    });
    assert!(guided <= 5 && guided < misled, "{guided} and {misled}");
}

#[test]
fn a_noisy_slowdown_is_weighed_run_by_run() {
    let (app, lib) = app_with(
        "[gate.checks.speed]\nkind = 'bench'\ndevice = 'CPU'\nmax_slowdown = 1.08\nrun = ['sh', 'bench.sh']\n",
    );
    app.write(
        "bench.sh",
        r#"echo >> $HOME/tries; percent=100; [ ! -e lib/slow ] || percent=85
speed=$(((900 + $(wc -l < $HOME/tries | cksum | cut -d' ' -f1) % 201) * percent / 100))
echo "[{\"n_gpu_layers\": 0, \"n_prompt\": 512, \"n_gen\": 0, \"avg_ts\": $speed}]""#,
    );
    app.commit("Add the benchmark");
    let commits = lib.grow(4, &[(3, "slow", "x")]);
    app.run("bump lib").exits(0);
    app.run("gate bisect --base HEAD~1")
        .exits(0)
        .says(&format!("first bad commit: lib {}", commits[3]));
}

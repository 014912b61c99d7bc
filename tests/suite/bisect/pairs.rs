//! Bisecting two pins that another repository tests together.

use serde_json::{Value, json};

use super::{GATE, app_with};
use crate::support::TestRepo;

/// The members of the pair build together only while their `abi` files agree.
const MATCHED: &str = "test x$(cat lib/abi) = x$(cat runtime/abi)";

struct Paired {
    app: TestRepo,
    lib: TestRepo,
    runtime: TestRepo,
    pair: TestRepo,
}

impl Paired {
    fn new() -> Paired {
        let (app, lib) = app_with(&GATE.replace("! grep -s . lib/broken", MATCHED));
        let (runtime, pair) = (app.sandbox.remote("runtime"), app.sandbox.remote("pair"));
        runtime.change("start");
        app.add_submodule("runtime", &runtime);
        let pins = "pins = { lib = 'lib', runtime = 'runtime' }";
        app.append(
            "pins.toml",
            &format!("[pins.runtime]\n[pairs.both]\nurl = '{}'\n{pins}\n", pair.url),
        );
        app.commit("Pair them");
        Paired { app, lib, runtime, pair }
    }

    /// Pins a patched fork in place of `lib`, and returns its commit.
    fn fork_lib(&self) -> String {
        let fork = self.lib.forked_as("fork");
        let patched = fork.change("our patch");
        self.app.replace(".gitmodules", &self.lib.url, &fork.url);
        self.app.append("pins.toml", &format!("[pins.lib.fork]\nupstream = '{}'\n", self.lib.url));
        self.app.link("lib", &patched);
        self.app.commit("Fork lib");
        patched
    }

    /// Tests every fourth commit of each as a pair, and bumps to the last.
    fn bump_through(&self, libs: &[String], runtimes: &[String]) {
        for (lib, runtime) in libs.iter().zip(runtimes).step_by(4) {
            self.pair.link("lib", lib);
            self.pair.link("runtime", runtime);
            self.pair.commit("Test a pair");
        }
        self.app.run("bump both").exits(0);
    }

    /// Bisects and retreats to pins that `check` accepts.
    #[track_caller]
    fn blames(&self, pin: &str, commit: &str) -> Value {
        let run = self.app.run("gate bisect --base HEAD~1 --only answer --bump --json").exits(0);
        let found = run.json();
        assert_eq!(
            (&found["pin"], &found["first_bad"]["id"]),
            (&json!(pin), &json!(commit)),
            "{run}"
        );
        self.app.run("check --no-require-gate --base HEAD~2").exits(0);
        found
    }

    fn pins(&self) -> [String; 2] {
        ["lib", "runtime"].map(|path| self.app.pin(path))
    }
}

#[test]
fn tested_pairs_come_first_then_the_member_that_matters() {
    let paired = Paired::new();
    let libs = paired.lib.grow(16, &[]);
    let runtimes = paired.runtime.grow(16, &[(11, "bad", "wrong")]);
    paired.bump_through(&libs, &runtimes);
    let found = paired.blames("runtime", &runtimes[11]);
    for (trial, at) in [(2, 8), (3, 12)] {
        assert_eq!(
            found["trials"][trial]["pins"],
            json!({ "lib": libs[at], "runtime": runtimes[at] })
        );
    }
    assert_eq!(paired.pins(), [&*libs[8], &*runtimes[8]]);
}

#[test]
fn a_budget_that_ends_among_tested_pairs_lists_commits_after_the_pairs_that_passed() {
    let paired = Paired::new();
    let libs = paired.lib.grow(16, &[]);
    let runtimes = paired.runtime.grow(16, &[(12, "needs-gpu", "yes"), (15, "bad", "wrong")]);
    paired.bump_through(&libs, &runtimes);
    // The search is stopped at the pair of the 12th commits, after that of the 8th has passed.
    let policy = "test -e $HOME/unplugged -a -e runtime/needs-gpu -a ! -e runtime/bad && exit 77; ! grep -hs";
    paired.app.replace("pins.toml", "! grep -hs", policy);
    paired.app.commit("Need a GPU");
    std::fs::write(paired.app.sandbox.path("unplugged"), "").unwrap();
    let bisect = "gate bisect --base HEAD~2 --only answer";
    paired.app.run(bisect).exits(2).says("is incomplete");

    let found = paired.app.run(&format!("{bisect} --budget 0s --bump --json")).exits(2).json();
    assert_eq!(found["likeliest"].as_array().unwrap().len(), 5);
    for listed in found["likeliest"].as_array().unwrap() {
        let mut later = libs[9..].iter().chain(&runtimes[9..]);
        assert!(later.any(|id| listed["commit"]["id"] == **id), "{found:#}");
    }
    assert_eq!(paired.pins(), [&*libs[16], &*runtimes[16]]);
}

#[test]
fn members_that_build_only_together_both_stay_listed_when_the_budget_ends() {
    let paired = Paired::new();
    let libs = paired.lib.grow(4, &[(1, "abi", "2")]);
    let runtimes = paired.runtime.grow(4, &[(1, "abi", "2"), (1, "bad", "wrong")]);
    paired.bump_through(&libs, &runtimes);
    let bisect = "gate bisect --base HEAD~1 --only answer --json";
    paired.app.run(bisect).exits(2);
    let found = paired.app.run(&format!("{bisect} --budget 0s")).exits(2).json();
    for pin in ["lib", "runtime"] {
        assert!(found["likeliest_pins"][pin].as_f64().unwrap() > 0.1, "{found:#}");
    }
}

#[test]
fn members_that_build_only_together_are_both_searched() {
    for culprit in ["lib", "runtime"] {
        let paired = Paired::new();
        let marks = |pin| [(1, "abi", "2"), (if pin == culprit { 3 } else { 0 }, "bad", "wrong")];
        let libs = paired.lib.grow(4, &marks("lib"));
        let runtimes = paired.runtime.grow(4, &marks("runtime"));
        paired.bump_through(&libs, &runtimes);
        paired.blames(culprit, if culprit == "lib" { &libs[3] } else { &runtimes[3] });
        assert_eq!(paired.pins(), [&*libs[0], &*runtimes[0]]);
    }
}

#[test]
fn pairs_that_a_fork_took_in_one_merge_are_tried_without_its_patches() {
    let paired = Paired::new();
    let patched = paired.fork_lib();
    let abis = [(1, "abi", "1"), (5, "abi", "2"), (9, "abi", "3"), (13, "abi", "4")];
    let libs = paired.lib.grow(16, &[&abis[..], &[(11, "bad", "wrong")]].concat());
    let runtimes = paired.runtime.grow(16, &abis);
    paired.bump_through(&libs, &runtimes);
    let found = paired.blames("lib", &libs[11]);
    assert_eq!(found["trials"][4]["pins"], json!({ "lib": libs[8], "runtime": runtimes[8] }));
    assert_eq!(paired.pins(), [&*patched, &*runtimes[0]], "the patches stay");
    assert!(found["bump"]["warnings"].to_string().contains("still has the bad commit"));
}

#[test]
fn a_fork_that_needs_its_patches_goes_back_to_a_tested_pair() {
    let paired = Paired::new();
    let patched = paired.fork_lib();
    paired.app.replace("pins.toml", MATCHED, "test -e lib/our-patch.txt");
    paired.app.commit("Need the patch");
    let libs = paired.lib.grow(8, &[]);
    let runtimes = paired.runtime.grow(8, &[(7, "bad", "wrong")]);
    paired.bump_through(&libs, &runtimes);
    paired.blames("runtime", &runtimes[7]);
    assert_eq!(paired.pins(), [&*patched, &*runtimes[0]]);
}

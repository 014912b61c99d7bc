//! The cache changes no answer, whatever it holds and whoever prunes it.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{Single, Solo, World, fault_points};

/// The command exits with `code` from the cache as it is and from an empty one, and offline it
/// does the same or cannot tell.
#[track_caller]
fn assert_warm_and_cold(solo: &Solo, line: &str, code: i32) {
    let empty = tempfile::tempdir_in(solo.sandbox.path("")).unwrap();
    for cache in [empty.path(), &solo.sandbox.path("cache")] {
        let run = |flag: &str| {
            let mut tool = solo.sandbox.tool(&solo.app.folder, &format!("{line} {flag}"));
            solo.sandbox.finished(tool.env("ONEBIT_PINS_CACHE", cache).output().unwrap())
        };
        let online = run("");
        assert_eq!(online.code, Some(code), "with {}: {online}", cache.display());
        let offline = run("--offline");
        let is_unsure = offline.code == Some(2) || offline.stdout.contains("cannot tell");
        assert!(offline.code == Some(code) || is_unsure, "with {}: {offline}", cache.display());
    }
}

/// The last commit pins the branch `pr` as an exception. The cache has it, and the remote has
/// since deleted the branch.
fn pinned_to_a_deleted_branch() -> Solo {
    let solo = Solo::new();
    let commit = solo.side_commit("pr", &solo.abc[2]);
    solo.configure(&format!("off_branch = [{{ commit = '{commit}', why = 'not merged yet' }}]"));
    solo.app.run("bump lib --to pr").exits(0);
    solo.app.run("check --base HEAD~").exits(0);
    solo.lib.git("branch --delete --force pr");
    solo
}

#[test]
fn an_off_branch_pin_that_the_remote_has_collected_is_gone_though_it_is_cached() {
    for (line, code) in [("check --base HEAD~", 1), ("status", 1), ("audit", 2)] {
        let solo = pinned_to_a_deleted_branch();
        solo.lib.forget_the_unreachable();
        assert_warm_and_cold(&solo, line, code);
    }
}

#[test]
fn an_off_branch_pin_that_the_remote_still_serves_passes() {
    assert_warm_and_cold(&pinned_to_a_deleted_branch(), "check --base HEAD~", 0);
}

#[test]
fn a_bump_takes_no_cached_commit_that_the_remote_has_lost() {
    for length in [40, 12] {
        let solo = pinned_to_a_deleted_branch();
        let lost = solo.app.pin("lib");
        solo.app.git("reset --quiet --hard HEAD~");
        solo.lib.forget_the_unreachable();
        let line = format!("bump lib --dry-run --to {}", &lost[..length]);
        assert_warm_and_cold(&solo, &line, if length == 40 { 1 } else { 2 });
    }
}

#[test]
fn a_deleted_branch_is_no_target_online_or_offline() {
    let solo = pinned_to_a_deleted_branch();
    assert_warm_and_cold(&solo, "bump lib --dry-run --to pr", 2);
}

#[test]
fn a_deleted_tag_no_longer_makes_a_pin_reachable() {
    let solo = Solo::new();
    solo.lib.git("tag v1");
    solo.configure("follow = { tag = 'v*' }");
    solo.commit_pin(&solo.lib.change("D"));
    solo.lib.git("tag v2");
    solo.app.run("check --base HEAD~").exits(0);
    solo.lib.git("tag --delete v2");
    assert_warm_and_cold(&solo, "check --base HEAD~", 1);
}

#[test]
fn a_prune_at_any_git_call_fails_no_run() {
    let world = World::new();
    world.move_upstream();
    let (sandbox, app, tip) = (&world.sandbox, &world.engine, world.llama.head());
    let path = sandbox.path_with_git(
        "echo >>\"$RUN/calls\"\n\
         if [ $(wc -l <\"$RUN/calls\") -ge $DUE ] && mkdir \"$RUN/paused\" 2>/dev/null; then\n\
         while [ -d \"$RUN\" ] && [ ! -e \"$RUN/resume\" ]; do sleep 0.01; done; fi\n\
         exec git \"$@\"",
    );
    let pause = || std::thread::sleep(Duration::from_millis(10));
    for due in fault_points() {
        let run = tempfile::tempdir_in(sandbox.path("")).unwrap();
        let [paused, resume, log] = ["paused", "resume", "log"].map(|it| run.path().join(it));
        sandbox.set_env("ONEBIT_PINS_CACHE", run.path().join("cache").to_str().unwrap());
        let mut bump = sandbox.tool(&app.folder, "bump hrx --dry-run");
        bump.env("PATH", &path).env("RUN", run.path()).env("DUE", due.to_string());
        let mut bump = bump.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !paused.exists() && bump.try_wait().unwrap().is_none() {
            pause();
        }
        let mut prune = sandbox.tool(&app.folder, "cache prune --all");
        prune.stdout(Stdio::null()).stderr(File::create(&log).unwrap());
        let mut prune = prune.spawn().unwrap();
        // The prune may be waiting for the run, so it only gets a head start.
        for _ in 0..50 {
            if prune.try_wait().unwrap().is_none() && log.metadata().unwrap().len() == 0 {
                pause();
            }
        }
        File::create(resume).unwrap();
        let (bumped, pruned) = (bump.wait_with_output().unwrap(), prune.wait().unwrap());
        sandbox.finished(bumped).exits(0).says(&tip[..12]);
        assert!(pruned.success(), "{}", std::fs::read_to_string(log).unwrap());
        if !paused.exists() {
            return assert!(due > 3);
        }
    }
}

/// NFS refuses an exclusive lock on a descriptor that is open only for reading.
#[cfg(target_os = "linux")]
#[test]
fn every_exclusive_lock_is_on_a_descriptor_that_can_write() {
    let Single { sandbox, app, lib } = Single::new();
    lib.change("second");
    let path = sandbox.path_with_git(
        "for info in /proc/$PPID/fdinfo/*; do text=$(cat $info 2>/dev/null)\n\
         case $text in *lock:*WRITE*) echo \"$text\" | grep ^flags >>\"$ROOT/held\";; esac; done\n\
         exec git \"$@\"",
    );
    for line in ["status", "checkout", "bump lib"] {
        let output = sandbox.tool(&app.folder, line).env("PATH", &path).output().unwrap();
        sandbox.finished(output).exits(0);
    }
    let held = std::fs::read_to_string(sandbox.path("held")).unwrap();
    // The flags are octal, and O_RDONLY is 0 in the last digit.
    assert_eq!(held.lines().find(|flags| flags.ends_with('0')), None);
}

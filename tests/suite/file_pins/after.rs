//! `after` commands.

use crate::support::{Single, TestRepo};

/// `lib` is behind, and its bump runs `script`, which may write under `gen`.
fn with_command(script: &str, keys: &str) -> (TestRepo, TestRepo) {
    let Single { app, lib, .. } = Single::new();
    let command = format!("run = ['sh', '-c', '''{script}''']\nwrites = ['gen/*']\n{keys}");
    app.write("pins.toml", format!("[pins.lib]\n[[pins.lib.after]]\n{command}\n"));
    app.write("gen/old", "stale");
    app.write("gen/lock", "0");
    app.commit("Add a command");
    app.git("switch --quiet --create topic");
    lib.write("version", "2");
    lib.commit("Release");
    (app, lib)
}

#[test]
fn what_a_command_writes_at_the_new_pins_is_in_the_bumps_one_commit() {
    let script = r#"test ! -e mine && cp lib/version gen/lock && rm gen/old &&
        printf "\0\377\r\n" > gen/bin && chmod +x gen/bin && env > gen/env"#;
    let (app, _) = with_command(script, "");
    app.write("mine", "untracked");
    for name in ["GITHUB_TOKEN", "GH_TOKEN", "HRX_BUMP_TOKEN"] {
        app.sandbox.set_env(name, "hunter2");
    }
    app.run("bump lib").exits(0);
    let changes = app.git("diff --name-status main").replace('\t', " ");
    assert_eq!(changes, "A gen/bin\nA gen/env\nM gen/lock\nD gen/old\nM lib");
    assert_eq!(app.git("rev-list --count main.."), "1");
    assert_eq!(app.git("status --porcelain"), "?? mine");
    assert!(app.git("ls-tree HEAD gen/bin").starts_with("100755"));
    assert_eq!(std::fs::read(app.folder.join("gen/bin")).unwrap(), b"\0\xff\r\n");
    assert_eq!(app.read("gen/lock"), "2");
    assert!(!app.read("gen/env").contains("hunter2"));
}

#[test]
fn nothing_moves_if_a_command_fails_hangs_or_writes_elsewhere() {
    for (script, code, cause) in [
        ("echo 1 > gen/lock; echo no such crate >&2; exit 3", 1, "no such crate"),
        ("sleep 600", 2, "timeout"),
        ("echo 1 > gen/lock; echo > README", 1, "doesn't allow: README"),
        ("rm start.txt", 1, "doesn't allow: start.txt"),
        ("echo 3 > lib/version", 1, "doesn't allow: lib"),
        ("ln -s ../.git gen/link", 1, "doesn't allow: gen/link"),
    ] {
        let (app, _) = with_command(script, if code == 2 { "timeout = '1s'" } else { "" });
        app.run_in_vain("bump lib", code).says(cause);
    }
}

#[test]
fn a_command_never_overwrites_the_users_own_files() {
    for path in ["gen/new", "gen/old", "gen/lock"] {
        let (app, _) = with_command("echo 1 > gen/new; echo 1 > gen/lock; rm gen/old", "");
        app.write(path, "mine");
        app.run_in_vain("bump lib", 1).says(path);
        assert_eq!(app.read(path), "mine");
    }
}

#[test]
fn only_a_real_bump_runs_commands_and_only_the_committed_ones() {
    let (app, lib) = with_command("touch $HOME/ran", "");
    app.run_in_vain("bump lib --dry-run", 0).says("would run `sh -c");
    app.link("lib", &lib.head());
    for command in ["check", "review", "status"] {
        app.run(command).exits(0);
    }
    assert!(!app.sandbox.path("ran").exists());

    app.git("reset --hard --quiet");
    app.replace("pins.toml", "$HOME/ran", "$HOME/edited");
    app.run("bump lib").exits(0).says("counts only once it is committed");
    assert!(app.sandbox.path("ran").exists() && !app.sandbox.path("edited").exists());
    app.git("add pins.toml");
    app.run("check").exits(1).rule("policy", "fail");
}

#[test]
fn output_that_check_would_fail_is_refused() {
    let headers =
        "[headers]\ntext = 'Copyright Us'\nexempt = ['*.txt', '*.toml', '.git*', 'gen/id']";
    let companion =
        "[[companions]]\npin = 'lib'\npath = 'gen/id'\nkey = 'LIB'\nwritten_by = 'bump'";
    for (rule, bad, cause, good) in [
        (headers, "echo x > gen/a.sh", "no licence header", "echo '# Copyright Us' > gen/a.sh"),
        (companion, "printf 'LIB=%040d' 1 > gen/id", "gen/id names 000", "echo A=1 >> gen/id"),
    ] {
        for script in [bad, good] {
            let (app, _) = with_command(&format!("{script} "), rule);
            app.git("rm --quiet -r gen");
            app.write("gen/id", format!("LIB={}\n", app.pin("lib")));
            app.commit("Name the pin");
            if script == bad {
                app.run_in_vain("bump lib", 1).says(cause).says("`after` commands wrote");
            } else {
                app.run("bump lib").exits(0);
                app.run("check --base HEAD~").exits(0);
            }
        }
    }
}

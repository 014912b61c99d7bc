//! `--out`, and the files that commands rewrite: links, FIFOs, devices and read-only folders.

use std::fs::{self, File};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use crate::support::{Single, TestRepo, World};

/// Each command that takes `--out`, and words that its document has.
fn for_each_command(test: impl Fn(&TestRepo, &str, &str)) {
    test(&World::new().engine, "registry build", "\"gguf_architectures\"");
    let Single { app, .. } = Single::new();
    app.write("pins.toml", "[gate.checks.a]\nkind = 'script'\nrun = ['true']\n");
    app.commit("Add a gate");
    test(&app, "gate run", "\"cells\"");
    test(&app, "gate report --format receipt", "\"cells\"");
}

#[test]
fn out_writes_through_links_and_keeps_them() {
    for_each_command(|repo, line, words| {
        let folder = tempfile::tempdir_in(repo.sandbox.path("")).unwrap();
        let at = |name| folder.path().join(name);
        for name in ["target", "twin"] {
            fs::write(at(name), format!("{{}}{}", " ".repeat(100_000))).unwrap();
        }
        symlink("target", at("link")).unwrap();
        symlink("absent", at("dangling")).unwrap();
        fs::hard_link(at("twin"), at("hard")).unwrap();
        for (name, target) in [("link", "target"), ("dangling", "absent"), ("hard", "twin")] {
            repo.run(&format!("{line} --out {}", at(name).display())).exits(0);
            let written = fs::read_to_string(at(target)).unwrap();
            assert!(written.contains(words) && written.ends_with("}\n"), "{line}: {name}");
        }
        assert!(at("link").is_symlink() && at("dangling").is_symlink());
    });
}

#[test]
fn out_feeds_a_fifo_without_reading_it() {
    for_each_command(|repo, line, words| {
        let folder = tempfile::tempdir_in(repo.sandbox.path("")).unwrap();
        let fifo = folder.path().join("fifo");
        nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
        let path = fifo.clone();
        let reader = std::thread::spawn(move || fs::read_to_string(path).unwrap());
        repo.run(&format!("{line} --out {}", fifo.display())).exits(0);
        assert!(fifo.metadata().unwrap().file_type().is_fifo());
        assert!(reader.join().unwrap().contains(words));
    });
}

#[test]
fn out_to_stdout_gives_the_document_alone_in_a_pipe_or_after_what_a_file_holds() {
    for_each_command(|repo, line, words| {
        // Not /dev/stdout, which a regression run as root would replace.
        let line = format!("{line} --out /dev/fd/1");
        let run = repo.run(&line).exits(0);
        assert!(run.json().to_string().contains(words) && !run.stderr.is_empty(), "{run}");

        let log = repo.sandbox.path("log");
        fs::write(&log, "earlier\n").unwrap();
        let mut tool = repo.sandbox.tool(&repo.folder, &line);
        tool.stdout(File::options().append(true).open(&log).unwrap());
        repo.sandbox.finished(tool.output().unwrap()).exits(0);
        let text = fs::read_to_string(log).unwrap();
        assert!(text.starts_with("earlier\n{") && text.ends_with("}\n"), "{text}");
    });
}

#[test]
fn out_to_a_device_succeeds() {
    // Stdin is /dev/null, by a name that can't be replaced.
    for_each_command(|repo, line, words| {
        repo.run(&format!("{line} --out /dev/fd/0")).exits(0).never_says(words);
    });
}

#[test]
fn a_linked_pins_toml_stays_a_link_and_its_hard_linked_backup_keeps_its_content() {
    let Single { sandbox, app, .. } = Single::new();
    let policy = "[pins.lib]\npath = 'lib'\n";
    app.write("config/pins.toml", policy);
    symlink("config/pins.toml", app.folder.join("pins.toml")).unwrap();
    fs::hard_link(app.folder.join("config/pins.toml"), sandbox.path("backup")).unwrap();
    app.run("hold lib --why testing").exits(0);
    assert!(app.folder.join("pins.toml").is_symlink());
    assert!(app.read("config/pins.toml").contains("testing"));
    assert_eq!(fs::read_to_string(sandbox.path("backup")).unwrap(), policy);
}

#[test]
fn a_linked_hold_file_is_written_only_inside_the_repository() {
    let Single { sandbox, app, .. } = Single::new();
    app.write("pins.toml", "[pins.lib]\npath = 'lib'\nhold_file = 'HOLD'\n");
    app.write("inside", "");
    fs::write(sandbox.path("outside"), "").unwrap();
    for (target, code) in [("../outside", 1), ("../absent", 2), ("inside", 0)] {
        symlink(target, app.folder.join("HOLD")).unwrap();
        app.run("hold lib --why testing").exits(code);
        assert!(app.folder.join("HOLD").is_symlink());
        fs::remove_file(app.folder.join("HOLD")).unwrap();
    }
    assert!(app.read("inside").contains("testing"));
    assert!(app.read("../outside").is_empty() && !sandbox.path("absent").exists());
}

#[test]
fn a_writable_file_in_a_read_only_folder_is_written() {
    let World { sandbox, engine, .. } = World::new();
    engine.write("fixed/out.json", "");
    let chmod =
        |mode| fs::set_permissions(engine.folder.join("fixed"), PermissionsExt::from_mode(mode));
    chmod(0o555).unwrap();
    // Root ignores permissions unless it gives up that capability.
    let is_root = File::create(engine.folder.join("fixed/probe")).is_ok();
    let prefix = if is_root { "setpriv --bounding-set -dac_override" } else { "" };
    let script = format!("{prefix} \"$0\" build --out fixed/out.json");
    let mut shell = sandbox.command("sh", &engine.folder);
    let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_registry")]).output();
    chmod(0o755).unwrap();
    sandbox.finished(output.unwrap()).exits(0);
    assert_eq!(engine.read("fixed/out.json"), engine.read(World::REGISTRY));
}

//! Machines that refuse things: threads, address space, and locks on read-only descriptors.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Run, Sandbox, Single, TestRepo, World};

/// Compiles C that stands in for a function of libc, in the tool but not in its children.
fn shim(sandbox: &Sandbox, body: &str) -> std::path::PathBuf {
    let head = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <errno.h>\n#include <fcntl.h>\n\
                #include <stdlib.h>\n\
                __attribute__((constructor)) static void start(void) { unsetenv(\"LD_PRELOAD\"); }\n";
    std::fs::write(sandbox.path("shim.c"), format!("{head}{body}")).unwrap();
    let mut cc = sandbox.command("cc", &sandbox.path(""));
    cc.args(["-shared", "-fPIC", "-o", "shim.so", "shim.c", "-ldl"]);
    sandbox.finished(cc.output().unwrap()).exits(0);
    sandbox.path("shim.so")
}

fn run_with(repo: &TestRepo, line: &str, variables: &[(&str, &str)]) -> Run {
    let mut tool = repo.sandbox.tool(&repo.folder, line);
    repo.sandbox.finished(tool.envs(variables.iter().copied()).output().unwrap())
}

/// Only the first `THREADS` threads start.
const FEW_THREADS: &str = r#"
int pthread_create(void *thread, void *attributes, void *run, void *argument) {
    static int started;
    if (__sync_fetch_and_add(&started, 1) >= atoi(getenv("THREADS"))) return EAGAIN;
    int (*real)(void *, void *, void *, void *) = dlsym(RTLD_NEXT, "pthread_create");
    return real(thread, attributes, run, argument);
}"#;

/// NFS's rule: an exclusive lock needs a writer, and a shared lock a reader.
const NFS_LOCKS: &str = r#"
int flock(int file, int operation) {
    int access = fcntl(file, F_GETFL) & O_ACCMODE;
    if ((operation & LOCK_EX && access == O_RDONLY) || (operation & LOCK_SH && access == O_WRONLY)) {
        errno = EBADF;
        return -1;
    }
    int (*real)(int, int) = dlsym(RTLD_NEXT, "flock");
    return real(file, operation);
}"#;

#[test]
#[cfg(target_os = "linux")]
fn whichever_thread_fails_to_start_the_answer_is_right_or_cannot_tell() {
    let World { sandbox, engine, .. } = World::new();
    let shim = shim(&sandbox, FEW_THREADS);
    for line in ["status", "registry build --check"] {
        let expected = engine.run(line).exits(0).stdout;
        let mut codes = Vec::new();
        for threads in 0..6 {
            std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
            let variables =
                [("LD_PRELOAD", shim.to_str().unwrap()), ("THREADS", &threads.to_string())];
            let run = run_with(&engine, line, &variables).never_says("panicked");
            codes.push(run.code);
            match run.code {
                Some(0) => assert_eq!(run.stdout, expected),
                _ => drop(run.exits(2).says("ulimit -u")),
            }
        }
        assert_eq!((codes[0], codes[5]), (Some(2), Some(0)), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn many_pins_are_read_in_little_address_space() {
    let Single { sandbox, app, lib } = Single::new();
    for number in 0..40 {
        app.add_submodule(&format!("lib-{number}"), &lib);
    }
    app.commit("Add many");
    let mut shell = sandbox.command("sh", &app.folder);
    let script = "ulimit -c 0; ulimit -v 300000; exec \"$0\" status";
    shell.args(["-c", script, env!("CARGO_BIN_EXE_onebit-pins")]);
    let run = sandbox.finished(shell.output().unwrap()).exits(0);
    assert_eq!(run.stdout.matches("up to date").count(), 41);
}

#[test]
#[cfg(target_os = "linux")]
fn locks_can_be_taken_again_under_the_rules_of_nfs() {
    let Single { sandbox, app, lib } = Single::new();
    let shim = shim(&sandbox, NFS_LOCKS);
    app.write(
        "pins.toml",
        "[gate.checks.a]\nkind = 'script'\nrun = ['true']\ndevice = 'gpu'\nprove_device = false\n",
    );
    app.commit("Add a gate");
    for change in ["second", "third"] {
        lib.change(change);
        for line in ["bump lib", "gate run --rerun"] {
            run_with(&app, line, &[("LD_PRELOAD", shim.to_str().unwrap())]).exits(0);
        }
        assert_eq!(app.pin("lib"), lib.head());
    }
    let mode = sandbox.path("locks/gpu.lock").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o666, "other users must be able to open it for writing");
}

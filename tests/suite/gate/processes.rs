//! Time-outs, Ctrl-C, device locks and floods of output.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Rig, cells, logs_of, outcomes, script};

/// Starts a grandchild that ignores TERM, and waits for it.
const HANG: &str =
    r#"echo started; sh -c 'trap "" TERM INT HUP; echo $$ > $HOME/pid; exec sleep 600' & wait"#;

#[track_caller]
fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn text_of(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap_or_default()
}

/// `gate run` in the background, with its stderr in the sandbox's `stderr`.
fn start(rig: &Rig) -> Child {
    let file = |name| File::create(rig.sandbox.path(name)).unwrap();
    let mut command = rig.sandbox.tool(&rig.app.folder, "gate run");
    command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap()
}

fn interrupt(mut child: Child, signal: Signal) {
    kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
    assert!(!child.wait().unwrap().success());
}

#[track_caller]
fn assert_grandchild_ends(rig: &Rig) {
    let pid = text_of(&rig.sandbox.path("pid"));
    assert!(pid.ends_with('\n'), "it never started");
    // A zombie has ended, and only waits for init to notice.
    wait_until("the grandchild ends", || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
        matches!(state.stdout.trim_ascii().first(), None | Some(b'Z'))
    });
}

fn is_free(rig: &Rig, device: &str) -> bool {
    File::open(rig.sandbox.path(&format!("locks/{device}.lock"))).unwrap().try_lock().is_ok()
}

#[test]
fn a_time_out_ends_the_whole_group_keeps_the_log_and_goes_on() {
    let hang = script("a", HANG) + "timeout = '3s'\ndevice = 'gpu'\nprove_device = false\n";
    let rig = Rig::new(&(hang + &script("b", "true") + "device = 'gpu'\nprove_device = false"));
    rig.run("gate run").exits(1).says("timed out after 3s");
    assert_grandchild_ends(&rig);
    assert_eq!(outcomes(&rig.app), "fail pass");
    assert!(logs_of(&rig.app, &cells(&rig.app)[0]).contains("started"));
}

#[test]
fn ctrl_c_leaves_no_process_and_no_lock_and_the_next_run_resumes() {
    let first = script("a", "echo a >> $HOME/ran");
    let second = script("b", &format!("test -e $HOME/pid && exit; {HANG}"));
    let rig = Rig::new(&format!("{first}{second}device = 'gpu'\nprove_device = false"));
    let run = start(&rig);
    wait_until("it hangs", || text_of(&rig.sandbox.path("pid")).ends_with('\n'));
    assert!(!is_free(&rig, "gpu"));
    interrupt(run, Signal::SIGINT);
    assert_grandchild_ends(&rig);
    assert!(is_free(&rig, "gpu"));
    assert_eq!(outcomes(&rig.app), "pass not-run");
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), "a");
}

#[test]
fn a_cancelled_job_ends_its_build_too() {
    let build = format!("[gate.builds.main]\nsteps = [['sh', '-c', '''{HANG} ''']]\n");
    let rig = Rig::new(&(build + &script("a", "true")));
    let run = start(&rig);
    wait_until("it hangs", || text_of(&rig.sandbox.path("pid")).ends_with('\n'));
    interrupt(run, Signal::SIGTERM);
    assert_grandchild_ends(&rig);
    rig.run("gate status").exits(2);
}

#[test]
fn a_run_queues_for_a_busy_device_and_can_be_interrupted_there() {
    let rig = Rig::new(
        &(script("a", "echo {device} >> $HOME/ran")
            + "matrix.device = ['cpu', 'gpu']\nprove_device = false"),
    );
    rig.write("locks/gpu.lock", "");
    let other_run = File::open(rig.sandbox.path("locks/gpu.lock")).unwrap();
    other_run.lock().unwrap();
    let queued = || {
        let run = start(&rig);
        wait_until("it queues", || text_of(&rig.sandbox.path("stderr")).contains("the device gpu"));
        run
    };
    interrupt(queued(), Signal::SIGINT);
    let mut run = queued();
    assert_eq!(rig.ran(), "cpu");
    other_run.unlock().unwrap();
    assert!(run.wait().unwrap().success());
    assert_eq!(rig.ran(), "gpu");
}

#[test]
fn a_flood_that_is_not_utf8_leaves_a_small_receipt_and_whole_reports() {
    let rig = Rig::new(&script(
        "a",
        r"head -c 20000000 /dev/zero | tr '\0' '\377'; echo; echo the end; false",
    ));
    rig.run("gate run").exits(1).says("the end");
    assert!(rig.run("gate report --format receipt").stdout.len() < 64 << 10);
    roxmltree::Document::parse(&rig.run("gate report --format junit").exits(1).stdout).unwrap();
}

/// Leaves the process group and the environment, and is orphaned at once.
const ESCAPE: &str = r#"(env -i setsid /bin/sh -c "echo \$\$ > $HOME/pid; exec /bin/sleep 600" &)
until test -s $HOME/pid; do sleep 0.01; done"#;

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_leaves_its_session_ends_with_its_cell() {
    let rig = Rig::new(&(script("a", ESCAPE) + &script("b", "! kill -0 $(cat $HOME/pid)")));
    rig.run("gate run").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_takes_every_child_with_it() {
    for signal in [Signal::SIGKILL, Signal::SIGHUP] {
        let rig = Rig::new(&script("a", &format!("{ESCAPE}; sleep 600")));
        let run = start(&rig);
        wait_until("it hangs", || text_of(&rig.sandbox.path("pid")).ends_with('\n'));
        interrupt(run, signal);
        assert_grandchild_ends(&rig);
        rig.run("gate status").exits(2);
    }
}

#[test]
fn under_nohup_a_run_survives_the_loss_of_its_terminal() {
    let rig =
        Rig::new(&script("a", "echo $$ > $HOME/pid; until test -e $HOME/go; do sleep 0.01; done"));
    let mut command = rig.sandbox.command("nohup", &rig.app.folder);
    let log = File::create(rig.app.folder.join("nohup.out")).unwrap();
    command
        .args([env!("CARGO_BIN_EXE_onebit-pins"), "gate", "run"])
        .stdout(log)
        .stderr(Stdio::piped());
    let mut run = command.spawn().unwrap();
    wait_until("it starts", || text_of(&rig.sandbox.path("pid")).ends_with('\n'));
    drop(run.stderr.take());
    kill(Pid::from_raw(run.id().try_into().unwrap()), Signal::SIGHUP).unwrap();
    rig.write("go", "");
    assert!(run.wait().unwrap().success());
    rig.run("gate status").exits(0).never_says("nohup.out");
}

#[test]
fn a_cell_that_must_prove_its_device_is_incomplete_on_the_cpu() {
    let rig = Rig::new(&(script("a", "true") + "prove_device = true"));
    rig.run("gate run").exits(2).says("was not seen to open an accelerator");
}

use std::fs;
use std::process::{Command, Stdio};
use std::thread;

use crate::gate::testing::{check, in_tests, run, run_in, told, wait_for};

fn server(fault: &str) -> String {
    format!(r#"exec python3 "$TESTS/replay_server.py" {{port}} {fault}"#)
}

fn chat(keys: &str, fault: &str) -> String {
    told(&run(&check("chat", keys), &server(fault)))
}

#[test]
fn a_server_is_waited_for_while_it_loads_and_then_questioned() {
    let folder = tempfile::tempdir().unwrap();
    let check = check("chat", "repeats = 3\nlong_prompt_tokens = 4700");
    let measured = run_in(folder.path(), &check, &server(""));
    assert_eq!(
        told(&measured),
        "Pass: said Paris 3 times, and streamed it; recalled a code from 4726 tokens"
    );
    assert_eq!(measured.said.unwrap(), "The capital of France is Paris.");
    let log = fs::read_to_string(folder.path().join("logs/run.err")).unwrap();
    assert_eq!((log.matches("\" 503").count(), log.matches("POST").count()), (2, 5), "{log}");
    let replies = fs::read_to_string(folder.path().join("logs/run.http")).unwrap();
    assert!(replies.contains("stream: HTTP 200\ndata: "));
}

#[test]
fn a_stream_without_done_fails() {
    assert_eq!(chat("", "no-done"), "Fail: stream: it ended without [DONE]");
}

#[test]
fn answers_from_a_server_that_is_not_our_child_do_not_count() {
    let folder = tempfile::tempdir().unwrap();
    let (measured, mut stranger) = thread::scope(|scope| {
        let stranger = scope.spawn(|| {
            let port = wait_for(|| fs::read_to_string(folder.path().join("port")).ok());
            let mut command = Command::new("python3");
            command.arg(in_tests("replay_server.py")).arg(port.trim());
            command.stderr(Stdio::null()).spawn().unwrap()
        });
        let alive_but_deaf = "echo {port} > new; mv new port; exec sleep 600";
        (run_in(folder.path(), &check("chat", ""), alive_but_deaf), stranger.join().unwrap())
    });
    stranger.kill().unwrap();
    stranger.wait().unwrap();
    let replies = fs::read_to_string(folder.path().join("logs/run.http")).unwrap();
    assert!(replies.contains("Paris"), "{replies}");
    let said = told(&measured);
    assert!(
        said.starts_with("Incomplete: port ") && said.ends_with("another process has it"),
        "{said}"
    );
}

#[test]
fn a_server_that_ends_fails_with_its_last_words() {
    let refusal = "echo 'hrx is not part of this build' >&2; exit 1";
    assert_eq!(
        told(&run(&check("chat", ""), refusal)),
        "Fail: the server ended at start (exit 1): hrx is not part of this build"
    );
    assert_eq!(
        chat("", "crash"),
        "Fail: the server ended while in use (exit 3): GGML_ASSERT failed"
    );
}

#[test]
fn the_time_out_covers_loading_and_answering() {
    for fault in ["never-loads", "hang"] {
        assert_eq!(chat("timeout = '3s'", fault), "Fail: timed out after 3s");
    }
}

#[test]
fn an_endless_reply_is_not_read() {
    assert_eq!(chat("", "flood"), "Fail: answer: the reply is over the limit of 256 KiB");
}

#[test]
fn an_error_body_reaches_the_log_where_an_expectation_finds_it() {
    let keys = "long_prompt_tokens = 900
        expect = [{ fails_with = 'exceed_context_size_error', why = 'small context' }]";
    let measured = run(&check("chat", keys), &server("small-context"));
    assert_eq!(told(&measured), "KnownFailure: small context");
    assert_eq!(measured.failed, ["long prompt"]);
    assert!(measured.log_tail.unwrap().contains("long prompt: HTTP 400: {\"error\""));
}

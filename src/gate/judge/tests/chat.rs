use super::*;
use crate::gate::judge::chat::{Reply, judge};

pub fn ok(body: &str) -> Reply {
    Reply { status: Some(200), body: body.to_owned(), broken: None }
}

fn recorded(name: &str) -> Reply {
    let response = sample(&format!("server-{name}.http"));
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    Reply { status: head.split(' ').nth(1).unwrap().parse().ok(), ..ok(body) }
}

pub fn good_exchange() -> Vec<Reply> {
    ["health-ready", "chat", "chat", "chat-stream"].map(recorded).into()
}

fn saying(words: &str) -> Reply {
    ok(&recorded("chat").body.replace("The capital of France is Paris.", words))
}

fn with(index: usize, reply: Reply) -> String {
    let mut replies = good_exchange();
    replies[index] = reply;
    told(&judge(&replies, Status::Stopped, &rules(""), None))
}

#[test]
fn the_real_exchange_passes_only_whole_and_with_the_server_alive() {
    assert_eq!(with(3, recorded("chat-stream-usage")), "Pass: said Paris 2 times, and streamed it");
    let replies = good_exchange();
    let check = rules("");
    assert_eq!(
        told(&judge(&replies[..3], Status::Stopped, &check, None)),
        "Incomplete: stream: not asked"
    );
    assert_eq!(
        told(&judge(&replies, OK, &check, None)),
        "Fail: the server ended while in use (exit 0)"
    );
}

#[test]
fn the_answer_must_be_paris_each_time() {
    let broken = ok(&sample("server-chat-broken-model.json"));
    assert_eq!(with(1, broken), "Fail: answer: no Paris in `The capital of France`");
    assert_eq!(with(1, saying("By comparison")), "Fail: answer: no Paris in `By comparison`");
    assert_eq!(with(1, ok("Paris")), "Fail: answer: not a chat completion: Paris");
    assert_eq!(
        with(2, saying("Paris!")),
        "Fail: repeat: the same question got another answer: `Paris!`"
    );
}

#[test]
fn a_stream_must_say_paris_and_reach_done_without_an_error() {
    let killed = sample("server-chat-stream-killed.sse");
    assert_eq!(with(3, ok(&killed)), "Fail: stream: it ended without [DONE]");
    assert_eq!(
        with(3, ok(&(killed + "data: [DONE]\n"))),
        "Fail: stream: no Paris in `The capital`"
    );
    let stream = recorded("chat-stream")
        .body
        .replace("data: [DONE]", "data: {\"error\":\"compute\"}\n\ndata: [DONE]");
    assert_eq!(with(3, ok(&stream)), "Fail: stream: \"compute\"");
}

#[test]
fn recall_counts_only_from_a_prompt_that_was_long_enough() {
    let recall = |tokens, reply| {
        let replies = [good_exchange(), vec![reply]].concat();
        told(&judge(
            &replies,
            Status::Stopped,
            &rules(&format!("long_prompt_tokens = {tokens}")),
            None,
        ))
    };
    assert!(recall(37, saying("It is 7341.")).ends_with("recalled a code from 37 tokens"));
    assert_eq!(recall(37, saying("73412")), "Fail: long prompt: no 7341 in `73412`");
    assert_eq!(
        recall(38, saying("7341")),
        "Fail: long prompt: the server read 37 tokens, not 38 or more"
    );
    assert_eq!(
        recall(37, ok(&saying("7341").body.replace("usage", "other"))),
        "Incomplete: long prompt: the reply has no usage.prompt_tokens"
    );
    assert!(
        recall(37, recorded("error-context"))
            .starts_with("Fail: long prompt: HTTP 400: request (931")
    );
}

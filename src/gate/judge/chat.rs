//! What an OpenAI-style server answered.

use serde_json::Value;

use super::Judgement;
use super::drift::{self, Answers, Completion};
use crate::base::text::{clip, count};
use crate::config::ChatRules;
use crate::exec::program::Status;
use crate::gate::receipt::Token;

/// What the long prompt hides.
pub const CODE: &str = "7341";

/// One request of a chat check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatStep {
    Health,
    Answer,
    Repeat,
    Stream,
    LongPrompt,
    /// One of the check's own prompts, by its index, with no prompt cache.
    Fresh(usize),
    /// The same with the cache. It is asked twice, since the first time fills the cache.
    Cached(usize),
}

/// The server's answer to one step.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// `None` when no response came.
    pub status: Option<u16>,
    pub body: String,
    /// Why the response is missing, or not whole.
    pub broken: Option<String>,
}

impl ChatStep {
    /// All that a server must get right, in order.
    pub fn all(rules: &ChatRules) -> Vec<ChatStep> {
        let mut steps = vec![ChatStep::Health];
        let repeats = rules.repeats.unwrap_or(2);
        for prompt in 0..rules.prompts.len() {
            steps.extend(
                std::iter::repeat_n(ChatStep::Fresh(prompt), repeats)
                    .chain([ChatStep::Cached(prompt); 2]),
            );
        }
        if rules.prompts.is_empty() {
            steps.push(ChatStep::Answer);
            steps.extend(
                std::iter::repeat_n(ChatStep::Repeat, repeats - 1).chain([ChatStep::Stream]),
            );
        }
        steps.extend(rules.long_prompt_tokens.map(|_| ChatStep::LongPrompt));
        steps
    }

    pub fn name(self) -> String {
        match self {
            ChatStep::Health => "health".to_owned(),
            ChatStep::Answer => "answer".to_owned(),
            ChatStep::Repeat => "repeat".to_owned(),
            ChatStep::Stream => "stream".to_owned(),
            ChatStep::LongPrompt => "long prompt".to_owned(),
            ChatStep::Fresh(prompt) | ChatStep::Cached(prompt) => format!("prompt {}", prompt + 1),
        }
    }
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        self.status == Some(200) && self.broken.is_none()
    }

    fn json(&self) -> Value {
        // Python writes a bare NaN, which is not JSON.
        let repaired =
            || serde_json::from_str(&self.body.replace("NaN", "null").replace("-Infinity", "null"));
        serde_json::from_str(&self.body).or_else(|_| repaired()).unwrap_or_default()
    }

    fn content(&self) -> Result<String, String> {
        let json = self.json();
        let content = json["choices"][0]["message"]["content"].as_str().map(str::trim);
        content
            .map(str::to_owned)
            .ok_or(format!("not a chat completion: {}", clip(&self.body, 100)))
    }

    fn streamed(&self) -> Result<String, String> {
        let mut text = String::new();
        for line in self.body.lines() {
            if line.starts_with("error:") {
                return Err(line.to_owned());
            }
            let Some(data) = line.strip_prefix("data:").map(str::trim) else { continue };
            if data == "[DONE]" {
                return Ok(text);
            }
            let event: Value = serde_json::from_str(data).map_err(|_| "an event is not JSON")?;
            if !event["error"].is_null() {
                return Err(event["error"].to_string());
            }
            text += event["choices"][0]["delta"]["content"].as_str().unwrap_or_default();
        }
        Err("it ended without [DONE]".to_owned())
    }
}

/// `replies` follow [`ChatStep::all`]. `server` is how it ended: it should have been stopped.
pub fn judge(
    replies: &[Reply],
    server: Status,
    rules: &ChatRules,
    baseline: Option<&[Vec<Token>]>,
) -> Judgement {
    let steps = ChatStep::all(rules);
    let said = replies.get(1).filter(|reply| reply.is_ok()).and_then(|reply| reply.content().ok());
    let mut faults: Vec<(ChatStep, String)> = (steps.iter().zip(replies))
        .filter_map(|(&step, reply)| {
            Some((step, examine(step, reply, said.as_deref(), rules).err()?))
        })
        .collect();
    faults.dedup_by_key(|(step, _)| step.name());
    let long_reply = rules.long_prompt_tokens.and(replies.get(steps.len() - 1));
    let mut judgement = if server != Status::Stopped {
        let when =
            if replies.first().is_some_and(Reply::is_ok) { "while in use" } else { "at start" };
        Judgement::ended(&format!("the server ended {when}"), server)
    } else if let Some((step, fault)) = faults.first() {
        Judgement::fail(format!("{}: {fault}", step.name()))
    } else if let Some(step) = steps.get(replies.len()) {
        Judgement::incomplete(format!("{}: not asked", step.name()))
    } else if long_reply.is_some_and(|reply| prompt_tokens(reply).is_none()) {
        Judgement::incomplete("long prompt: the reply has no usage.prompt_tokens")
    } else if !rules.prompts.is_empty() {
        match answers(&steps, replies, rules) {
            Some(answers) => drift::judge(answers, rules, baseline),
            None => Judgement::incomplete("the server's replies have no log-probabilities"),
        }
    } else {
        let summary =
            format!("said Paris {}, and streamed it", count(rules.repeats.unwrap_or(2), "time"));
        let recall = long_reply
            .and_then(prompt_tokens)
            .map(|it| format!("; recalled a code from {it} tokens"));
        Judgement::pass(summary + &recall.unwrap_or_default())
    };
    judgement.measured.failed.extend(faults.iter().map(|(step, _)| step.name()));
    judgement.measured.said = said;
    judgement
}

/// The replies to each of the check's own prompts, if they all have log-probabilities.
fn answers(steps: &[ChatStep], replies: &[Reply], rules: &ChatRules) -> Option<Vec<Answers>> {
    let of = |wanted: ChatStep| -> Option<Vec<Completion>> {
        let found = steps.iter().zip(replies).filter(|(step, _)| **step == wanted);
        found.map(|(_, reply)| Completion::parse(&reply.json())).collect()
    };
    let to = |prompt| {
        Some(Answers {
            fresh: of(ChatStep::Fresh(prompt))?,
            cached: of(ChatStep::Cached(prompt))?.pop()?,
        })
    };
    (0..rules.prompts.len()).map(to).collect()
}

fn examine(
    step: ChatStep,
    reply: &Reply,
    first: Option<&str>,
    rules: &ChatRules,
) -> Result<(), String> {
    if let Some(status) = reply.status.filter(|&status| status != 200) {
        let json = reply.json();
        return Err(format!(
            "HTTP {status}: {}",
            json["error"]["message"].as_str().unwrap_or(&reply.body)
        ));
    }
    if !reply.is_ok() {
        return Err(reply.broken.clone().unwrap_or("no response".to_owned()));
    }
    match step {
        ChatStep::Health => Ok(()),
        ChatStep::Fresh(_) | ChatStep::Cached(_) => reply.content().map(drop),
        ChatStep::Answer => must_say("Paris", &reply.content()?),
        ChatStep::Stream => must_say("Paris", &reply.streamed()?),
        ChatStep::Repeat => match reply.content()? {
            again if Some(&*again) == first => Ok(()),
            again => Err(format!("the same question got another answer: `{}`", clip(&again, 100))),
        },
        ChatStep::LongPrompt => {
            let least = rules.long_prompt_tokens.unwrap_or_default() as u64;
            match prompt_tokens(reply).filter(|&tokens| tokens < least) {
                Some(tokens) => {
                    Err(format!("the server read {tokens} tokens, not {least} or more"))
                }
                None => must_say(CODE, &reply.content()?),
            }
        }
    }
}

fn prompt_tokens(reply: &Reply) -> Option<u64> {
    reply.json()["usage"]["prompt_tokens"].as_u64()
}

fn must_say(word: &str, text: &str) -> Result<(), String> {
    match text.split(|c: char| !c.is_alphanumeric()).any(|it| it.eq_ignore_ascii_case(word)) {
        true => Ok(()),
        false => Err(format!("no {word} in `{}`", clip(text, 100))),
    }
}

//! What the server is asked.

use serde_json::{Value, json};

use crate::config::ChatRules;
use crate::gate::judge::chat::{CODE, ChatStep};

/// Common words, each a single token, so that counting them gives a close lower bound.
const FILLER: [&str; 5] = [
    "The river runs past the old mill and under the stone bridge.",
    "In the morning the market is full of bread and fish.",
    "A small boat waits by the wall until the wind turns.",
    "The children walk home from school along the green hill.",
    "At night the road is quiet and the lights go out.",
];

pub fn request(step: ChatStep, model: Option<&str>, rules: &ChatRules) -> Value {
    let prompt = match step {
        ChatStep::LongPrompt => long_prompt(rules.long_prompt_tokens.unwrap_or_default()),
        ChatStep::Fresh(prompt) | ChatStep::Cached(prompt) => rules.prompts[prompt].clone(),
        _ => "What is the capital of France?".to_owned(),
    };
    let mut request = json!({
        "messages": [{"role": "user", "content": prompt}],
        "temperature": 0,
        "max_tokens": 32,
        // With a cached prompt, llama-server works in other batches and may choose other tokens.
        "cache_prompt": matches!(step, ChatStep::Cached(_)),
        "stream": step == ChatStep::Stream,
        // A reasoning model would spend those few tokens on thinking.
        "chat_template_kwargs": {"enable_thinking": false},
    });
    if let ChatStep::Fresh(_) | ChatStep::Cached(_) = step {
        (request["top_k"], request["seed"]) = (1.into(), 1.into());
        (request["logprobs"], request["top_logprobs"]) = (true.into(), 2.into());
    }
    if let Some(model) = model {
        request["model"] = model.into();
    }
    request
}

/// The code comes first and the question last, so that attention must span the whole prompt.
fn long_prompt(tokens: usize) -> String {
    let mut prompt = format!("The secret code is {CODE}. Remember it.\n\n");
    let mut counted = 0;
    for sentence in FILLER.iter().cycle() {
        if counted >= tokens {
            break;
        }
        prompt.extend([sentence, " "]);
        counted += sentence.split(' ').count() + 1;
    }
    prompt + "\n\nWhat is the secret code? Answer with its four digits."
}

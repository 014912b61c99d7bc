//! Compares the replies to a project's own prompts: with each other, and with the baseline's.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Judgement;
use crate::base::text::{clip, count};
use crate::config::ChatRules;
use crate::gate::receipt::DRIFT;
use crate::gate::receipt::Token;

const DEFAULT_SAME_TOKENS: usize = 7;
const DEFAULT_LOGPROB_CHANGE: f64 = 0.5;
const DEFAULT_NEAR_TIE: f64 = 1.0;

/// A reply, token by token.
#[derive(Default)]
pub struct Completion {
    tokens: Vec<Token>,
    /// By how much each token beat the next best, if the server says.
    margins: Vec<Option<f64>>,
}

/// All the replies to one prompt.
pub struct Answers {
    /// With no prompt cache. There is at least one.
    pub fresh: Vec<Completion>,
    pub cached: Completion,
}

impl Completion {
    /// `None` if the reply has no log-probabilities.
    pub fn parse(reply: &Value) -> Option<Completion> {
        let mut completion = Completion::default();
        for token in reply["choices"][0]["logprobs"]["content"].as_array()? {
            // The text of a token that ends inside a character is cut, so its id or bytes decide.
            let identity = ["id", "bytes", "token"]
                .map(|key| &token[key])
                .into_iter()
                .find(|it| !it.is_null())?;
            completion.tokens.push(Token {
                digest: hex::encode(&Sha256::digest(identity.to_string())[..4]),
                text: token["token"].as_str().map(|text| clip(text, 40)),
                // JSON has no NaN, so servers write null.
                logprob: token["logprob"].as_f64().unwrap_or(f64::NAN),
            });
            let best = |rank: usize| token["top_logprobs"][rank]["logprob"].as_f64();
            completion.margins.push(best(0).zip(best(1)).map(|(first, second)| first - second));
        }
        Some(completion)
    }
}

pub fn judge(all: Vec<Answers>, rules: &ChatRules, baseline: Option<&[Vec<Token>]>) -> Judgement {
    let baseline = baseline.filter(|replies| replies.len() == all.len());
    let mut faults = Vec::new();
    let mut ties = 0;
    let mut is_sound = true;
    for (index, answers) in all.iter().enumerate() {
        let fresh = &answers.fresh[0];
        let own = own_fault(answers);
        is_sound &= own.is_none();
        let drift = || drift(&baseline?[index], &fresh.tokens, rules);
        let cache = first_difference(&fresh.tokens, &answers.cached.tokens).and_then(|at| {
            let margin = fresh.margins.get(at).copied().flatten();
            let is_tie =
                margin.is_some_and(|margin| margin <= rules.near_tie.unwrap_or(DEFAULT_NEAR_TIE));
            ties += usize::from(is_tie);
            let difference = describe(at, &answers.cached.tokens, &fresh.tokens);
            (!is_tie).then(|| format!("from the prompt cache, {difference}, and it is no near tie"))
        });
        if let Some(fault) = own.or_else(drift).or(cache) {
            faults.push((format!("prompt {}", index + 1), fault));
        }
    }
    let prompts = count(all.len(), "prompt");
    let excused = if ties > 0 {
        format!("; the cache flipped {}", count(ties, "near tie"))
    } else {
        String::new()
    };
    let mut judgement = match (faults.first(), baseline) {
        (Some((prompt, fault)), _) => Judgement::fail(format!("{prompt}: {fault}")),
        (None, Some(_)) => Judgement::pass(format!("no drift on {prompts}{excused}")),
        (None, None) => {
            Judgement::pass(format!("drift not judged (no baseline) on {prompts}{excused}"))
        }
    };
    let measured = &mut judgement.measured;
    if baseline.is_none() {
        measured.unjudged.push(DRIFT.to_owned());
    }
    measured.failed = faults.into_iter().map(|(prompt, _)| prompt).collect();
    // Replies that are broken in themselves are no baseline for the next change.
    if is_sound {
        measured.replies =
            all.into_iter().map(|mut answers| answers.fresh.swap_remove(0).tokens).collect();
    }
    judgement
}

/// What is wrong with the replies to one prompt, whatever the baseline has.
fn own_fault(answers: &Answers) -> Option<String> {
    let first = &answers.fresh[0].tokens;
    let mut all = answers.fresh.iter().chain([&answers.cached]);
    if let Some(at) =
        all.find_map(|it| it.tokens.iter().position(|token| !token.logprob.is_finite()))
    {
        return Some(format!("the log-probability of token {} is NaN", at + 1));
    }
    if first.is_empty() || answers.cached.tokens.is_empty() {
        return Some("the reply is empty".to_owned());
    }
    answers.fresh.iter().find_map(|again| {
        let at = first_difference(first, &again.tokens)?;
        Some(format!("asked again, {}", describe(at, &again.tokens, first)))
    })
}

fn drift(before: &[Token], now: &[Token], rules: &ChatRules) -> Option<String> {
    let difference = first_difference(before, now);
    if let Some(at) =
        difference.filter(|&at| at < rules.min_same_tokens.unwrap_or(DEFAULT_SAME_TOKENS))
    {
        return Some(format!("it drifts from the baseline: {}", describe(at, now, before)));
    }
    let limit = rules.max_logprob_change.unwrap_or(DEFAULT_LOGPROB_CHANGE);
    let mut common = before.iter().zip(now).take(difference.unwrap_or(usize::MAX)).enumerate();
    let (at, (before, now)) =
        common.find(|(_, (before, now))| (before.logprob - now.logprob).abs() > limit)?;
    Some(format!(
        "it drifts from the baseline: the log-probability of token {}, {}, is {:.2} and was {:.2}",
        at + 1,
        shown(Some(now)),
        now.logprob,
        before.logprob
    ))
}

fn first_difference(one: &[Token], other: &[Token]) -> Option<usize> {
    let digest = |tokens: &[Token], at: usize| tokens.get(at).map(|token| token.digest.clone());
    (0..one.len().max(other.len())).find(|&at| digest(one, at) != digest(other, at))
}

fn describe(at: usize, found: &[Token], expected: &[Token]) -> String {
    format!("token {} is {}, not {}", at + 1, shown(found.get(at)), shown(expected.get(at)))
}

fn shown(token: Option<&Token>) -> String {
    match token.map(|token| &token.text) {
        Some(Some(text)) => format!("{text:?}"),
        Some(None) => "a withheld one".to_owned(),
        None => "the end".to_owned(),
    }
}

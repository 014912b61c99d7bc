//! *pair*: the pins of a pair are commits that the pair repository's branch once named together.

use super::{Finding, FindingBuilder, Landing};
use crate::base::Result;
use crate::git::Id;
use crate::pins::{Pair, Pin, TestedPair, Unit};

pub fn judge(landing: &Landing<'_>) -> Finding {
    let mut finding = FindingBuilder::new("pair", "pin");
    for pair in
        landing.policy.pairs.iter().filter(|pair| pair.paths.keys().any(|pin| landing.moves(pin)))
    {
        finding.attempt(|finding| {
            judge_pair(finding, landing, pair).map_err(|error| error.about(&pair.name))
        });
    }
    finding.finish(if landing.policy.pairs.is_empty() {
        "no pair is configured"
    } else {
        "no pin of a pair moved"
    })
}

fn judge_pair(finding: &mut FindingBuilder, landing: &Landing<'_>, pair: &Pair) -> Result<()> {
    let mut bound = Vec::new();
    for pin in landing.policy.members(Unit::Pair(pair))? {
        let commit = pin.require_pinned(landing.cache, landing.landed)?;
        let exception = pin.rules.off_pair.iter().find(|exception| exception.commit == commit);
        match (
            pin.hold.as_ref().filter(|hold| hold.commit == commit && !landing.moves(&pin.name)),
            exception,
        ) {
            (Some(hold), _) => finding.waive(format!(
                "{} is held, so the pair is untested as pinned: {}",
                pin.name, hold.why
            )),
            (_, Some(it)) => finding.waive(format!(
                "{} is off the pair, by a recorded exception: {}",
                pin.name, it.why
            )),
            _ => bound.push((pin, commit)),
        }
    }
    if bound.is_empty() {
        return Ok(());
    }
    let history = pair.fetch_history(landing.cache)?;
    finding.compared(bound.len());
    if let Some(age) = TestedPair::fetch_position(&history, landing.cache, &bound)? {
        let tested = &history[age];
        let url = &pair.source.url;
        let named_in = tested.commit.short();
        finding.note(format!("{} is the pair that {url} named in {named_in}", pair.name));
        for &fork in bound.iter().filter(|(pin, commit)| tested.pins[&pin.name] != *commit) {
            note_fork(finding, landing, fork, tested, &history[..age])?;
        }
        return Ok(());
    }
    let pinned: Vec<String> =
        bound.iter().map(|(pin, commit)| format!("{} {}", pin.name, commit.short())).collect();
    finding.fail(
        format!(
            "{} of {} never named {}",
            pair.source.followed(),
            pair.source.url,
            pinned.join(" with ")
        ),
        landing.advice(&pair.name, "record the commit and a reason under `off_pair` in pins.toml"),
    );
    Ok(())
}

fn note_fork(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    (pin, commit): (&Pin, Id),
    tested: &TestedPair,
    newer_pairs: &[TestedPair],
) -> Result<()> {
    let named = tested.pins[&pin.name];
    finding.note(format!(
        "{} is a fork that contains the pair's commit, {}",
        pin.name,
        named.short()
    ));
    // A fork contains the commits of every older pair too, so the pair that fits may not be its own.
    for newer in newer_pairs.iter().map(|newer| newer.pins[&pin.name]) {
        if pin.contains(landing.cache, commit, newer)?
            && !pin.contains(landing.cache, named, newer)?
        {
            finding.waive(format!(
                "{} also contains {}, from a newer pair that the other pins are not on",
                pin.name,
                newer.short()
            ));
            break;
        }
    }
    Ok(())
}

//! *symbols*: every name of a pattern that one pin uses is declared by another.

use super::{Finding, FindingBuilder, Landing};
use crate::base::text::count;
use crate::base::{Error, Result};
use crate::config::{Side, SymbolRule};
use crate::impact::code::symbols::{self, Sides};

const LISTED: usize = 30;

pub fn judge(landing: &Landing<'_>) -> Finding {
    let pins = landing.policy;
    let mut finding = FindingBuilder::new("symbols", "name");
    for (name, rule) in pins
        .config
        .symbols
        .iter()
        .filter(|(_, rule)| landing.moves(&rule.used.pin) || landing.moves(&rule.declared.pin))
    {
        finding.attempt(|finding| {
            judge_rule(finding, landing, rule).map_err(|error| error.about(name))
        });
    }
    finding.finish(if pins.config.symbols.is_empty() {
        "no rule is configured"
    } else {
        "neither pin of a rule moved"
    })
}

fn judge_rule(
    finding: &mut FindingBuilder,
    landing: &Landing<'_>,
    rule: &SymbolRule,
) -> Result<()> {
    let Landing { cache, policy: pins, base, landed: head, .. } = *landing;
    let user = pins.pin(&rule.used.pin)?;
    let declarer = pins.pin(&rule.declared.pin)?;
    let read = |snapshot, side: &Side| {
        let pin = pins.pin(&side.pin)?;
        symbols::sources(&pin.remote(cache), pin.require_pinned(cache, snapshot)?, side, rule)
    };
    let using = read(head, &rule.used)?;
    if !symbols::is_used_in(rule, &using) {
        let nothing = format!(
            "{} uses no {} name under {}",
            user.name,
            rule.pattern.written(),
            rule.used.paths.written().join(", ")
        );
        if read(base, &rule.used).is_ok_and(|before| symbols::is_used_in(rule, &before)) {
            return Err(Error::invalid(format!("{nothing}, though it did before"))
                .hint("if the code has moved, fix `paths` in pins.toml"));
        }
        finding.note(nothing);
        return Ok(());
    }
    let declaring = read(head, &rule.declared)?;
    // The old commit may be gone, which another rule reports.
    let before = landing.moves(&declarer.name).then(|| read(base, &rule.declared).ok()).flatten();
    let sides = Sides {
        using: &using,
        declaring: &declaring,
        declaring_before: &before.unwrap_or_default(),
    };
    let compared = symbols::compare(rule, &sides);
    finding.compared(compared.count);
    if compared.guarded > 0 {
        finding.waive(format!(
            "{} has {} behind a macro that neither pin defines",
            user.name,
            count(compared.guarded, "undeclared name")
        ));
    }
    let missing = &compared.undeclared;
    let mover = if landing.moves(&declarer.name) { declarer } else { user };
    let otherwise = format!(
        "hold {} where they still agree; a name that the build makes goes under `ignore` in pins.toml",
        mover.name
    );
    let fix = match pins.pair_of(user) {
        Some(pair) => landing.advice(&pair.name, &otherwise),
        // The pin that has not moved is the one that may catch up.
        None if mover.name == user.name => landing.advice(&declarer.name, &otherwise),
        None => landing.advice(&user.name, &otherwise),
    };
    let visibility = user.visibility(cache).max(declarer.visibility(cache));
    for found in missing.iter().take(LISTED) {
        let place = format!("{} ({})", found.name, found.used_at.join(", "));
        finding.fail(
            format!(
                "{} uses {}, which {} doesn't declare",
                user.name,
                visibility.text(place),
                declarer.name
            ),
            &fix,
        );
    }
    for unfit in compared.unfit.iter().take(LISTED) {
        let what = visibility.text(unfit.describe());
        finding.fail(format!("{} no longer fits {}: {what}", user.name, declarer.name), &fix);
    }
    if missing.len() > LISTED {
        finding.note(format!("and {} more", missing.len() - LISTED));
    }
    Ok(())
}

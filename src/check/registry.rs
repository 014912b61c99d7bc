//! *registry*: it records the pins, is what they give, has no gaps, and loses nothing unannounced.

use super::{Change, Finding, FindingBuilder};
use crate::base::Result;
use crate::config::{FILE_NAME, RegistryConfig};
use crate::git::Snapshot;
use crate::registry::{self, Diff, Gaps, Registry, Reviewed};

/// A line of a commit message that announces the loss of one row or reviewed class.
pub const REMOVAL_TRAILER: &str = "Registry-Removes";

const REBUILD: &str = "onebit-pins registry build, then `git add` the file";

pub fn judge(change: &Change<'_>) -> (Finding, Option<Diff>) {
    let (mut finding, mut diff) = (FindingBuilder::new("registry", "row"), None);
    if let Some(config) = &change.policy.config.registry {
        finding.attempt(|finding| judge_files(finding, change, config, &mut diff));
    }
    (finding.finish("no registry is configured"), diff)
}

fn judge_files(
    finding: &mut FindingBuilder,
    change: &Change<'_>,
    config: &RegistryConfig,
    diff: &mut Option<Diff>,
) -> Result<()> {
    let Some(text) = change.head.read(&config.path)? else {
        finding.fail(format!("git has no {}", config.path), REBUILD);
        return Ok(());
    };
    let current = Registry::parse(&config.path, &text)?;
    let before =
        change.base.read(&config.path)?.and_then(|text| Registry::parse(&config.path, &text).ok());
    let between = Diff::between(&before.unwrap_or_default(), &current);
    finding.compared(current.architectures.len());

    let reviewed = |side: &Snapshot| {
        Reviewed::parse(&config.significant, side.read(&config.significant)?.as_deref())
    };
    finding.attempt(|finding| {
        let now = reviewed(&change.head)?;
        for name in now.gaps_in(&current).gaps {
            finding.fail(Gaps::describe(&name), Gaps::advice(&config.significant));
        }
        let then = reviewed(&change.base).unwrap_or_default();
        let classes = then.classes.keys().filter(|name| !now.classes.contains_key(*name));
        let rows = between.lost().into_iter().map(|name| ("the row", name));
        judge_losses(
            finding,
            change,
            rows.chain(classes.map(|name| ("the reviewed class", &**name))).collect(),
        )
    });
    *diff = change.touches(&config.path).then_some(between);

    if config.pinned().next().is_some() {
        let resolve = |pin: &str| change.policy.pin(pin)?.need_pinned(change.cache, &change.head);
        let stale: Vec<_> =
            registry::recorded_pins(&change.policy.config, &change.head, &current, resolve)?
                .into_iter()
                .filter(|it| !it.matches)
                .collect();
        stale.iter().for_each(|recorded| finding.fail(recorded.describe(), REBUILD));
        if !stale.is_empty() {
            return Ok(());
        }
    }
    if change.touches(&config.path)
        || change.touches(FILE_NAME)
        || config.pinned().any(|(_, pin)| change.moves(pin))
    {
        registry::ensure_sources_exist(change.cache, &change.policy, &change.head)?;
        let built =
            registry::build(change.cache, &change.policy, &change.head, Some(&current.about))?
                .registry;
        if !built.is_saved_as(&text)? {
            finding.fail(
                format!(
                    "{} is not what the pinned sources give: {}",
                    config.path,
                    Diff::between(&current, &built).shortfall()
                ),
                REBUILD,
            );
        }
    } else {
        finding.waive("not rebuilt, since neither the file nor its pins changed".to_owned());
    }
    Ok(())
}

fn judge_losses(
    finding: &mut FindingBuilder,
    change: &Change<'_>,
    lost: Vec<(&str, &str)>,
) -> Result<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let announced =
        change.head.repo().trailers(change.base_commit, &change.heads, REMOVAL_TRAILER)?;
    for (what, name) in lost {
        match announced.iter().any(|it| it == name) {
            true => finding.note(format!("loses {what} {name}, as a commit message announces")),
            false => finding.fail(
                format!("loses {what} {name}"),
                format!(
                    "restore it, or announce it: git commit \
                     --amend --trailer '{REMOVAL_TRAILER}: NAME'"
                ),
            ),
        }
    }
    Ok(())
}

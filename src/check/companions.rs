//! *companions*: the files that must name a pin's commit do.

use super::{Change, Finding, FindingBuilder};
use crate::base::Result;
use crate::config::{Companion, Owner};
use crate::files::IdFile;
use crate::gate::{Coverage, Outcome};

pub fn judge(change: &Change<'_>, coverage: Option<&Coverage>) -> Finding {
    let (mut finding, companions) =
        (FindingBuilder::new("companions", "file"), &change.policy.config.companions);
    for companion in
        companions.iter().filter(|it| change.moves(&it.pin) || change.touches(&it.path))
    {
        finding.attempt(|finding| judge_file(finding, change, companion, coverage));
    }
    finding.finish(if companions.is_empty() {
        "no file is configured"
    } else {
        "neither a file nor its pin changed"
    })
}

fn judge_file(
    finding: &mut FindingBuilder,
    change: &Change<'_>,
    companion: &Companion,
    coverage: Option<&Coverage>,
) -> Result<()> {
    let Companion { path, pin, key, written_by, checks } = companion;
    let pinned = change.policy.pin(pin)?.commit(&change.head)?;
    let text = change.head.read(path)?.unwrap_or_default();
    finding.compared(1);
    let named = IdFile { path, text: &text, key: key.as_deref() }.id()?;
    let receipt = coverage.map(|it| &it.receipt).filter(|_| *written_by == Owner::Gate);
    let has_failed = |cell: &crate::gate::CellResult| {
        checks.contains(&cell.check)
            && matches!(cell.outcome, Outcome::Fail | Outcome::KnownFailure)
    };
    if let Some(receipt) = receipt.filter(|receipt| receipt.passed(checks)) {
        finding.note(format!(
            "{path} is satisfied: {} passed in receipt {}",
            checks.join(" and "),
            receipt.short_key()
        ));
    } else if receipt.is_some_and(|receipt| receipt.cells.iter().any(has_failed)) {
        finding.fail(
            format!("{path} needs {} to pass, and it failed at these pins", checks.join(" and ")),
            "onebit-pins gate report",
        );
    } else if named == Some(pinned) && *written_by == Owner::Gate {
        finding.waive(format!(
            "{path} names the pin, but no receipt here shows that {} passed",
            checks.join(" and ")
        ));
    } else if named != Some(pinned) {
        let fix = match written_by {
            Owner::Hand => format!("write {pinned} in {path}"),
            Owner::Gate => "onebit-pins gate run --record".to_owned(),
            Owner::Bump => format!("write {pinned} in {path}, as `onebit-pins bump {pin}` does"),
        };
        let named = named.map_or("no commit".to_owned(), |id| id.short());
        finding.fail(format!("{path} names {named}, but {pin} is at {}", pinned.short()), fix);
    }
    Ok(())
}

//! *companions*: the files that must name a pin's commit or tag do.

use std::sync::Arc;

use super::{Change, Finding, FindingBuilder};
use crate::base::Result;
use crate::base::text::clip;
use crate::config::{Companion, CompanionValue, Owner};
use crate::files::{Document, Written, not_an_id};
use crate::gate::{Coverage, Outcome, Verdict};
use crate::git::Id;

pub fn judge(change: &Change<'_>, coverage: Option<&Coverage>) -> Finding {
    let mut finding = FindingBuilder::new("companions", "file");
    let companions = change.policy.companions();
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
    let Companion { path, pin, written_by, checks, .. } = companion;
    let source = change.policy.pin(pin)?;
    let value = companion.value.unwrap_or_default();
    let pinned = source.require_pinned(change.cache, &change.head)?;
    let document = Document::new(path, change.head.read(path)?.unwrap_or_default());
    finding.compared(1);
    if value != CompanionValue::Commit {
        return judge_tag(finding, change, companion, &document, pinned);
    }
    let place = companion.place();
    let written =
        if place.is_line() { document.find(&place)? } else { Some(document.require(&place)?) };
    let commit = |it: &Written| it.commit().ok_or_else(|| not_an_id(&it.position(), &it.value));
    let named = written.as_ref().map(commit).transpose()?;
    if let Some(written) = written.filter(|_| named == Some(pinned)) {
        for flaw in source.fetch_flaws_of(change.cache, &written)? {
            finding.error(flaw);
        }
    }
    let receipt = coverage.map(|it| &it.receipt).filter(|_| *written_by == Owner::Gate);
    let has_failed = |cell: &crate::gate::CellResult| {
        checks.contains(&cell.check)
            && (cell.verdict() == Verdict::Fail || cell.outcome == Outcome::KnownFailure)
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

fn judge_tag(
    finding: &mut FindingBuilder,
    change: &Change<'_>,
    companion: &Companion,
    document: &Arc<Document>,
    pinned: Id,
) -> Result<()> {
    let pin = change.policy.pin(&companion.pin)?;
    let written = document.require(&companion.place())?;
    let listed = pin.remote(change.cache).tags()?;
    let value = companion.value.unwrap_or_default();
    if !listed.iter().any(|tag| tag.id == pinned && value.of(tag) == written.value) {
        let what = match value {
            CompanionValue::Version => "the version",
            CompanionValue::TagObject => "the object of a tag",
            CompanionValue::Tag | CompanionValue::Commit => "a tag",
        };
        let fault = format!(
            "{}: `{}` is not {what} of {} {}",
            written.position(),
            clip(&written.value, 60),
            pin.name,
            pinned.short()
        );
        let fix = match pin.tag_on(change.cache, pinned)? {
            Some(tag) => format!("write {} there", value.of(&tag)),
            None => format!("pin {} at a commit that has a tag", pin.name),
        };
        finding.fail(fault, fix);
    }
    Ok(())
}

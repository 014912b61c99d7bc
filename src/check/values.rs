//! *values*: what a change writes for a pin in a file is true: its tag, its comment and its hash.

use std::collections::BTreeSet;

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::{Error, Kind, Result, parallel};
use crate::files::{Archive, Document, Written};
use crate::forge::download;
use crate::pins::Pin;

/// `None` unless the change edits a tag, a version comment or an archive.
pub fn judge(change: &Change<'_>, allow_rollback: bool) -> Option<Finding> {
    let mut finding = FindingBuilder::new("values", "pin");
    let mut edited = Vec::new();
    for pin in change.policy.pins.iter().filter(|pin| change.touches(pin.location.path())) {
        // The rule *direction* reports a value that can't be read.
        let [before, after] =
            [&change.base, &change.head].map(|side| pin.location.written_in(side).ok().flatten());
        if let Some(Err(error)) =
            before.as_ref().map(|(it, was)| pin.require_resolved(change.cache, it, was))
            && error.kind == Kind::Gone
            && change.moves(&pin.name)
        {
            let doubt = format!("what {} loses can't be told: {error}", pin.name);
            match allow_rollback {
                true => finding.waive(doubt),
                false => finding.fail(doubt, "if the move is meant, --allow-rollback (on a pull request, the label `pin rollback`)"),
            }
        }
        let (Some((document, now)), was) = (after, before.map(|(_, was)| was)) else { continue };
        let has_claims =
            now.commit().is_none() || !now.comments.is_empty() || !now.archives.is_empty();
        if has_claims && was.as_ref().map(claims) != Some(claims(&now)) {
            edited.push((pin, document, now, was));
        }
    }
    let judged = parallel::map(&edited, |(pin, document, now, was)| -> Result<Vec<Error>> {
        let mut flaws = match pin.fetch_flaws_of(change.cache, document, now) {
            Err(error) if error.kind == Kind::Gone => return Ok(Vec::new()),
            flaws => flaws?,
        };
        flaws.extend(wrong_hashes(change, pin, document, now, was.as_ref())?);
        Ok(flaws)
    });
    for ((pin, _, now, was), flaws) in edited.iter().zip(judged) {
        finding.attempt_for(pin, |finding| {
            for flaw in flaws? {
                finding.error(flaw);
            }
            let lacks_hash = |it: &Written| it.archives.iter().any(|it| it.checksum.is_none());
            let had_hash =
                was.as_ref().is_some_and(|it| !it.archives.is_empty() && !lacks_hash(it));
            if lacks_hash(now) && had_hash && !change.is_policy_allowed {
                let fault = format!("the archive of {} loses its hash", pin.name);
                finding.fail(fault, "put it back, or allow that with --allow-policy-change");
            } else if lacks_hash(now) {
                finding.waive(format!("the archive of {} has no hash to verify", pin.name));
            }
            finding.compared(1);
            Ok(())
        });
    }
    Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty())
}

type Download<'a> = (&'a str, Option<(&'static str, String)>);

fn claims(written: &Written) -> (&str, Vec<&str>, BTreeSet<Download<'_>>) {
    let comments = written.comments.iter().map(|it| &*it.version).collect();
    (&written.value, comments, written.archives.iter().map(download_of).collect())
}

fn download_of(archive: &Archive) -> Download<'_> {
    (&archive.url, archive.checksum.as_ref().map(|it| (it.algorithm.name(), it.hex.to_lowercase())))
}

fn wrong_hashes(
    change: &Change<'_>,
    pin: &Pin,
    document: &Document,
    now: &Written,
    was: Option<&Written>,
) -> Result<Vec<Error>> {
    let known = was.map(claims).map(|(.., downloads)| downloads).unwrap_or_default();
    let mut wrong = Vec::new();
    for archive in now.archives.iter().filter(|it| !known.contains(&download_of(it))) {
        let (Some(checksum), position) = (&archive.checksum, document.position(archive.offset))
        else {
            continue;
        };
        // Otherwise a pull request could make its judge request any address.
        if !change.is_policy_allowed && was.is_none_or(|was| was.origins != now.origins) {
            return Err(Error::invalid(format!(
                "{position}: an archive at a new address isn't downloaded"
            ))
            .hint("a maintainer allows it with --allow-policy-change (on a pull request, the label `pin policy`)"));
        }
        let real = download::digest(change.cache.transport(), &archive.url, checksum.algorithm)
            .map_err(|error| error.about(&position))?;
        if !real.eq_ignore_ascii_case(&checksum.hex) {
            let fault = format!(
                "{}: the {} hash of the archive of {} is {real}, not the one written there",
                document.position(checksum.range.start),
                checksum.algorithm.name(),
                pin.name
            );
            wrong.push(
                Error::refused(fault).hint("find out why it differs, then write the true hash"),
            );
        }
    }
    Ok(wrong)
}

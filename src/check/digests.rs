//! *digests*: the files that are listed beside a pin are those of its commit.

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::parallel;
use crate::pins::Pin;

/// `None` unless the change edits a pin that has such files.
pub fn judge(change: &Change<'_>) -> Option<Finding> {
    let edited = Vec::from_iter(change.policy.pins.iter().filter(|pin| is_edited(change, pin)));
    let compared = parallel::map(&edited, |pin| {
        pin.fetch_compared_files(change.cache, &change.head, Some(&change.base))
    });
    let mut finding = FindingBuilder::new("digests", "file");
    for (pin, files) in edited.into_iter().zip(compared) {
        finding.attempt_for(pin, |finding| {
            for file in files? {
                for flaw in file.flaws(&pin.name) {
                    finding.error(flaw.about(&pin.name));
                }
                if let Some(doubt) = file.doubt() {
                    finding.waive(doubt);
                }
                finding.compared(1);
            }
            Ok(())
        });
    }
    Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty())
}

fn is_edited(change: &Change<'_>, pin: &Pin) -> bool {
    let has_moved = change.moves(&pin.name);
    if pin.location.is_gitlink() || !has_moved && !change.touches(pin.location.path()) {
        return false;
    }
    // The rule *direction* reports a value that can't be read.
    matches!(pin.location.revision_in(&change.head), Ok(Some(_)))
        && (has_moved || pin.file_claims(&change.base).ok() != pin.file_claims(&change.head).ok())
}

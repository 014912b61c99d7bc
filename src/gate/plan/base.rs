//! What a run's results are compared with, and which of its results are fit for that.

use crate::gate::receipt::{Baseline, CaseSet, CellResult, Conditions, Measurement};
use crate::git::Id;

/// The content that the tested one is compared with.
pub enum Base {
    /// There is no other content, as on the default branch.
    None,
    /// There may be one, which can't be found for this reason.
    Unknown(String),
    /// A receipt that a person or a bisection chose. It counts on any machine and device.
    Given {
        key: String,
        results: Vec<CellResult>,
    },
    Merge(MergeBase),
}

/// The merge base with the default branch.
#[derive(Default)]
pub struct MergeBase {
    pub key: String,
    /// The commit of the private tree that it pins.
    pub private_commit: Option<Id>,
    /// Whether this run may build it.
    pub can_be_run: bool,
    /// Of its own content. Those that are best trusted come first.
    pub results: Vec<CellResult>,
    /// The passes of other content with the same pins.
    pub at_same_pins: Vec<CellResult>,
}

impl Base {
    pub fn can_be_run(&self) -> bool {
        matches!(self, Base::Merge(base) if base.can_be_run)
    }

    /// `at_base` is what this run has measured there. With no `device_digest`, any device will do.
    pub(super) fn baseline_for(
        &self,
        cell: &str,
        conditions: &Conditions,
        device_digest: Option<&str>,
        at_base: Option<&Measurement>,
    ) -> Option<Baseline> {
        match self {
            Base::None | Base::Unknown(_) => None,
            Base::Given { key, results } => {
                let then = results.iter().find(|it| it.name == cell)?;
                Some(Baseline { device_digest: None, ..baseline(key, then)? })
            }
            Base::Merge(base) => {
                let stored = base.comparable(cell, conditions).map(|it| &it.measurement);
                let mut all =
                    at_base.into_iter().chain(stored).filter_map(|it| baseline(&base.key, it));
                all.find(|it| device_digest.is_none() || it.fits(device_digest))
            }
        }
    }

    /// The cases that ran at the base's pins, by the newest result for the same device.
    pub(super) fn cases_for<'a>(
        &'a self,
        cell: &str,
        now: &Measurement,
        at_base: Option<&'a Measurement>,
    ) -> Option<(&'a str, &'a CaseSet)> {
        let (key, results, others): (_, _, &[_]) = match self {
            Base::None | Base::Unknown(_) => return None,
            Base::Given { key, results } => (key, results, &[]),
            Base::Merge(base) => (&base.key, &base.results, &base.at_same_pins),
        };
        let stored = results.iter().chain(others).filter(|it| it.name == cell);
        let all = stored.map(|it| &it.measurement).chain(at_base);
        let usable = all.filter(|it| {
            it.is_conclusive() && !it.ran.is_empty() && it.device_digest == now.device_digest
        });
        Some((key, &usable.max_by_key(|it| it.finished)?.ran))
    }

    /// Whether it is known that the base gives this cell nothing to be compared with.
    pub(super) fn has_nothing_for(&self, cell: &str, conditions: &Conditions) -> bool {
        let is_barren = |it: &CellResult| it.ran.is_empty() && baseline("", it).is_none();
        match self {
            Base::None => true,
            Base::Unknown(_) => false,
            Base::Given { results, .. } => {
                results.iter().filter(|it| it.name == cell).all(is_barren)
            }
            Base::Merge(base) => {
                let mut results = base.comparable(cell, conditions).peekable();
                results.peek().is_some() && results.all(is_barren)
            }
        }
    }
}

impl MergeBase {
    /// Its results under the conditions that the cell has now.
    fn comparable(&self, cell: &str, now: &Conditions) -> impl Iterator<Item = &CellResult> {
        let private_commit = now.private_commit.map(|ours| self.private_commit.unwrap_or(ours));
        let now = Conditions { private_commit, ..now.clone() };
        let is_it = move |then: &&CellResult| then.name == cell && then.conditions.are_like(&now);
        self.results.iter().filter(|it| it.is_conclusive()).filter(is_it)
    }
}

fn baseline(key: &str, then: &Measurement) -> Option<Baseline> {
    (!then.metrics.is_empty() || !then.replies.is_empty()).then(|| Baseline {
        key: key.to_owned(),
        device_digest: then.device_digest.clone(),
        metrics: then.metrics.clone(),
        replies: then.replies.clone(),
    })
}

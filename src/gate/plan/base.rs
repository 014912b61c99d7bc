//! What a run's results are compared with, and which of its results are fit for that.

use crate::gate::receipt::{Baseline, CellResult, Conditions, Measurement};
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

/// What a base knows of the cases that ran in one cell.
#[derive(Default)]
pub(super) struct BaseCases<'a> {
    pub key: &'a str,
    /// The newest result at its pins, for the same device.
    pub newest: Option<&'a Measurement>,
    /// The same, of its own content. Other content may have cases that it never had.
    pub own: Option<&'a Measurement>,
    /// Those of any content at its pins, and of any device.
    pub all: Vec<&'a Measurement>,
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
                // This run had one machine, however each side's program describes the device.
                if let Some(fresh) = at_base.and_then(|it| baseline(&base.key, it)) {
                    return Some(Baseline { device_digest: None, ..fresh });
                }
                let stored = base.comparable(cell, conditions);
                let mut all = stored.filter_map(|it| baseline(&base.key, it));
                all.find(|it| device_digest.is_none() || it.fits(device_digest))
            }
        }
    }

    pub(super) fn cases_for<'a>(
        &'a self,
        cell: &str,
        now: &Measurement,
        at_base: Option<&'a Measurement>,
    ) -> BaseCases<'a> {
        let (key, results, others): (_, _, &[_]) = match self {
            Base::None | Base::Unknown(_) => return BaseCases::default(),
            Base::Given { key, results } => (key, results, &[]),
            Base::Merge(base) => (&base.key, &base.results, &base.at_same_pins),
        };
        let has_cases = |it: &&Measurement| it.is_conclusive() && !it.ran.is_empty();
        let of_cell = |results: &'a [CellResult]| -> Vec<&'a Measurement> {
            let results = results.iter().filter(|it| it.name == cell);
            results.map(|it| &it.measurement).filter(has_cases).collect()
        };
        let own = of_cell(results);
        let all = [own.clone(), of_cell(others)].concat();
        let newest = |stored: &[&'a Measurement]| {
            let usable = stored.iter().copied().filter(|it| it.device_digest == now.device_digest);
            at_base.filter(has_cases).or(usable.max_by_key(|it| it.finished))
        };
        BaseCases { key, newest: newest(&all), own: newest(&own), all }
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

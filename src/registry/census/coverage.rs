//! What share of the counted models the registry maps, and what share has passed the gate.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::counts::Counts;
use crate::registry::{Registry, Row};

/// How many unmapped architectures the file lists.
pub const LISTED: usize = 25;

/// The `coverage` part of the census file.
#[derive(Serialize)]
pub struct Coverage {
    pub models: u64,
    pub with_architecture: u64,
    pub architectures_seen: usize,
    pub mapped_models: u64,
    pub mapped_pct: f64,
    pub checked_models: u64,
    pub checked_pct: f64,
    pub per_backend: IndexMap<String, BackendShare>,
    pub top_unmapped: Vec<Tally>,
}

/// The models that one backend maps, and those of them whose architecture has passed on it.
#[derive(Serialize)]
pub struct BackendShare {
    pub mapped: u64,
    pub checked: u64,
    pub mapped_pct: f64,
    pub checked_pct: f64,
}

/// An architecture, and how many models have it.
#[derive(Clone, Serialize)]
pub struct Tally {
    pub architecture: String,
    pub models: u64,
}

/// The part of `checked.json` that a census reads.
#[derive(Default, Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Checked {
    results: Vec<CheckedModel>,
}

#[derive(Deserialize)]
struct CheckedModel {
    backend: String,
    arch: Option<String>,
    passed: Option<bool>,
}

impl Checked {
    fn has_passed(&self, backend: &str, row: &Row) -> bool {
        let arch = row.model_types.get(&format!("{backend}_model_type")).unwrap_or(&row.gguf);
        let is_pass = |it: &CheckedModel| {
            it.passed == Some(true) && it.backend == backend && it.arch.as_ref() == Some(arch)
        };
        !arch.is_empty() && self.results.iter().any(is_pass)
    }
}

impl Coverage {
    pub(super) fn of(counts: &Counts, registry: &Registry, checked: &Checked) -> Coverage {
        let with_architecture = counts.total - counts.no_arch;
        let share = |models| percent(models, with_architecture);
        let models_with = |is_wanted: &dyn Fn(&Row) -> bool| -> u64 {
            let has_it = |name: &String| registry.architectures.get(name).is_some_and(is_wanted);
            counts.counts.iter().filter(|(name, _)| has_it(name)).map(|(_, models)| models).sum()
        };
        let mut per_backend = IndexMap::new();
        for backend in backends_of(registry) {
            let is_mapped = |row: &Row| row.backends.contains(backend);
            let mapped = models_with(&is_mapped);
            let checked = models_with(&|row| is_mapped(row) && checked.has_passed(backend, row));
            let mapped_pct = share(mapped);
            let checked_pct = share(checked);
            per_backend
                .insert(backend.clone(), BackendShare { mapped, checked, mapped_pct, checked_pct });
        }
        let mapped_models = models_with(&|row| !row.backends.is_empty());
        let checked_models =
            models_with(&|row| row.backends.iter().any(|it| checked.has_passed(it, row)));
        Coverage {
            models: counts.total,
            with_architecture,
            architectures_seen: counts.counts.len(),
            mapped_models,
            mapped_pct: share(mapped_models),
            checked_models,
            checked_pct: share(checked_models),
            per_backend,
            top_unmapped: unmapped(counts, registry).take(LISTED).collect(),
        }
    }
}

/// The architectures that no backend accepts, in the order of `counts`.
pub fn unmapped(counts: &Counts, registry: &Registry) -> impl Iterator<Item = Tally> {
    let is_unmapped =
        |name: &String| registry.architectures.get(name).is_none_or(|row| row.backends.is_empty());
    let unmapped = counts.counts.iter().filter(move |(name, _)| is_unmapped(name));
    unmapped.map(|(name, &models)| Tally { architecture: name.clone(), models })
}

/// The registry's `counts` has them in the policy's order, even one that no row names.
fn backends_of(registry: &Registry) -> indexmap::IndexSet<&String> {
    let is_total = |key: &String| key == "architectures" || key == "mapped";
    let counted = registry.counts.keys().filter(|key| !is_total(key));
    counted.chain(registry.architectures.values().flat_map(|row| &row.backends)).collect()
}

/// To two decimals. Going through text rounds as Python does, and multiplying by 100 doesn't.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        return 0.0;
    }
    let exact = 100.0 * part as f64 / whole as f64;
    format!("{exact:.2}").parse().unwrap_or(exact)
}

#[cfg(test)]
mod tests {
    use super::percent;

    #[test]
    fn shares_round_as_pythons_do() {
        assert_eq!(percent(1, 800), 0.12);
        assert_eq!(percent(3, 800), 0.38);
        assert_eq!(percent(107, 4000), 2.67);
        assert_eq!(percent(0, 0), 0.0);
    }
}

//! Why one row of the registry is what it is.

use serde::Serialize;

use super::converter::Conversion;
use super::{BuiltRegistry, Row};
use crate::base::{Error, Result};

/// What `registry explain` says about one architecture.
#[derive(Serialize)]
pub struct Explanation {
    pub architecture: String,
    pub row: Row,
    /// The backend whose converter gave the row, and what it says. `None` if none knows it.
    pub converter_of: Option<String>,
    pub conversion: Option<Conversion>,
    pub backends: Vec<Reason>,
}

/// Whether one backend accepts the architecture, and why.
#[derive(Serialize)]
pub struct Reason {
    pub name: String,
    pub on: bool,
    pub why: String,
}

impl BuiltRegistry {
    pub fn explain(&self, name: &str) -> Result<Explanation> {
        let row = self.registry.architectures.get(name).ok_or_else(|| self.no_row(name))?;
        let reason = |backend: &crate::config::Backend| {
            let model_type = backend.model_types.as_ref().and_then(|table| table.get(name));
            let why = match (self.trees.get(&backend.name), model_type) {
                (Some(_), _) if row.gguf.is_empty() => {
                    "no converter gives it a GGUF architecture".to_owned()
                }
                (Some(tree), _) => {
                    format!("at {}, {}", tree.commit.short(), tree.runtime.reason(&row.gguf))
                }
                (None, Some(model_type)) => format!("its model_types lists it as `{model_type}`"),
                (None, None) => "its model_types doesn't list it".to_owned(),
            };
            Reason { name: backend.name.clone(), on: row.backends.contains(&backend.name), why }
        };
        let found = self.conversion(name);
        Ok(Explanation {
            architecture: name.to_owned(),
            row: row.clone(),
            converter_of: found.map(|(backend, _)| backend.to_owned()),
            conversion: found.map(|(_, conversion)| conversion.clone()),
            backends: self.config.backends.iter().map(reason).collect(),
        })
    }

    fn no_row(&self, name: &str) -> Error {
        if let Some(why) = self.trees.values().find_map(|tree| tree.converter.without_row.get(name))
        {
            return Error::refused(format!("`{name}` has no row: its class {why}"));
        }
        let rows = &self.registry.architectures;
        let wanted = name.to_lowercase();
        let similarity = |known: &str, row: &Row| {
            let known = known.to_lowercase();
            if row.gguf == wanted || known.starts_with(&wanted) {
                return 1.0;
            }
            strsim::normalized_damerau_levenshtein(&known, &wanted)
        };
        let mut near: Vec<(f64, &str)> =
            rows.iter().map(|(known, row)| (similarity(known, row), &**known)).collect();
        near.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let best = near.first().map_or(0.0, |&(similarity, _)| similarity).max(0.7);
        let near: Vec<&str> = near
            .into_iter()
            .take(5)
            .filter(|&(it, _)| it > best - 0.05)
            .map(|(_, name)| name)
            .collect();
        let hint = if near.is_empty() {
            format!("{} lists the {} known names", self.config.path, rows.len())
        } else {
            format!("did you mean {}?", near.join(" or "))
        };
        Error::invalid(format!("no architecture is named `{name}`")).hint(hint)
    }
}

//! `--record`: writes what a run showed into the repository's own files, none of which the key reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::models;
use crate::base::text::clip;
use crate::base::{Result, disk};
use crate::config::{CheckKind, GateConfig, Owner};
use crate::files::{IdFile, headers};
use crate::gate::{CellResult, Outcome, Receipt, Verdict, Workspace, matrix};
use crate::pins::Project;

/// The files that `--record` wrote, and those that it left.
#[derive(Default, Serialize)]
pub struct Recorded {
    pub written: Vec<String>,
    /// Files that stay as they are, because their checks haven't all passed.
    pub withheld: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(expecting = "a JSON object")]
struct CheckedFile {
    #[serde(flatten)]
    other: Map<String, Value>,
    results: Vec<Map<String, Value>>,
}

pub fn record(project: &Project, workspace: &Workspace, receipt: &Receipt) -> Result<Recorded> {
    let config = project.config()?;
    let index = project.repo.index()?;
    let gate = matrix::configured(&config)?;
    let mut recorded = Recorded::default();
    let mut files = Vec::new();
    let path = gate.checked_path();
    let mut checked: CheckedFile = index
        .read_working(&path)?
        .map(|text| disk::parse_json(&path, &text))
        .transpose()?
        .unwrap_or_default();
    if update(&mut checked, gate, workspace, receipt) {
        files.push((&path, crate::registry::python_json(&checked)?));
    }
    for companion in
        config.companions.iter().filter(|companion| companion.written_by == Owner::Gate)
    {
        let Some(commit) =
            receipt.pins.get(&companion.pin).filter(|_| receipt.passed(&companion.checks))
        else {
            recorded.withheld.push(companion.path.to_string());
            continue;
        };
        let path = &companion.path;
        let text = index.read_working(&companion.path)?.unwrap_or_default();
        let text = IdFile { path, text: &text, key: companion.key.as_deref() }
            .with_value(&commit.to_string())?;
        files.push((path, headers::ensure(config.headers.as_ref(), path, &text)));
    }
    for (path, text) in files {
        disk::write(&project.repo.file(path)?, text)?;
        recorded.written.push(path.to_string());
    }
    Ok(recorded)
}

/// One row per backend and model, from the public cells that serve that model on that device.
fn update(
    checked: &mut CheckedFile,
    gate: &GateConfig,
    workspace: &Workspace,
    receipt: &Receipt,
) -> bool {
    let serves = |cell: &&CellResult| {
        let kind = gate.checks.get(&cell.check).map(|check| &check.kind);
        !cell.private
            && cell.outcome != Outcome::Refused
            && matches!(kind, Some(CheckKind::Script {} | CheckKind::Chat(_)))
    };
    let mut groups: BTreeMap<(&String, &String), Vec<&CellResult>> = BTreeMap::new();
    for cell in receipt.cells.iter().filter(serves) {
        if let Some(pair) = cell
            .conditions
            .device
            .as_ref()
            .zip(cell.axes.get("model").or(cell.conditions.models.keys().next()))
        {
            groups.entry(pair).or_default().push(cell);
        }
    }
    groups.retain(|_, cells| Verdict::of(cells.iter().copied()) != Verdict::Incomplete);
    for (&(backend, model), cells) in &groups {
        let old = checked.results.iter().position(|row| {
            row.get("backend") == Some(&backend.as_str().into())
                && row.get("model") == Some(&model.as_str().into())
        });
        let old = old.map(|at| checked.results.remove(at));
        let arch = (gate.models.get(model).and_then(|declared| declared.arch.clone()))
            .or_else(|| models::gguf_architecture(&workspace.models.as_ref()?.join(model)))
            .or_else(|| Some(old?.get("arch")?.as_str()?.to_owned()));
        let failing = cells.iter().filter(|cell| {
            cell.verdict() == Verdict::Fail || cell.outcome == Outcome::KnownFailure
        });
        let failed: Vec<String> = failing
            .clone()
            .flat_map(|cell| {
                if cell.failed.is_empty() {
                    vec![cell.summary.clone()]
                } else {
                    cell.failed.clone()
                }
            })
            .collect();
        let said = failing.chain(cells).find_map(|cell| cell.said.as_deref());
        let finished = cells.iter().filter_map(|cell| cell.finished).max();
        let row = serde_json::json!({
            "backend": backend,
            "model": model,
            "arch": arch.unwrap_or_default(),
            "passed": failed.is_empty(),
            "said": clip(said.unwrap_or_default(), 120),
            "failed": failed,
            "date": finished.map(|time| time.strftime("%Y-%m-%d").to_string()),
            "engine": receipt.commit.map(|commit| commit.short()).unwrap_or_default(),
        });
        checked.results.extend(row.as_object().cloned());
    }
    checked.results.sort_by_cached_key(|row| {
        ["arch", "backend", "model"]
            .map(|key| row.get(key).and_then(Value::as_str).map(String::from))
    });
    !groups.is_empty()
}

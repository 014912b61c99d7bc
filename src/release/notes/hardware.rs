//! The devices on which the gate passed.

use indexmap::IndexMap;
use serde::Serialize;

use super::private_names::PrivateNames;
use crate::base::Result;
use crate::check::changes::Contents;
use crate::gate::{Coverage, Receipt, Scope, Verdict};
use crate::pins::Project;

#[derive(Serialize)]
pub struct Device {
    /// As the gate's matrix calls it. `None` for the checks that name no device.
    pub device: Option<String>,
    /// As the programs that ran on it describe it.
    pub description: Option<String>,
    /// The checks that passed on it.
    pub checks: Vec<String>,
}

/// By `receipt`, or else by the trusted receipt for these contents. Empty unless the whole gate passed.
pub fn passed_on(
    project: &Project,
    contents: &Contents,
    receipt: Option<&Receipt>,
    private: &PrivateNames,
) -> Result<Vec<Device>> {
    if let Some(receipt) = receipt {
        return Ok(devices_in(receipt, private));
    }
    // Ignore the error: outside CI, the search itself does without the published receipts.
    if contents.pins.config.gate.is_none() || !Coverage::may_exist(project).unwrap_or(true) {
        return Ok(Vec::new());
    }
    let coverage = Coverage::find(project, &contents.pins, &contents.snapshot, &Scope::Everything)?;
    Ok(devices_in(&coverage.receipt, private))
}

fn devices_in(receipt: &Receipt, private: &PrivateNames) -> Vec<Device> {
    if receipt.verdict() != Verdict::Pass {
        return Vec::new();
    }
    let mut checks = IndexMap::<_, Vec<String>>::new();
    // A cell that fails as it is expected to shows nothing of its device.
    for cell in receipt.cells.iter().filter(|cell| !cell.private && cell.outcome.worked()) {
        let key = (cell.conditions.device.clone(), cell.device_description.clone());
        if key.0.iter().chain(&key.1).chain([&cell.check]).any(|text| private.are_in(text)) {
            continue;
        }
        let passed = checks.entry(key).or_default();
        if !passed.contains(&cell.check) {
            passed.push(cell.check.clone());
        }
    }
    let device = |((device, description), checks)| Device { device, description, checks };
    checks.into_iter().map(device).collect()
}

//! The text of each file that a policy calls for.

use super::steps::{self, Steps};
use super::template::only_if;
use super::{ACTION_FOLDER, bumps, release};
use crate::ci::schedule::watched;
use crate::config::{ForgeKind, GateConfig};
use crate::pins::Pins;

/// How long a job on the gate's machine may take, which is also the longest that a merge queue waits.
pub const GATE_MINUTES: u64 = 360;

/// The actions that pass a receipt from one job to the next.
struct Artifacts {
    upload: &'static str,
    download: &'static str,
    overwrite: &'static str,
}

const ARTIFACTS: Artifacts = Artifacts {
    upload: "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0",
    download: "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1",
    overwrite: "          overwrite: true\n",
};
/// Only GitHub's own service takes version 4 and later.
const OLD_ARTIFACTS: Artifacts = Artifacts {
    upload: "actions/upload-artifact@c24449f33cd45d4826c6702db7e49f7cdb9b551d # v3.2.1-node20",
    download: "actions/download-artifact@ad191675b41f6a5b46da9a048cb6893812da158b # v3.1.0-node20",
    overwrite: "",
};

/// Each file's path and text. The workflows go in `folder`.
pub(super) fn files(pins: &Pins, folder: &str) -> Vec<(String, String)> {
    let ci = &pins.config.ci;
    let steps = Steps::of(pins);
    let mut files = Vec::new();
    let mut add = |name: &str, text| files.push((format!("{folder}/{name}.yml"), text));

    let queue = only_if(ci.forge != Some(ForgeKind::Gitea), "  merge_group:\n");
    add("pins-trigger", steps.fill(include_str!("pins-trigger.yml"), &[("MERGE_GROUP", queue)]));
    add("pins", steps.fill(include_str!("pins.yml"), &[]));
    if let Some(gate) = &pins.config.gate {
        add("hw-gate", gate_workflow(pins, gate, &steps));
    }
    if pins.units().into_iter().any(|unit| pins.is_automerged(unit)) {
        add("pins-automerge", steps.fill(include_str!("automerge.yml"), &[]));
    }
    if !watched(pins).is_empty() {
        add("pins-watch", steps.fill(include_str!("watch.yml"), &[]));
    }
    for (name, text) in bumps::workflows(pins, &steps) {
        add(&name, text);
    }
    if let Some(config) = &pins.config.release {
        add("pins-release", release::workflow(pins, config, &steps, GATE_MINUTES));
    }
    if !steps::installs_own_source(ci) {
        let mut copy =
            |name, text: &str| files.push((format!("{ACTION_FOLDER}/{name}"), text.into()));
        copy("action.yml", include_str!("../../../action.yml"));
        copy("install.sh", include_str!("../../../install.sh"));
    }
    files
}

fn gate_workflow(pins: &Pins, gate: &GateConfig, steps: &Steps) -> String {
    let ci = &pins.config.ci;
    let runners = steps::gate_runners(pins, gate);
    let artifacts = match ci.forge.unwrap_or_default() {
        ForgeKind::Github => ARTIFACTS,
        ForgeKind::EnterpriseServer | ForgeKind::Gitea => OLD_ARTIFACTS,
    };
    let shards = gate.shards.unwrap_or(1);
    let indexes: Vec<String> = (1..=shards).map(|index| index.to_string()).collect();
    let propose = steps.fill(include_str!("propose-job.yml"), &[]);
    steps.fill(
        include_str!("hw-gate.yml"),
        &[
            ("RUNNERS", &runners),
            ("MINUTES", &GATE_MINUTES.to_string()),
            ("SHARDS", &shards.to_string()),
            ("INDEXES", &indexes.join(", ")),
            ("UPLOAD", artifacts.upload),
            ("OVERWRITE", artifacts.overwrite),
            ("DOWNLOAD", artifacts.download),
            ("PROPOSE", only_if(ci.bisect, &propose)),
        ],
    )
}

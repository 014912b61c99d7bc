//! What the gate needs of the machine that runs it.

use std::collections::BTreeSet;
use std::path::Path;

use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};

use super::rule;
use crate::base::text::size;
use crate::base::{Error, Result};
use crate::check::{Finding, FindingBuilder};
use crate::gate::{self, Needs, Workspace};
use crate::pins::{Pins, Project};

/// Below this, hardly any build fits.
const LEAST_FREE: u64 = 1 << 30;
const ELSEWHERE: &str = "if the gate runs elsewhere, add --only forge";

type Judge = fn(&mut FindingBuilder, &Needs, &Workspace) -> Result<()>;

/// None without a gate. `scratch` takes the digests of models.
pub fn judge(
    project: &Project,
    pins: &Pins,
    folder: Option<&Path>,
    scratch: &Path,
) -> Vec<Finding> {
    if gate::configured(&pins.config).is_err() {
        return Vec::new();
    }
    let workspace = Workspace::new(&project.repo, folder, None);
    let known = workspace.and_then(|it| Ok((Needs::of(project, pins, &it, scratch)?, it)));
    let rules: [(_, _, Judge); 5] = [
        ("programs", "program", programs),
        ("models", "model", models),
        ("devices", "device", devices),
        ("ccache", "program", ccache),
        ("disk", "folder", disk),
    ];
    let judge = |(name, noun, judge): (_, _, Judge)| {
        rule(name, noun, |finding| {
            let (needs, workspace) = known.as_ref().map_err(Error::clone)?;
            judge(finding, needs, workspace)
        })
    };
    rules.map(judge).into()
}

fn programs(finding: &mut FindingBuilder, needs: &Needs, _: &Workspace) -> Result<()> {
    finding.compared(needs.programs.len());
    for (name, _) in needs.programs.iter().filter(|(_, is_there)| !**is_there) {
        finding.fail(
            format!("`{name}` is missing, or can't be run"),
            format!("install it, or fix the command in pins.toml; {ELSEWHERE}"),
        );
    }
    Ok(())
}

fn models(finding: &mut FindingBuilder, needs: &Needs, workspace: &Workspace) -> Result<()> {
    if workspace.models.is_none() && !needs.models.is_empty() {
        return Err(Error::invalid("the gate reads models, and no folder of them is given")
            .hint(format!("pass --models DIR, or set ONEBIT_PINS_MODELS; {ELSEWHERE}")));
    }
    finding.compared(needs.models.len());
    for error in needs.models.values().filter_map(|found| found.as_ref().err()) {
        finding.fail(error.to_string(), "put the right file in the models folder");
    }
    Ok(())
}

fn devices(finding: &mut FindingBuilder, needs: &Needs, _: &Workspace) -> Result<()> {
    for (name, files) in &needs.devices {
        let is_usable = |file: &&std::path::PathBuf| {
            access(*file, AccessFlags::R_OK | AccessFlags::W_OK).is_ok()
        };
        match files.as_ref().map(|files| (files.iter().find(is_usable), files.first())) {
            None => {
                finding.note(format!(
                    "{name}: no device file is known for it, so only a run can tell"
                ));
                continue;
            }
            Some((Some(file), _)) => {
                finding.note(format!("{name}: {} can be opened", file.display()))
            }
            Some((None, Some(file))) => finding.fail(
                format!("{name}: this user may not open {}", file.display()),
                "add the runner's user to the group of that file, often `render`",
            ),
            Some((None, None)) => finding.fail(
                format!("{name}: this machine has no device file for it"),
                format!("install its driver, or pass the device into the container; {ELSEWHERE}"),
            ),
        }
        finding.compared(1);
    }
    Ok(())
}

/// It only saves time, so its absence is no failure.
fn ccache(finding: &mut FindingBuilder, needs: &Needs, _: &Workspace) -> Result<()> {
    match needs.has_ccache {
        Some(true) => finding.compared(1),
        Some(false) => finding
            .note("each change is built from an empty folder; install ccache to make that quick"),
        None => {}
    }
    Ok(())
}

fn disk(finding: &mut FindingBuilder, _: &Needs, workspace: &Workspace) -> Result<()> {
    let folders = [&workspace.work, &workspace.source].into_iter();
    let existing: BTreeSet<&Path> =
        folders.filter_map(|it| it.ancestors().find(|it| it.exists())).collect();
    for folder in existing {
        let about = statvfs(folder).map_err(|cause| Error::io("ask about", folder, cause))?;
        #[allow(clippy::useless_conversion, reason = "the count has 32 bits on macOS")]
        let free = u64::from(about.blocks_available()).saturating_mul(about.fragment_size());
        let line = format!("{} has {} free", folder.display(), size(free));
        finding.compared(1);
        match free < LEAST_FREE {
            true => finding.fail(
                line,
                "free some space, or set ONEBIT_PINS_GATE_DIR to a folder on another disk",
            ),
            false => finding.note(line),
        }
    }
    Ok(())
}

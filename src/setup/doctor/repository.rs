//! The policy, the remotes that it names, and the workflow files.

use super::rule;
use crate::base::{Result, Visibility, parallel};
use crate::check::Finding;
use crate::git::{Cache, Snapshot};
use crate::pins::{Pin, Pins, Project};
use crate::setup::workflows::{self, FileState, GITEA_FOLDER, GITHUB_FOLDER};

pub fn policy(pins: &Pins) -> Finding {
    rule("policy", "pin", |finding| {
        finding.compared(pins.pins.len());
        for problem in &pins.problems {
            match problem.is_leftover {
                true => finding.note(problem.error.to_string()),
                false => finding.error(problem.error.clone()),
            }
        }
        let has_checks = pins.config.gate.as_ref().is_some_and(|gate| !gate.checks.is_empty());
        has_checks.then(|| crate::gate::configured(&pins.config)).transpose().map(drop)
    })
}

pub fn remotes(project: &Project, pins: &Pins, cache: &Cache) -> Finding {
    let reach = |pin: &Pin| -> Result<()> {
        pin.source.require_tip(cache)?;
        let upstream = pin.rules.fork.as_ref().map(|_| pin.upstream(&project.repo)).transpose()?;
        upstream.map_or(Ok(()), |(_, source)| source.require_tip(cache).map(drop))
    };
    rule("remotes", "remote", |finding| {
        for (pin, reached) in pins.pins.iter().zip(parallel::map(&pins.pins, reach)) {
            if reached.is_ok() && !pin.is_private() && pin.visibility(cache) == Visibility::Private
            {
                finding.note(format!(
                    "{} is private, because its remote needs credentials; `private = false` overrides that",
                    pin.name
                ));
            }
            finding.attempt_for(pin, |finding| reached.map(|()| finding.compared(1)));
        }
        for pair in &pins.pairs {
            let reached = pair.source.require_tip(cache).map_err(|error| error.about(&pair.name));
            finding.attempt(|finding| reached.map(|_| finding.compared(1)));
        }
        Ok(())
    })
}

pub fn workflows(index: &Snapshot, pins: &Pins) -> Finding {
    const UPDATE: &str = "onebit-pins init --workflows --update, then commit the files";
    rule("workflows", "file", |finding| {
        let forge = pins.config.ci.forge.unwrap_or_default();
        let folder = workflows::folder(index, pins)?;
        for file in workflows::compare(index, pins)? {
            let path = &file.path;
            finding.compared(1);
            if let (FileState::Edited, Some(defect)) = (file.state, file.defect(forge)) {
                finding.fail(
                    format!("{path} is out of date: {defect}"),
                    "move your edited file away, run `onebit-pins init --workflows`, and edit the new one",
                );
                continue;
            }
            if pins.config.gate.is_some() && file.waits_for_gate() {
                let fix = match file.state {
                    FileState::Edited => "add --no-require-gate to its `onebit-pins check`",
                    _ => UPDATE,
                };
                let fault =
                    "its `check` lacks --no-require-gate, so it fails until the gate has run";
                finding.fail(format!("{path} is out of date: {fault}"), fix);
                continue;
            }
            match file.state {
                FileState::Missing => finding.fail(format!("{path} is missing"), UPDATE),
                FileState::Outdated if folder == GITEA_FOLDER && path.starts_with(GITHUB_FOLDER) => {
                    finding.fail(format!("Gitea ignores {path}, because there is a {folder}"), UPDATE);
                }
                FileState::Outdated if !file.is_wanted() => {
                    finding.fail(format!("{path} is no longer called for"), UPDATE);
                }
                FileState::Outdated => finding.fail(format!("{path} is out of date"), UPDATE),
                _ if index.entry(path)?.is_none() => {
                    finding.fail(format!("{path} is not in git"), "commit it on the default branch");
                }
                FileState::Edited => finding.note(format!(
                    "{path} has been edited; `onebit-pins init --workflows --update` shows how it differs"
                )),
                FileState::Current => {}
            }
        }
        Ok(())
    })
}

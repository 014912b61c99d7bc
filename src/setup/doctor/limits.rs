//! The limits of a forge that no workflow file can get around.

use std::time::Duration;

use super::forge::Judge;
use crate::base::Result;
use crate::check::FindingBuilder;
use crate::config::ForgeKind;
use crate::forge::{Forge, ListedWorkflow};
use crate::gate;
use crate::pins::{Pins, Project};
use crate::setup::workflows::{self, APP_VARIABLE, FileState, GATE_MINUTES};

/// Each rule's name, what it compares, and its judge.
pub const RULES: [(&str, &str, Judge); 3] =
    [("actions", "workflow", actions), ("queue", "time-out", queue), ("forks", "fork", forks)];

/// The first version that starts one workflow when another has ended.
const OLDEST_GITEA: [u32; 2] = [1, 25];

fn actions(
    finding: &mut FindingBuilder,
    project: &Project,
    pins: &Pins,
    forge: &dyn Forge,
) -> Result<()> {
    let health = forge.health();
    if let Some(server) = health.version()?.as_deref().and_then(unfit_server) {
        finding.fail(
            format!("{server} starts no workflow on workflow_run, so no status would be set"),
            "use Gitea 1.25 or later, or run `check --pr N --status pins` and the gate from jobs of your own",
        );
        return Ok(());
    }
    if health.are_actions_off()? {
        finding.fail(
            "Actions are turned off for this repository, so no workflow runs",
            "turn them on in the repository's settings, and register a runner",
        );
        return Ok(());
    }
    let listed = health.workflows()?;
    let index = project.repo.index()?;
    let folder = workflows::folder(&index, pins)?;
    for file in workflows::compare(&index, pins)? {
        // The rule `workflows` has named the files that are missing here.
        if file.is_wanted() && file.state != FileState::Missing && file.path.starts_with(folder) {
            judge_state(finding, &file.path, &listed);
        }
    }
    Ok(())
}

/// The server's name, if its version shows that it lacks `workflow_run`.
fn unfit_server(version: &str) -> Option<String> {
    // Forgejo gives its own version, and then that of the Gitea which it came from.
    if version.contains("+gitea-") || version.to_lowercase().contains("forgejo") {
        return Some("Forgejo".to_owned());
    }
    let mut numbers = version.trim_start_matches('v').split('.').map(str::parse::<u32>);
    let release = [numbers.next()?.ok()?, numbers.next()?.ok()?];
    (release < OLDEST_GITEA).then(|| format!("Gitea {version}"))
}

fn judge_state(finding: &mut FindingBuilder, path: &str, listed: &[ListedWorkflow]) {
    const ENABLE: &str = "enable it on the repository's page of Actions";
    finding.compared(1);
    match listed.iter().find(|it| it.path == path).map(|it| &*it.state) {
        Some("active") => {}
        None | Some("deleted") => finding.fail(
            format!("the forge doesn't list {path}, so it never runs"),
            "push it to the default branch",
        ),
        Some("disabled_inactivity") => finding.fail(
            format!("{path} was disabled after 60 days without activity in the repository"),
            ENABLE,
        ),
        Some(state) => finding.fail(format!("{path} is disabled: its state is {state}"), ENABLE),
    }
}

fn queue(finding: &mut FindingBuilder, _: &Project, pins: &Pins, forge: &dyn Forge) -> Result<()> {
    let Some(gate) = pins.config.gate.as_ref().filter(|it| !it.checks.is_empty()) else {
        return Ok(());
    };
    let branch = forge.default_branch()?;
    let Some(waits) = forge.health().queue_minutes(&branch)? else { return Ok(()) };
    let needs = minutes_to_wait(gate::time_allowed(gate)?);
    finding.compared(1);
    if waits < needs {
        finding.fail(
            format!(
                "the merge queue of {branch} drops a pull request after {waits} minutes, \
                 and the gate may take {needs}"
            ),
            format!(
                "raise the queue's status check timeout to {needs} minutes, or give the gate's \
                 builds and checks a shorter `timeout`"
            ),
        );
    }
    Ok(())
}

/// The gate's job is stopped after [`GATE_MINUTES`], whatever its commands are allowed.
fn minutes_to_wait(allowed: Duration) -> u64 {
    allowed.as_secs().div_ceil(60).min(GATE_MINUTES)
}

/// An app's token is for one owner's repositories, and a sync pushes to the fork.
fn forks(finding: &mut FindingBuilder, _: &Project, pins: &Pins, forge: &dyn Forge) -> Result<()> {
    if forge.kind() == ForgeKind::Gitea {
        return Ok(());
    }
    let health = forge.health();
    let forks: Vec<_> = pins.pins.iter().filter(|pin| pin.rules.fork.is_some()).collect();
    finding.compared(forks.len());
    let foreign: Vec<_> =
        forks.iter().filter(|it| health.has_other_owner(&it.source.url)).collect();
    if foreign.is_empty() {
        return Ok(());
    }
    if forge.login()?.is_none() || health.has_variable(APP_VARIABLE)? {
        for pin in foreign {
            finding.fail(
                format!("the fork of {} has another owner, so an app's token can't push to it", pin.name),
                format!(
                    "move the fork to this repository's owner, or remove the variable {APP_VARIABLE} \
                     and store a personal token that reaches both as the secret {}",
                    pins.config.ci.secret_name()
                ),
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgejo_and_an_old_gitea_are_told_by_their_versions() {
        assert_eq!(unfit_server("13.0.2+gitea-1.22.0").as_deref(), Some("Forgejo"));
        assert_eq!(unfit_server("1.24.7").as_deref(), Some("Gitea 1.24.7"));
        for version in ["1.25.5", "1.26.0+dev-12-gabcdef", "2.0.0", "development"] {
            assert_eq!(unfit_server(version), None, "{version}");
        }
    }

    #[test]
    fn a_queue_need_not_outwait_the_job() {
        assert_eq!(minutes_to_wait(Duration::from_secs(61)), 2);
        assert_eq!(minutes_to_wait(Duration::MAX), GATE_MINUTES);
    }
}

//! The token, the labels and the rules of the default branch.

use crate::base::Result;
use crate::check::FindingBuilder;
use crate::ci::{GATE_LABEL, POLICY_LABEL, ROLLBACK_LABEL};
use crate::config::{ForgeKind, Globs};
use crate::forge::Forge;
use crate::git::Origin;
use crate::pins::{Pins, Project};

pub type Judge = fn(&mut FindingBuilder, &Project, &Pins, &dyn Forge) -> Result<()>;

/// Each rule's name, what it compares, and its judge.
pub const RULES: [(&str, &str, Judge); 3] =
    [("token", "right", token), ("labels", "label", labels), ("statuses", "status", statuses)];

fn token(
    finding: &mut FindingBuilder,
    project: &Project,
    pins: &Pins,
    forge: &dyn Forge,
) -> Result<()> {
    let name = forge.credentials().map(|it| it.name).unwrap_or_default();
    let login = match forge.login() {
        Err(error) if forge.is_token_refused() => {
            let fix = format!(
                "make a new one, and store it as the secret {}",
                pins.config.ci.secret_name()
            );
            finding.fail(format!("{name} is wrong or has expired: {error}"), fix);
            return Ok(());
        }
        login => login?,
    };
    finding
        .note(format!("{name} is that of {}", login.as_deref().unwrap_or("an app or a workflow")));
    finding.attempt(|finding| forge.open_pulls().map(|_| finding.compared(1)));
    let origin = Origin::of(&project.repo, project.cache()?.transport(), forge.credentials())?;
    match origin.may_push()? {
        true => finding.compared(1),
        false => finding.fail(
            format!("{name} may not push to this repository"),
            "give it write access to contents, pull requests and issues",
        ),
    }
    finding.note("only a write would show whether it may open pull requests and issues, so that wasn't tried");
    let real = forge.kind();
    let written = pins.config.ci.forge.unwrap_or_default();
    if real != written {
        finding.fail(
            format!(
                "the workflows are for `{}`, but this server is `{}`",
                written.key(),
                real.key()
            ),
            format!("onebit-pins init --workflows --update --forge {}", real.key()),
        );
    }
    Ok(())
}

fn labels(finding: &mut FindingBuilder, _: &Project, pins: &Pins, forge: &dyn Forge) -> Result<()> {
    let there = forge.labels()?;
    let of_gate = pins.config.gate.as_ref().map(|_| GATE_LABEL);
    for label in of_gate.into_iter().chain([ROLLBACK_LABEL, POLICY_LABEL]) {
        finding.compared(1);
        if !there.iter().any(|it| it.eq_ignore_ascii_case(label)) {
            finding.fail(
                format!("there is no label `{label}`"),
                "create it on the repository's page of labels, so that a person can add it",
            );
        }
    }
    Ok(())
}

fn statuses(
    finding: &mut FindingBuilder,
    _: &Project,
    pins: &Pins,
    forge: &dyn Forge,
) -> Result<()> {
    let branch = forge.default_branch()?;
    let required = forge.required_statuses(&branch)?;
    let patterns =
        Globs::try_from(required.clone()).ok().filter(|_| forge.kind() == ForgeKind::Gitea);
    for name in ["pins"].into_iter().chain(pins.config.gate.as_ref().map(|it| it.status_name())) {
        finding.compared(1);
        if !required.iter().any(|it| it == name) && !patterns.iter().any(|it| it.matches(name)) {
            finding.fail(
                format!("{branch} doesn't require the status `{name}`"),
                format!("add it to the required status checks in the rules of {branch}"),
            );
        }
    }
    if pins.config.gate.is_some() {
        finding.note(format!(
            "a stale status stays green from a push to {branch} until `recheck` has run; \
             a merge queue, or a rule that branches be up to date, closes that gap"
        ));
    }
    Ok(())
}

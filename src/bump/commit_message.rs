//! The message of a bump's commit.

use super::Plan;
use crate::base::{Result, escape};
use crate::check::REMOVAL_TRAILER;
use crate::config::CommitConfig;
use crate::git::Repo;
use crate::pins::{Direction, Move};

/// Keeps the message of a first bump after years to a size that tools can show.
const LISTED: usize = 1000;

fn subject(plan: &Plan) -> String {
    let verb = if plan.is_repoint {
        "Repoint"
    } else if plan
        .moves
        .iter()
        .any(|step| step.direction == Direction::Diverged && !step.loss_allowed)
    {
        "Move"
    } else if plan.is_rollback() {
        "Roll back"
    } else {
        "Bump"
    };
    let targets: Vec<String> = plan.moves.iter().map(target_of).collect();
    escape::for_github(&match &plan.moves[..] {
        [] if !plan.is_repoint => format!("Record a bad commit of {}", plan.name),
        [only] if only.to_tag.is_some() => format!("{verb} {}", target_of(only)),
        all if plan.is_repoint || all.iter().all(|step| step.pin == plan.name) => {
            format!("{verb} {}", targets.join(", "))
        }
        _ => format!("{verb} {}: {}", plan.name, targets.join(", ")),
    })
}

fn target_of(step: &Move) -> String {
    match (&step.from_tag, &step.to_tag) {
        (Some(from), Some(to)) => format!("{} {from} → {to}", step.pin),
        (None, Some(to)) => format!("{} to {to}", step.pin),
        (_, None) => format!("{} to {}", step.pin, step.to.short()),
    }
}

pub fn render(plan: &Plan, config: &CommitConfig, repo: &Repo) -> Result<String> {
    let mut paragraphs: Vec<Vec<String>> = Vec::new();
    for step in &plan.moves {
        let mut lines = vec![step.headline()];
        for (verb, commits) in step.listed() {
            // A private pin's list would say how its work is cut up, so it has the count alone.
            let public =
                commits.iter().filter_map(|commit| Some((commit.id, commit.subject.public()?)));
            lines.extend(
                public
                    .clone()
                    .take(LISTED)
                    .map(|(id, subject)| format!("  {verb}{} {subject}", id.short())),
            );
            lines.extend(
                public
                    .count()
                    .checked_sub(LISTED + 1)
                    .map(|more| format!("  and {} more", more + 1)),
            );
        }
        lines.extend(step.nested.iter().map(|it| format!("  its submodule {}", it.describe())));
        let templates = step.templates.iter().filter(|it| it.needs_person());
        lines.extend(templates.map(|it| format!("  {}", it.headline())));
        paragraphs.push(lines);
    }
    paragraphs.push(plan.remarks(plan.all_notes()));
    paragraphs.extend(plan.registry.as_ref().map(|diff| diff.lines()));
    let mut message = format!("{}{}\n", config.prefix, subject(plan));
    for lines in paragraphs.iter().filter(|lines| !lines.is_empty()) {
        message += "\n";
        message.extend(lines.iter().map(|line| escape::for_github(line) + "\n"));
    }
    let lost = plan.registry.iter().flat_map(|diff| diff.lost());
    let removals = lost.map(|name| escape::for_github(&format!("{REMOVAL_TRAILER}: {name}")));
    for trailer in removals.chain(sign_off(config, repo)?) {
        message = with_trailer(&message, &trailer);
    }
    Ok(message)
}

pub(super) fn sign_off(config: &CommitConfig, repo: &Repo) -> Result<Option<String>> {
    config.sign_off.then(|| Ok(repo.author()?.sign_off())).transpose()
}

/// Git reads trailers from the last paragraph alone, so all of them share it.
pub fn with_trailer(message: &str, trailer: &str) -> String {
    let last = message.trim_end().rsplit_once("\n\n").map_or("", |(_, last)| last);
    let is_ours = |key: &str| last.starts_with(&format!("{key}: "));
    let gap = if is_ours(REMOVAL_TRAILER) || is_ours("Signed-off-by") { "" } else { "\n" };
    format!("{message}{gap}{trailer}\n")
}

#[cfg(test)]
mod tests {
    use super::with_trailer;

    #[test]
    fn trailers_share_one_last_paragraph() {
        let first = with_trailer("Bump\n\nregistry: cpu 1\n", "Registry-Removes: Otter");
        assert_eq!(
            with_trailer(&first, "Signed-off-by: A <a@b>"),
            "Bump\n\nregistry: cpu 1\n\nRegistry-Removes: Otter\nSigned-off-by: A <a@b>\n"
        );
        assert_eq!(with_trailer("Signed-off-by: x\n", "Key: 1"), "Signed-off-by: x\n\nKey: 1\n");
    }
}

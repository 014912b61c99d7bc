//! The message of a bump's commit.

use super::Plan;
use crate::base::escape;
use crate::check::REMOVAL_TRAILER;
use crate::pins::Direction;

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
    let targets: Vec<String> =
        plan.moves.iter().map(|step| format!("{} to {}", step.pin, step.to.short())).collect();
    escape::for_github(&match (&plan.moves[..], plan.tag.as_ref().and_then(|tag| tag.public())) {
        ([], _) if !plan.is_repoint => format!("Record a bad commit of {}", plan.name),
        ([only], Some(tag)) => format!("{verb} {} to {tag}", only.pin),
        (all, _) if plan.is_repoint || all.iter().all(|step| step.pin == plan.name) => {
            format!("{verb} {}", targets.join(", "))
        }
        _ => format!("{verb} {}: {}", plan.name, targets.join(", ")),
    })
}

pub fn render(plan: &Plan) -> String {
    let mut paragraphs: Vec<Vec<String>> = Vec::new();
    for step in &plan.moves {
        let mut lines = vec![step.headline()];
        for (verb, commits) in [("", &step.gained), ("loses ", &step.lost)] {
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
        paragraphs.push(lines);
    }
    paragraphs.push(plan.remarks(plan.all_notes()));
    if let Some(diff) = &plan.registry {
        paragraphs.push(diff.lines());
        paragraphs.push(
            diff.lost().into_iter().map(|name| format!("{REMOVAL_TRAILER}: {name}")).collect(),
        );
    }
    let mut message = subject(plan) + "\n";
    for lines in paragraphs.iter().filter(|lines| !lines.is_empty()) {
        message += "\n";
        message.extend(lines.iter().map(|line| escape::for_github(line) + "\n"));
    }
    message
}

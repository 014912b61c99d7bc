//! `gate bisect`: the first bad commit, and a report to send upstream.

use serde::Serialize;

use super::{Page, Report, Tone, markdown};
use crate::base::text::count;
use crate::base::{Exit, PublicView, escape};
use crate::bisect::{Bisection, Regression, State, describe, percent};
use crate::bump::Bump;
use crate::gate::CellResult;

/// A bisection, with its report for upstream and the bump that followed it.
#[derive(Serialize)]
pub struct Bisected {
    #[serde(flatten)]
    pub found: Bisection,
    /// Markdown with nothing private in it. `None` when the pin itself is private, or the
    /// search is undecided.
    pub upstream_report: Option<String>,
    pub bump: Option<Bump>,
}

impl Bisected {
    pub fn of(found: Bisection, bump: Option<Bump>) -> Bisected {
        let upstream_report =
            found.public_view().filter(|_| found.undecided.is_none()).as_ref().map(upstream_report);
        Bisected { found, upstream_report, bump }
    }
}

impl Report for Bisected {
    fn write(&self, page: &mut Page) {
        let found = &self.found;
        let runs = format!("{}, {}", count(found.runs, "run"), count(found.builds, "build"));
        if let Some(why) = found.undecided {
            page.lead(
                Tone::Unsure,
                "cannot tell which commit:",
                format!("{} ({runs})", why.describe()),
            );
            for (pin, chance) in
                found.likeliest.pins.iter().filter(|_| !found.moved_with.is_empty())
            {
                page.line(format!("  {:>6} {pin}, all its commits together", percent(*chance)));
            }
            for it in &found.likeliest.commits {
                let (chance, commit) = (percent(it.probability), &it.commit);
                page.line(format!(
                    "  {chance:>6} {} {} {}",
                    it.pin,
                    commit.id.short(),
                    commit.subject
                ));
            }
            return page.lead(Tone::Quiet, "hint:", why.advice());
        }
        match &found.first_bad {
            Some(commit) => page.lead(
                Tone::Bad,
                "first bad commit:",
                format!("{} {} {} ({runs})", found.pin, commit.id, commit.subject),
            ),
            None => {
                page.lead(
                    Tone::Unsure,
                    "cannot tell which commit:",
                    format!("{} ({runs})", doubt(&found.moved_with, found.suspects.len())),
                );
                found.suspects.iter().for_each(|commit| {
                    page.line(format!("  {} {} {}", found.pin, commit.id.short(), commit.subject))
                });
            }
        }
        for (side, state) in [("good:", &found.good), ("bad: ", &found.bad)] {
            let trial = found.trials.iter().find(|trial| trial.pins == *state);
            let tally = trial.map(|trial| trial.tally).unwrap_or_default();
            let runs = count(tally.runs() as usize, "run");
            page.line(format!(
                "  {side} {} (failed {} of {runs})",
                describe(state),
                tally.failures
            ));
        }
        page.line(format!("  confidence: {}", percent(found.confidence)));
        for cell in &found.failures {
            page.line(format!("  {}: {}", cell.name, cell.summary));
            cell.log.iter().for_each(|log| {
                page.line(format!("    log: {}", found.folder.join(log).display()))
            });
        }
        if let Some(report) = &self.upstream_report {
            page.line("");
            page.lead(Tone::Quiet, "To send upstream:", "");
            page.line("");
            page.lines(report);
        }
        if let Some(bump) = &self.bump {
            page.line("");
            super::bump::write_bump(page, bump);
        }
    }

    fn exit(&self) -> Exit {
        let found = if self.found.first_bad.is_some() { Exit::Fine } else { Exit::CannotTell };
        found.max(self.bump.as_ref().map(Bump::exit).unwrap_or_default())
    }
}

fn doubt(moved_with: &[String], suspects: usize) -> String {
    match (moved_with, suspects) {
        ([], 1) => "history was rewritten, and its new line fails from its start".to_owned(),
        ([], suspects) => {
            format!("it is one of these {suspects}, and all but the last don't build")
        }
        (others, _) => format!(
            "it builds only if {} moves with it, so either may be to blame",
            others.join(" and ")
        ),
    }
}

fn upstream_report(found: &Regression) -> String {
    let link = |id| markdown::commit(id, found.page.as_deref());
    let pins = |state: &State| escape::markdown(&describe(state));
    let mut text = match found.first_bad {
        Some(commit) => format!(
            "## Regression at {}\n\nBisecting shows that this is the first commit that fails:\n\n",
            link(commit)
        ),
        None => format!(
            "## Regression near {}\n\nBisecting couldn't name one commit: {}.\n\n",
            link(found.bad[&found.pin]),
            escape::markdown(&doubt(&found.moved_with, found.suspects.len()))
        ),
    };
    text += &markdown::list(
        found
            .suspects
            .iter()
            .map(|it| format!("{} {}", link(it.id), escape::markdown(&it.subject.to_string()))),
        30,
    );
    let works = if found.is_build_failure { "builds" } else { "passes" };
    text += &format!("\nIt {works} at {}, and fails at {}.\n", pins(&found.good), pins(&found.bad));
    text.extend(found.failures.iter().take(5).map(|cell| failure(cell.as_ref(), found)));
    text
}

fn failure(cell: Option<&CellResult>, found: &Regression) -> String {
    let Some(cell) = cell else {
        return "\nIt fails in a build with private code, whose output can't be shown.\n"
            .to_owned();
    };
    let mut facts = vec![cell.summary.clone()];
    facts.extend(cell.conditions.device.iter().map(|device| {
        format!("device: {device} {}", cell.device_description.as_deref().unwrap_or_default())
    }));
    facts.extend(
        cell.conditions
            .models
            .iter()
            .map(|(name, digest)| format!("model: {name}, sha256 {digest}")),
    );
    facts.extend(cell.conditions.toolchain.iter().map(|line| format!("machine: {line}")));
    facts.extend(cell.failed.iter().map(|case| format!("failed: {case}")));
    let commands = found.commands.get(&cell.name).into_iter().flatten().map(String::as_str);
    format!(
        "\n### {}\n\n{}{}{}",
        escape::markdown(&cell.name),
        markdown::text_list(&facts, 20),
        block(
            "These commands show it, from the root of our repository with the failing commit checked out",
            commands
        ),
        block("From its log", cell.log_tail.as_deref().unwrap_or_default().lines())
    )
}

/// Indented, since no text can end such a block as it could a fence.
fn block<'a>(title: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let text: String = lines.map(|line| format!("    {}\n", escape::line(line))).collect();
    if text.is_empty() { text } else { format!("\n{title}:\n\n{text}") }
}

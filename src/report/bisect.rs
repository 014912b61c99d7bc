//! `gate bisect`: the first bad commit, and a report to send upstream.

use serde::Serialize;

use super::{Page, Report, Tone, markdown};
use crate::base::text::count;
use crate::base::{Exit, PublicView, escape};
use crate::bisect::{Bisection, Doubt, PinCommits, Regression, Speeds, describe, percent};
use crate::bump::Bump;
use crate::gate::CellResult;

const CANNOT_TELL: &str = "cannot tell which commit:";

/// A bisection, with its report for upstream and the bump that followed it.
#[derive(Serialize)]
pub struct Bisected {
    #[serde(flatten)]
    pub found: Bisection,
    /// Markdown with nothing private in it. `None` when the pin itself is private, or when
    /// nothing shows that its new commits are at fault.
    pub upstream_report: Option<String>,
    pub bump: Option<Bump>,
}

impl Bisected {
    pub fn of(found: Bisection, bump: Option<Bump>) -> Bisected {
        let is_upstreams = found.undecided.is_none()
            && !matches!(found.doubt, Some(Doubt::Mixture | Doubt::InBase));
        let regression = if is_upstreams { found.public_view() } else { None };
        let upstream_report = regression.map(|it| upstream_report(&it, found.doubt));
        Bisected { found, upstream_report, bump }
    }
}

impl Report for Bisected {
    fn write(&self, page: &mut Page) {
        let found = &self.found;
        let spent = format!("{}, {}", count(found.runs, "run"), count(found.builds, "build"));
        if let Some(why) = found.undecided {
            page.lead(Tone::Unsure, CANNOT_TELL, format!("{} ({spent})", why.describe()));
            write_likeliest(page, found);
            return page.lead(Tone::Quiet, "hint:", why.advice());
        }
        if let Some(commit) = &found.first_bad {
            let named = format!("{} {} {} ({spent})", found.pin, commit.id, commit.subject);
            page.lead(Tone::Bad, "first bad commit:", named);
        }
        if let Some(doubt) = found.doubt {
            let why = explain(doubt, &found.moved_with, found.suspects.len());
            page.lead(Tone::Unsure, CANNOT_TELL, format!("{why} ({spent})"));
            if matches!(doubt, Doubt::Mixture | Doubt::InBase) {
                let advice = "name a newer commit whose pins pass with --base, and search again";
                return page.lead(Tone::Quiet, "hint:", advice);
            }
            for commit in &found.suspects {
                page.line(format!("  {} {} {}", found.pin, commit.id.short(), commit.subject));
            }
            for obstacle in &found.obstacles {
                page.line(format!("  skipped: a commit that {obstacle}"));
            }
        }
        write_evidence(page, found);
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

fn write_likeliest(page: &mut Page, found: &Bisection) {
    if !found.moved_with.is_empty() {
        for (pin, chance) in &found.likeliest.pins {
            page.line(format!("  {:>6} {pin}, all its commits together", percent(*chance)));
        }
    }
    for candidate in &found.likeliest.commits {
        let chance = percent(candidate.probability);
        let commit = &candidate.commit;
        page.line(format!(
            "  {chance:>6} {} {} {}",
            candidate.pin,
            commit.id.short(),
            commit.subject
        ));
    }
}

fn write_evidence(page: &mut Page, found: &Bisection) {
    for (side, pins) in [("good:", &found.good), ("bad: ", &found.bad)] {
        let trial = found.trials.iter().find(|trial| trial.pins == *pins);
        let tally = trial.map(|trial| trial.tally).unwrap_or_default();
        let runs = count(tally.runs() as usize, "run");
        page.line(format!("  {side} {} (failed {} of {runs})", describe(pins), tally.failures));
    }
    page.line(format!("  confidence: {}", percent(found.confidence)));
    for cell in &found.failures {
        page.line(format!("  {}: {}", cell.name, cell.summary));
        for line in speeds_before(&found.good_speeds, cell) {
            page.line(format!("    {line}"));
        }
        if let Some(log) = &cell.log {
            page.line(format!("    log: {}", found.folder.join(log).display()));
        }
    }
}

fn speeds_before(speeds: &Speeds, cell: &CellResult) -> Vec<String> {
    let speeds = speeds.get(&cell.name).into_iter().flatten();
    speeds
        .map(|(name, speed)| format!("{name} is {speed:.1} tok/s at the last good commit"))
        .collect()
}

fn explain(doubt: Doubt, moved_with: &[String], suspects: usize) -> String {
    let others = moved_with.join(" and ");
    match doubt {
        Doubt::Untestable => {
            format!("it is one of these {suspects}, and all but the last are neither good nor bad")
        }
        Doubt::MovesWithOthers => {
            format!("it can be tested only if {others} moves with it, so either may be to blame")
        }
        Doubt::Mixture => "the pins move together, and their old and new commits fail when mixed, \
                           perhaps only because they don't fit"
            .to_owned(),
        Doubt::InBase => "history was rewritten, and its new line fails from a change that the \
                          base has too"
            .to_owned(),
        Doubt::Rewritten => {
            "history was rewritten, and its new line fails from its start".to_owned()
        }
    }
}

fn upstream_report(found: &Regression, doubt: Option<Doubt>) -> String {
    let link = |id| markdown::commit(id, found.page.as_deref());
    let pins = |pins: &PinCommits| escape::markdown(&describe(pins));
    let commit = found.first_bad.unwrap_or(found.bad[&found.pin]);
    let mut text = match doubt {
        None => format!(
            "## Regression at {}\n\nBisecting shows that this is the first commit that fails:\n\n",
            link(commit)
        ),
        Some(doubt) => format!(
            "## Regression near {}\n\nBisecting couldn't name one commit: {}.\n\n",
            link(commit),
            escape::markdown(&explain(doubt, &found.moved_with, found.suspects.len()))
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
    facts.extend(speeds_before(&found.good_speeds, cell));
    if let Some(device) = &cell.conditions.device {
        let description = cell.device_description.as_deref().unwrap_or_default();
        facts.push(format!("device: {device} {description}"));
    }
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

//! `gate bisect`: the first bad commit, and a report to send upstream.

use std::path::PathBuf;

use serde::Serialize;

use super::{Page, Report, Tone, inert, markdown};
use crate::base::Exit;
use crate::base::text::count;
use crate::bump::Plan;
use crate::bump::bisect::{Bisection, State, describe};
use crate::gate::CellResult;

#[derive(Serialize)]
pub struct Bisected {
    #[serde(flatten)]
    pub found: Bisection,
    /// Markdown with nothing private in it. `None` when the pin itself is private.
    pub upstream_report: Option<String>,
    pub bump: Option<Plan>,
}

impl Bisected {
    pub fn of(found: Bisection) -> Bisected {
        let upstream_report =
            (!found.private_pins.contains(&found.pin)).then(|| upstream_report(&found));
        Bisected { found, upstream_report, bump: None }
    }
}

impl Report for Bisected {
    fn write(&self, page: &mut Page) {
        let found = &self.found;
        let runs = count(found.runs, "run");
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
                    format!("{} ({runs})", doubt(found)),
                );
                found.suspects.iter().for_each(|commit| {
                    page.line(format!("  {} {} {}", found.pin, commit.id.short(), commit.subject))
                });
            }
        }
        page.line(format!("  good: {}", describe(&found.good)));
        page.line(format!("  bad:  {}", describe(&found.bad)));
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
        if let Some(plan) = &self.bump {
            page.line("");
            super::bump::write_plan(page, plan);
        }
    }

    fn exit(&self) -> Exit {
        let found = if self.found.first_bad.is_some() { Exit::Fine } else { Exit::CannotTell };
        found.max(self.bump.as_ref().map(Plan::exit).unwrap_or_default())
    }
}

fn doubt(found: &Bisection) -> String {
    match (&found.moved_with[..], found.suspects.len()) {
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

fn upstream_report(found: &Bisection) -> String {
    let link = |id| markdown::commit(id, found.page.as_deref());
    let public = |state: &State| {
        let pins: State = state
            .iter()
            .filter(|(name, _)| !found.private_pins.contains(name))
            .map(|(name, id)| (name.clone(), *id))
            .collect();
        inert::markdown(&describe(&pins))
    };
    let mut text = match &found.first_bad {
        Some(commit) => format!(
            "## Regression at {}\n\nBisecting shows that this is the first commit that fails:\n\n",
            link(commit.id)
        ),
        None => format!(
            "## Regression near {}\n\nBisecting couldn't name one commit: {}.\n\n",
            link(found.bad[&found.pin]),
            inert::markdown(&doubt(found))
        ),
    };
    text += &markdown::list(
        found
            .suspects
            .iter()
            .map(|it| format!("{} {}", link(it.id), inert::markdown(&it.subject.to_string()))),
        30,
    );
    text +=
        &format!("\nIt passes at {}, and fails at {}.\n", public(&found.good), public(&found.bad));
    text.extend(found.failures.iter().take(5).map(|cell| failure(found, cell)));
    text
}

fn failure(found: &Bisection, cell: &CellResult) -> String {
    if cell.private {
        return "\nIt fails in a build with private code, whose output can't be shown.\n"
            .to_owned();
    }
    let local = |text: &str| without_folders(text, &found.local_folders);
    let mut facts = vec![local(&cell.summary)];
    facts.extend(cell.device.iter().map(|device| {
        format!("device: {device} {}", cell.device_description.as_deref().unwrap_or_default())
    }));
    facts
        .extend(cell.models.iter().map(|(name, digest)| format!("model: {name}, sha256 {digest}")));
    facts.extend(cell.toolchain.iter().map(|line| format!("box: {}", local(line))));
    facts.extend(cell.failed.iter().map(|case| format!("failed: {}", local(case))));
    // Indented, since no text can end such a block as it could a fence.
    let log: String = local(cell.log_tail.as_deref().unwrap_or_default())
        .lines()
        .map(|line| format!("    {}\n", inert::line(line)))
        .collect();
    let log = if log.is_empty() { log } else { format!("\nThe end of its log:\n\n{log}") };
    format!("\n### {}\n\n{}{log}", inert::markdown(&cell.name), markdown::text_list(&facts, 20))
}

fn without_folders(text: &str, folders: &[PathBuf]) -> String {
    let named = folders.iter().filter(|folder| folder.parent().is_some());
    let mut names: Vec<_> =
        named.map(|folder| folder.components().as_path().to_string_lossy()).collect();
    // One may be inside another.
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.iter().fold(text.to_owned(), |text, name| text.replace(&**name, "…"))
}

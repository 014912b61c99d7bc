//! The moves in a review: a line for each near the top, and their commits folded below.

use super::markdown::{end, folded, link, list, text_list};
use crate::base::escape;
use crate::base::text::count;
use crate::check::Check;
use crate::git::Commit;
use crate::pins::lfs::FileChange;
use crate::pins::nested::NestedMove;
use crate::pins::{Area, Move};

/// With what each loses, since that must not be missed.
pub(super) fn summary(moves: &[Move], limit: usize) -> Option<String> {
    let mut text = format!("### Moves\n\n{}", list(moves.iter().map(headline), limit.max(10)));
    for step in moves.iter().filter(|step| step.lost.iter().any(is_public)) {
        let lost = commit_list(step.lost.iter(), step.pages.old.as_deref(), limit.min(25));
        text += &format!("\n**Lost:** from {}\n\n{lost}", escape::markdown(&step.pin));
    }
    (!moves.is_empty()).then_some(text)
}

fn headline(step: &Move) -> String {
    let old_page = step.pages.old.as_deref();
    let new_page = step.pages.new.as_deref();
    let from = end(step.from, step.from_tag.as_deref(), old_page);
    let to = end(step.to, step.to_tag.as_deref(), new_page);
    let (old, new) =
        if step.gained.is_empty() { (step.to, step.from) } else { (step.from, step.to) };
    let compare = new_page.filter(|_| old_page == new_page && step.gone.is_none());
    let compare = compare
        .map(|page| format!(" ({})", link("compare", &format!("{page}/compare/{old}...{new}"))));
    format!(
        "**{}** {}, {}{}",
        escape::markdown(&step.pin),
        from.arrow_to(&to),
        step.describe(),
        compare.unwrap_or_default()
    )
}

pub(super) fn commits(check: &Check, limit: usize) -> Option<String> {
    let folds = check.moves.iter().zip(&check.areas).filter_map(|(step, areas)| {
        let title = format!("{}: {}", step.pin, count(step.gained.len(), "commit"));
        Some(content(step, areas, limit)).filter(|it| !it.is_empty()).map(|it| folded(&title, &it))
    });
    let folds: Vec<String> = folds.take(limit.max(1)).collect();
    (!folds.is_empty()).then(|| format!("### Commits\n\n{}", folds.join("\n")))
}

fn content(step: &Move, areas: &[Area], limit: usize) -> String {
    let old_page = step.pages.old.as_deref();
    let new_page = step.pages.new.as_deref();
    let mut parts = Vec::new();
    for area in areas.iter().take(limit) {
        let name = if area.folder.is_empty() { "the top folder" } else { &area.folder };
        let commits = area.commits.len();
        let watched = if area.is_watched { ", watched" } else { "" };
        let listed = commit_list(area.commits.iter().map(|&at| &step.gained[at]), new_page, limit);
        parts.push(format!("**{}** ({commits}{watched})\n\n{listed}", escape::markdown(name)));
    }
    if areas.len() > limit {
        parts.push(format!("… and {} more, cut to fit\n", count(areas.len() - limit, "folder")));
    }
    if areas.is_empty() {
        parts.push(commit_list(step.gained.iter(), new_page, limit));
    }
    let [listed, new, others] = FileChange::grouped(&step.files)
        .map(|(title, lines)| (title, text_list(&lines, limit.clamp(10, 40))));
    let nested: Vec<String> = step.nested.iter().map(NestedMove::describe).collect();
    let more = [
        (
            "Taken from upstream, outside the skipped paths",
            commit_list(step.taken.iter(), None, limit),
        ),
        ("Carried under new ids", commit_list(step.carried.iter(), old_page, limit)),
        listed,
        new,
        others,
        ("Its own submodules", text_list(&nested, limit.max(10))),
    ];
    parts.extend(
        more.iter()
            .filter(|it| !it.1.is_empty())
            .map(|(title, items)| format!("{title}:\n\n{items}")),
    );
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn is_public(commit: &Commit) -> bool {
    commit.subject.public().is_some()
}

/// The links have shortened ids, since whole ones would be a third of a long list.
fn commit_list<'a>(
    commits: impl Iterator<Item = &'a Commit>,
    page: Option<&str>,
    limit: usize,
) -> String {
    let item = |commit: &Commit| {
        let id = commit.id.short();
        let subject = escape::markdown(commit.subject.public()?);
        let shown = format!("`{id}`");
        Some(format!(
            "{} {subject}",
            page.map_or(shown.clone(), |it| link(&shown, &format!("{it}/commit/{id}")))
        ))
    };
    list(commits.filter_map(item).collect::<Vec<_>>().into_iter(), limit)
}

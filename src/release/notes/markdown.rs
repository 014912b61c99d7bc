//! The notes as Markdown, with as much detail as the body of a release has room for.

use super::Notes;
use super::hardware::Device;
use super::inventory::{Held, PinRow};
use crate::base::escape::markdown as text;
use crate::base::text::{clip, count};
use crate::check::changes::{Credited, PinChange, PullRequest};
use crate::ci::markdown::{commit, end, link, table};
use crate::git::Id;

/// In bytes. Gitea on MySQL has the least room: 64 KiB.
const BODY_LIMIT: usize = 65_000;

/// How much is shown. The rest is counted.
#[derive(Clone, Copy)]
struct Detail {
    /// Of each pin.
    commits: usize,
    /// How many pins get a section, and how long the other lists are.
    items: usize,
    /// Of the table.
    rows: usize,
}

/// The first that fits is taken. The table is cut last, as it has every pin's version.
const DETAILS: [Detail; 9] = [
    Detail { commits: 25, items: usize::MAX, rows: usize::MAX },
    Detail { commits: 10, items: usize::MAX, rows: usize::MAX },
    Detail { commits: 3, items: usize::MAX, rows: usize::MAX },
    Detail { commits: 3, items: 40, rows: usize::MAX },
    Detail { commits: 3, items: 15, rows: usize::MAX },
    Detail { commits: 0, items: 5, rows: usize::MAX },
    Detail { commits: 0, items: 5, rows: 200 },
    Detail { commits: 0, items: 5, rows: 50 },
    Detail { commits: 0, items: 0, rows: 0 },
];
const OWN_COMMITS: usize = 25;
const TAGS: usize = 10;

pub fn render(notes: &Notes) -> String {
    let mut page = String::new();
    for detail in DETAILS {
        page = with_detail(notes, detail);
        if page.len() <= BODY_LIMIT {
            break;
        }
    }
    page
}

fn with_detail(notes: &Notes, detail: Detail) -> String {
    let changes = &notes.changes;
    let architectures = changes.architectures.as_ref();
    let names = |names: Option<&Vec<String>>| {
        let names: Vec<String> = names.into_iter().flatten().map(|name| text(name)).collect();
        list(&names, detail.items)
    };
    let sections = [
        ("Changes", own_commits(notes, detail)),
        ("Advisories fixed", list(&advisories(&changes.pins), detail.items)),
        ("Architectures gained", names(architectures.map(|it| &it.gained))),
        ("Architectures lost", names(architectures.map(|it| &it.lost))),
        ("Pins that changed", changed_pins(notes, detail)),
        ("Held pins", list(&Vec::from_iter(notes.held.iter().map(held)), detail.items)),
        ("Tested on", list(&Vec::from_iter(notes.hardware.iter().map(device)), detail.items)),
        ("All pins", all_pins(notes, detail)),
    ];
    let mut page = opening(notes);
    for (title, content) in sections.iter().filter(|(_, content)| !content.is_empty()) {
        page += &format!("\n## {title}\n\n{content}");
    }
    page
}

fn opening(notes: &Notes) -> String {
    let name = |tag: &Option<String>, id: Id| tag.as_deref().map_or(commit(id, None), text);
    let this = name(&notes.tag, notes.changes.to);
    match notes.changes.from {
        Some(from) => {
            format!("What changed from {} to {this}.\n", name(&notes.previous_release, from))
        }
        None => format!("This is the first release, {this}.\n"),
    }
}

/// `items` are Markdown already.
fn list(items: &[String], limit: usize) -> String {
    let shown: String = items.iter().take(limit).map(|item| format!("- {item}\n")).collect();
    shown + &rest(items.len().saturating_sub(limit))
}

fn rest(more: usize) -> String {
    if more == 0 { String::new() } else { format!("- … and {more} more\n") }
}

fn own_commits(notes: &Notes, detail: Detail) -> String {
    let limit = OWN_COMMITS.min(detail.items);
    let mut lines = String::new();
    for it in notes.own_commits.iter().take(limit) {
        let pull_request = it.pull_request.as_ref().and_then(pull_link).unwrap_or_default();
        lines += &format!("- {} {}{pull_request}\n", commit(it.id, None), text(&it.subject));
    }
    lines + &rest(notes.own_commits.len().saturating_sub(limit) + notes.more_own_commits)
}

/// `None` where the number would be plain text, which a forge links to our own repository.
fn pull_link(pull: &PullRequest) -> Option<String> {
    let number = format!("#{}", pull.number);
    let linked = link(&number, pull.url.as_ref()?);
    (linked != number).then(|| format!(" ({linked})"))
}

fn advisories(pins: &[PinChange]) -> Vec<String> {
    let mut lines = Vec::new();
    for pin in pins {
        for advisory in &pin.advisories_fixed {
            let mut line = format!("{} in {}", text(&advisory.id.to_string()), text(&pin.name));
            if !advisory.summary.is_empty() {
                line += &format!(": {}", text(&advisory.summary));
            }
            lines.push(line);
        }
    }
    lines
}

fn changed_pins(notes: &Notes, detail: Detail) -> String {
    let pins = &notes.changes.pins;
    // Every pin of a first release is new, and the table has them.
    if notes.changes.from.is_none() {
        return String::new();
    }
    if pins.is_empty() {
        return "No pin changed.\n".to_owned();
    }
    let shown = pins.iter().take(detail.items);
    let mut parts: Vec<String> = shown.flat_map(|pin| pin_section(pin, detail)).collect();
    if pins.len() > detail.items {
        parts.push(format!("… and {} changed.\n", count(pins.len() - detail.items, "more pin")));
    }
    parts.join("\n")
}

fn pin_section(pin: &PinChange, detail: Detail) -> Vec<String> {
    let page = pin.url.as_deref();
    let old = pin.from.map(|id| end(id, pin.from_tag.as_deref(), page));
    let new = pin.to.map(|id| end(id, pin.to_tag.as_deref(), page));
    let lead = match (old, new) {
        _ if pin.private => "Private".to_owned(),
        (Some(old), Some(new)) => old.arrow_to(&new),
        (old, new) => old.or(new).map_or("Unknown".to_owned(), |only| only.describe()),
    };
    let compare = pin.compare.as_deref().map(|url| format!(" ({})", link("compare", url)));
    let unknown = if pin.error.is_some() { "; not all of it could be read" } else { "" };
    let mut parts = vec![
        format!("### {}\n", text(&pin.name)),
        format!("{lead}: {}{unknown}{}.\n", text(&pin.summary), compare.unwrap_or_default()),
    ];
    if !pin.tags.is_empty() {
        let mut tags = Vec::from_iter(pin.tags.iter().take(TAGS).map(|tag| text(&tag.to_string())));
        if pin.tags.len() > TAGS {
            tags.push(format!("and {} more", pin.tags.len() - TAGS));
        }
        parts.push(format!("Tags: {}.\n", tags.join(", ")));
    }
    let mut cut = pin.clone();
    cut.cut_to(detail.commits);
    let lists = [
        ("", &cut.commits),
        ("Taken from upstream, outside the skipped paths:\n\n", &cut.taken_commits),
        ("No longer included:\n\n", &cut.lost_commits),
    ];
    for (title, commits) in lists.into_iter().filter(|(_, commits)| !commits.is_empty()) {
        parts.push(title.to_owned() + &String::from_iter(commits.iter().map(credit)));
    }
    if cut.more_commits > 0 && detail.commits > 0 {
        parts.push(format!("… and {}.\n", count(cut.more_commits, "more commit")));
    }
    parts
}

fn credit(it: &Credited) -> String {
    let mut subject = &*it.subject;
    let pull_request = it.pull_request.as_ref().and_then(|pull| {
        let linked = pull_link(pull)?;
        subject = subject.strip_suffix(&format!(" (#{})", pull.number)).unwrap_or(subject);
        Some(linked)
    });
    format!(
        "- {} {}{}, by {}\n",
        short_link(it.id, it.page.as_deref()),
        text(subject),
        pull_request.unwrap_or_default(),
        text(&it.author)
    )
}

/// Its address has the shortened id, since whole ones would be a quarter of a long list.
fn short_link(id: Id, page: Option<&str>) -> String {
    let shown = commit(id, None);
    page.map_or(shown.clone(), |page| link(&shown, &format!("{page}/commit/{}", id.short())))
}

fn held(pin: &Held) -> String {
    let why = pin.why.as_ref().map(|why| format!(": {}", text(&clip(why, 400))));
    format!("**{}**{}", text(&pin.name), why.unwrap_or_default())
}

fn device(it: &Device) -> String {
    let name = match (&it.description, &it.device) {
        (Some(description), Some(device)) => format!("{description} ({device})"),
        (Some(name), None) | (None, Some(name)) => name.clone(),
        (None, None) => "The gate's machine".to_owned(),
    };
    format!("**{}**: {}", text(&clip(&name, 200)), text(&clip(&it.checks.join(", "), 400)))
}

fn all_pins(notes: &Notes, detail: Detail) -> String {
    if notes.all_pins.is_empty() {
        return String::new();
    }
    let heading = ["Pin", "Version", "Commit", "Date", "Change"].map(String::from).to_vec();
    let row = |pin: &PinRow| row(pin, notes.changes.pins.iter().find(|it| it.name == pin.name));
    let mut rows = vec![heading];
    rows.extend(notes.all_pins.iter().take(detail.rows).map(row));
    match notes.all_pins.len().saturating_sub(detail.rows) {
        0 => table(&rows),
        more => format!("{}\n… and {}.\n", table(&rows), count(more, "more pin")),
    }
}

fn row(pin: &PinRow, change: Option<&PinChange>) -> Vec<String> {
    let commit = match pin.commit {
        Some(id) => short_link(id, pin.url.as_deref()),
        None if pin.private => "private".to_owned(),
        None => "could not be read".to_owned(),
    };
    let change = match change {
        Some(PinChange { from_tag: Some(old), to_tag: Some(new), .. }) => format!("{old} → {new}"),
        Some(change) => change.summary.clone(),
        None => "unchanged".to_owned(),
    };
    let version = pin.version.as_deref().unwrap_or_default();
    vec![
        text(&pin.name),
        text(version),
        commit,
        pin.date.clone().unwrap_or_default(),
        text(&change),
    ]
}

//! `changes`: release notes, in Markdown.

use super::markdown::{commit, end, link, list, text_list};
use super::{Page, Report};
use crate::base::{Exit, escape};
use crate::check::changes::{Changes, PinChange};
use crate::git::Commit;

impl Report for Changes {
    fn write(&self, page: &mut Page) {
        let mut parts = vec![format!(
            "## Pins from {} to {}\n",
            commit(self.from, None),
            commit(self.to, None)
        )];
        if self.pins.is_empty() {
            parts.push("No pin changed.\n".to_owned());
        }
        parts.extend(self.pins.iter().flat_map(section));
        for (title, names) in
            self.architectures.iter().flat_map(|it| [("gained", &it.gained), ("lost", &it.lost)])
        {
            if !names.is_empty() {
                parts
                    .push(format!("### Architectures {title}\n\n{}", text_list(names, usize::MAX)));
            }
        }
        page.lines(&parts.join("\n"));
        for error in self.pins.iter().filter_map(|pin| Some(pin.error.clone()?.about(&pin.name))) {
            page.error(&error);
        }
    }

    fn exit(&self) -> Exit {
        Changes::exit(self)
    }
}

fn section(pin: &PinChange) -> Vec<String> {
    let page = pin.url.as_deref();
    let old = pin.from.map(|id| end(id, pin.from_tag.as_deref(), page));
    let new = pin.to.map(|id| end(id, pin.to_tag.as_deref(), page));
    let lead = match (old, new) {
        _ if pin.private => "Private".to_owned(),
        (Some(old), Some(new)) => old.arrow_to(&new),
        (old, new) => old.or(new).map(|only| only.describe()).unwrap_or_default(),
    };
    let compare = pin
        .compare
        .as_deref()
        .map(|url| format!(" ({})", link("compare", url)))
        .unwrap_or_default();
    let unknown = if pin.error.is_some() { "; its commits could not be read" } else { "" };
    let mut parts = vec![
        format!("### {}\n", escape::markdown(&pin.name)),
        format!("{lead}: {}{unknown}{compare}.\n", escape::markdown(&pin.summary)),
    ];
    let tags: Vec<String> = pin.tags.iter().map(|tag| escape::markdown(&tag.to_string())).collect();
    if !tags.is_empty() {
        parts.push(format!("Tags: {}.\n", tags.join(", ")));
    }
    let line = |it: &Commit| {
        format!("{} {}", commit(it.id, page), escape::markdown(&it.subject.to_string()))
    };
    let lists = [
        ("", &pin.commits),
        ("Taken from upstream, outside the skipped paths:\n\n", &pin.taken_commits),
        ("No longer included:\n\n", &pin.lost_commits),
    ];
    for (title, commits) in lists {
        if !commits.is_empty() {
            parts.push(title.to_owned() + &list(commits.iter().map(line), usize::MAX));
        }
    }
    parts
}

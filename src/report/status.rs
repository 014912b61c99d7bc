//! `status`: one table, with what doesn't fit in it below.

use super::{Page, Report, Tone};
use crate::base::text::{clip, count};
use crate::base::{Exit, Text, clock};
use crate::git::{CheckoutState, Id};
use crate::pins::floating::Floating;
use crate::pins::private_tree::PrivateRow;
use crate::pins::status::{Row, Status};
use crate::pins::undeclared::Undeclared;
use crate::pins::{Direction, Skipped};

/// A table whose rows take several lines each can be scanned only while it is this short.
const SCANNED_LINES: usize = 12;
/// The digits of an id in the brief table.
const BRIEF_ID: usize = 8;

impl Report for Status {
    fn write(&self, page: &mut Page) {
        let conflicts = self.problems.iter().filter_map(|it| Some((&*it.name, it.conflict?)));
        let rows =
            self.pins.iter().flat_map(|row| std::iter::once(cells(row)).chain(nested_cells(row)));
        let rows: Vec<_> =
            rows.chain(conflicts.clone().map(|(name, _)| conflict_cells(name))).collect();
        if !rows.is_empty() {
            let heading = ["PIN", "COMMIT", "AGE", "FOLLOWS", "TARGET", "STATE", "CHECKOUT"]
                .map(|it| (Tone::Strong, it.to_owned()));
            let table = [vec![heading.to_vec()], rows].concat();
            if page.lines_of_table(&table) > table.len().max(SCANNED_LINES) {
                write_brief(page, self);
            } else {
                page.table(&table);
            }
        } else if self.problems.is_empty() && self.undeclared.is_empty() {
            page.line("This repository has no pins.");
        }
        for (name, sides) in conflicts {
            let [ours, theirs] =
                [sides.ours, sides.theirs].map(|id| id.map_or("nothing".into(), Id::short));
            page.lead(
                Tone::Quiet,
                &format!("{name}:"),
                format!("our side has {ours}, and theirs {theirs}"),
            );
        }
        for row in &self.pins {
            let hold = row.hold.iter().map(|hold| match row.commit == Some(hold.commit) {
                true => format!("held: {}", hold.why),
                false => {
                    format!("held at {}, where it is not: the hold is stale", hold.commit.short())
                }
            });
            for note in hold.chain(Skipped::describe_all(&row.skipped)).chain(row.notes.clone()) {
                page.lead(Tone::Quiet, &format!("{}:", row.name), note);
            }
            if let Some(error) = &row.error {
                page.error(&error.clone().about(&row.name));
            }
        }
        write_undeclared(page, &self.undeclared);
        write_floating(page, &self.floating);
        write_private(page, &self.private);
        super::problems::write_problems(page, &self.problems);
    }

    fn exit(&self) -> Exit {
        Status::exit(self)
    }
}

fn write_undeclared(page: &mut Page, found: &[Undeclared]) {
    let (usable, others): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.error.is_none());
    if !usable.is_empty() {
        let names: Vec<&str> = usable.iter().map(|it| &*it.name).collect();
        page.line(format!(
            "Files have {} that pins.toml doesn't list: {}. `onebit-pins init --add` lists them.",
            count(usable.len(), "pin"),
            clip(&names.join(", "), 300)
        ));
    }
    if !others.is_empty() {
        page.line(format!(
            "Files have {} that can't be managed; `onebit-pins init --add` says why.",
            count(others.len(), "declaration")
        ));
    }
}

fn write_floating(page: &mut Page, inputs: &[Floating]) {
    const LISTED: usize = 20;
    for input in inputs.iter().take(LISTED) {
        let reason = input.reason.as_ref().map(|it| format!(", because: {it}")).unwrap_or_default();
        page.lead(Tone::Unsure, "floating", input.describe() + &reason);
    }
    if inputs.len() > LISTED {
        page.line(format!("--json lists {} more.", inputs.len() - LISTED));
    }
}

/// A line for each pin, with versions in place of ids, and a checkout only where it needs a look.
fn write_brief(page: &mut Page, status: &Status) {
    let id = |id: Option<Id>| id.map_or("?".to_owned(), |id| id.short()[..BRIEF_ID].to_owned());
    let plain = |text: &str| (Tone::Plain, text.to_owned());
    let heading = ["PIN", "AT", "AGE", "TARGET", "STATE"].map(|it| (Tone::Strong, it.to_owned()));
    let mut rows = vec![heading.to_vec()];
    let mut checkouts = Vec::new();
    for row in &status.pins {
        let at = row.pinned_tag.clone().or(row.value.clone()).unwrap_or_else(|| id(row.commit));
        let target = match row.tag.as_ref().and_then(Text::public) {
            _ if row.target.is_some() && row.target == row.commit => String::new(),
            Some(tag) => tag.to_owned(),
            None => id(row.target),
        };
        let age = row.age_seconds.map_or("?".to_owned(), clock::rough);
        let state = state(row, |commits| commits.to_string());
        rows.push(vec![plain(&row.name), plain(&at), plain(&age), plain(&target), state]);
        checkouts.push((row.name.clone(), row.checkout));
        for nested in &row.nested {
            checkouts.push((format!("{}/{}", row.name, nested.path), Some(nested.checkout)));
        }
    }
    for problem in status.problems.iter().filter(|it| it.conflict.is_some()) {
        rows.push([&problem.name, "?", "", "", "in a merge conflict"].map(plain).to_vec());
    }
    page.table(&rows);
    page.lead(
        Tone::Quiet,
        "`onebit-pins status NAME` shows what a pin follows, and its checkout.",
        "",
    );
    for (name, state) in checkouts {
        if let (Tone::Unsure, words) = checkout_cell(state) {
            page.lead(Tone::Quiet, &format!("{name}:"), format!("its checkout is {words}"));
        }
    }
}

fn conflict_cells(name: &str) -> Vec<(Tone, String)> {
    let cells = [name, "?", "", "", "", "in a merge conflict", ""];
    cells.map(|text| (Tone::Plain, text.to_owned())).to_vec()
}

fn nested_cells(row: &Row) -> impl Iterator<Item = Vec<(Tone, String)>> {
    row.nested.iter().map(|nested| {
        let name = format!("{}/{}", row.name, nested.path);
        let commit = nested.commit.short();
        let cells =
            [&*name, &*commit, "", "its parent", "", ""].map(|it| (Tone::Quiet, it.to_owned()));
        cells.into_iter().chain([checkout_cell(Some(nested.checkout))]).collect()
    })
}

fn checkout_cell(state: Option<CheckoutState>) -> (Tone, String) {
    match state {
        None => (Tone::Quiet, "-".to_owned()),
        Some(CheckoutState::Absent) => (Tone::Quiet, "absent".to_owned()),
        Some(CheckoutState::AtPin) => (Tone::Plain, "at the pin".to_owned()),
        Some(CheckoutState::Elsewhere { commit }) => {
            (Tone::Unsure, format!("at {}", commit.short()))
        }
        Some(CheckoutState::Edited { .. }) => (Tone::Unsure, "edited".to_owned()),
    }
}

fn cells(row: &Row) -> Vec<(Tone, String)> {
    let short = |id: Option<Id>| id.map_or("?".to_owned(), Id::short);
    let tag = row.tag.as_ref().map(|tag| format!(" {tag}")).unwrap_or_default();
    let value = row.value.as_ref().map(|value| format!(" {value}")).unwrap_or_default();
    vec![
        (Tone::Plain, row.name.clone()),
        (Tone::Plain, short(row.commit) + &value),
        (Tone::Plain, row.age_seconds.map_or("?".to_owned(), clock::rough)),
        (Tone::Plain, row.follows.clone()),
        (Tone::Plain, short(row.target) + &tag),
        state(row, |commits| count(commits, "commit")),
        checkout_cell(row.checkout),
    ]
}

fn state(row: &Row, commits: fn(usize) -> String) -> (Tone, String) {
    let behind = row.behind.unwrap_or(0);
    let ahead = row.ahead.unwrap_or(0);
    let (tone, words) = match row.direction {
        None if row.is_excused() => (Tone::Quiet, "not checked".to_owned()),
        None if row.exit() == Exit::Finding => (Tone::Bad, "broken".to_owned()),
        None if row.is_unread_model() => (Tone::Unsure, "not checked".to_owned()),
        None => (Tone::Unsure, "cannot tell".to_owned()),
        Some(Direction::Same) if row.is_branch => (Tone::Bad, "only a branch".to_owned()),
        Some(Direction::Same) if row.patches.is_some() && row.behind_branch > Some(0) => {
            let behind = commits(row.behind_branch.unwrap_or(0));
            (Tone::Unsure, format!("{behind} behind its branch"))
        }
        Some(Direction::Same) if !row.moved_tags.is_empty() => (Tone::Bad, "tag moved".to_owned()),
        Some(Direction::Same) if row.unfollowed_tag.is_some() => {
            (Tone::Unsure, "later tags".to_owned())
        }
        Some(Direction::Same) => (Tone::Good, "up to date".to_owned()),
        Some(Direction::Ahead) => (Tone::Unsure, format!("{} behind", commits(behind))),
        Some(Direction::Behind) => (Tone::Plain, format!("{} ahead", commits(ahead))),
        Some(Direction::Gone) => (Tone::Bad, "gone".to_owned()),
        Some(other) => (Tone::Unsure, format!("{}: {behind} behind, {ahead} ahead", other.name())),
    };
    let words = words
        + &row
            .patches
            .map(|patches| format!(", carries {}", count(patches, "patch")))
            .unwrap_or_default();
    if row.hold.is_some() { (Tone::Quiet, format!("held, {words}")) } else { (tone, words) }
}

fn write_private(page: &mut Page, rows: &[PrivateRow]) {
    if rows.is_empty() {
        return;
    }
    let cells = |row: &PrivateRow| {
        let state = match (row.behind, row.patches) {
            (Some(0), Some(patches)) => {
                format!("has the public pin, carries {}", count(patches, "patch"))
            }
            (Some(behind), Some(patches)) => format!(
                "{} behind the public pin, carries {}",
                count(behind, "commit"),
                count(patches, "patch")
            ),
            _ if row.public.is_none() => "has no public pin of this name".to_owned(),
            _ if row.public == row.private => "at the public pin".to_owned(),
            _ if row.error.is_none() => "not at the public pin".to_owned(),
            _ if row.error.as_ref().is_some_and(|it| it.exit() == Exit::Finding) => {
                "broken".to_owned()
            }
            _ => "cannot tell".to_owned(),
        };
        let lag = row.behind_pair.filter(|&lag| Some(lag) != row.behind);
        let state = state
            + &lag
                .map(|lag| format!("; {} behind the tested pair", count(lag, "commit")))
                .unwrap_or_default();
        let [public, private] =
            [row.public, row.private].map(|id| id.map_or("-".to_owned(), Id::short));
        [row.name.to_string(), public, private, state].map(|text| (Tone::Plain, text)).to_vec()
    };
    let heading = ["PIN", "PUBLIC", "PRIVATE", "STATE"].map(|it| (Tone::Strong, it.to_owned()));
    page.line("");
    page.table(
        &std::iter::once(heading.to_vec()).chain(rows.iter().map(cells)).collect::<Vec<_>>(),
    );
    for error in rows.iter().filter_map(|row| Some(row.error.clone()?.about(&row.name))) {
        page.error(&error);
    }
}

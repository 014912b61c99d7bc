//! `advisories`, and what a review says of them.

use super::markdown::text_list;
use super::{Page, Report, Tone};
use crate::base::text::count;
use crate::base::{Exit, Text};
use crate::check::Check;
use crate::pins::advisories::{Listed, Listing};

impl Report for Listing {
    fn write(&self, page: &mut Page) {
        for of_pin in self.advisories.chunk_by(|a, b| a.pin == b.pin) {
            let pin = &of_pin[0].pin;
            let is_public = of_pin[0].id.public().is_some();
            let remark = if is_public { "" } else { " (private)" };
            page.lead(Tone::Bad, pin, format!("has {}{remark}", advisories(of_pin.len())));
            for listed in of_pin {
                let [title, fix] = [title(listed), fix(listed)];
                if is_public {
                    page.line(title);
                    page.verbatim(fix);
                } else if page.is_confidential {
                    page.note(&title);
                    page.note(&fix);
                }
            }
        }
        for Listed { pin, id, why, .. } in &self.ignored {
            let why = why.as_ref().map(Text::to_string).unwrap_or_default();
            page.lead(Tone::Quiet, "ignored:", format!("{id} of {pin}: {why}"));
        }
        if !self.unchecked.is_empty() {
            page.lead(Tone::Unsure, "not checked:", self.unchecked.join(", "));
        }
        for error in &self.errors {
            page.error(error);
        }
        let found = advisories(self.advisories.len());
        let checked = format!("in {} checked", count(self.checked.len(), "pin"));
        let doubt = if self.errors.is_empty() { "" } else { "; cannot tell if there are more" };
        page.lead(Tone::of(self.exit()), &found, checked + doubt);
    }

    fn exit(&self) -> Exit {
        Listing::exit(self)
    }
}

fn advisories(number: usize) -> String {
    if number == 1 { "1 advisory".to_owned() } else { format!("{number} advisories") }
}

/// It reveals what is private.
fn title(listed: &Listed) -> String {
    let names = std::iter::once(&listed.id).chain(&listed.aliases);
    let names = Vec::from_iter(names.map(Text::reveal)).join(", ");
    match listed.summary.reveal() {
        "" => format!("  {names}"),
        summary => format!("  {names}: {summary}"),
    }
}

/// It reveals what is private.
fn fix(listed: &Listed) -> String {
    let (Some(commit), Some(command)) = (&listed.fixed_by, &listed.command) else {
        return "    no bump is known to fix it".to_owned();
    };
    let short = format!("{:.12}", commit.reveal());
    let name = listed.fixed_by_tag.as_ref().map_or(&*short, Text::reveal);
    format!("    fixed by {name}: {}", command.reveal())
}

/// The lines that name what the moves fix.
pub(super) fn fixed(check: &Check) -> Vec<String> {
    let rule = check.rules.iter().find(|finding| finding.rule == "advisories");
    rule.map(|finding| finding.news.clone()).unwrap_or_default()
}

pub(super) fn section(check: &Check, limit: usize) -> Option<String> {
    let fixed = fixed(check);
    let list = text_list(&fixed, limit.clamp(3, 25));
    (!fixed.is_empty()).then(|| format!("### Advisories\n\n{list}"))
}

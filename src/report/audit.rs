//! `audit`: a line per move, then the totals.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::count;
use crate::check::audit::{Audit, Audited};
use crate::pins::End;

impl Report for Audit {
    fn write(&self, page: &mut Page) {
        let row = |it: &Audited| {
            let old = End::plain(it.from, it.from_tag.as_deref());
            let new = End::plain(it.to, it.to_tag.as_deref());
            vec![
                (Tone::Quiet, it.commit.short()),
                (Tone::Plain, it.pin.clone()),
                (Tone::Plain, old.arrow_to(&new)),
                (
                    Tone::of(it.judged.exit),
                    format!(
                        "{}{}",
                        it.judged.summary,
                        if it.is_repoint { ", repointed" } else { "" }
                    ),
                ),
            ]
        };
        page.table(&self.moves.iter().map(row).collect::<Vec<_>>());
        let mut totals: Vec<String> = self
            .totals
            .iter()
            .map(|(direction, count)| format!("{count} {}", direction.name()))
            .collect();
        if self.cannot_tell > 0 {
            totals.push(format!("{} cannot tell", self.cannot_tell));
        }
        let moves = count(self.total, "move") + if totals.is_empty() { "" } else { ":" };
        page.lead(Tone::of(self.exit()), &moves, totals.join(", "));
        if self.cut_short {
            page.warning("this clone is shallow, so earlier moves were not seen");
            page.hint("run `git fetch --unshallow`, or give a range such as `HEAD~10..`");
        }
    }

    fn exit(&self) -> Exit {
        Audit::exit(self)
    }
}

//! `registry census`: the shares, the most wanted architectures, and the bumps that would map them.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::base::text::{clip, count};
use crate::registry::census::{Census, Coverage, Gain, LISTED, Prospect, Prospects};

/// Anyone can upload a model with any name for its architecture.
const LONGEST_NAME: usize = 60;

impl Report for Census {
    fn write(&self, page: &mut Page) {
        let coverage = &self.coverage;
        page.line(format!(
            "Counted {} on {}{}. The shares are of the {} with an architecture.",
            count(coverage.models as usize, "model"),
            clip(&self.date, 30),
            if self.complete { "" } else { ", which is not all of them" },
            coverage.with_architecture
        ));
        write_shares(page, coverage);
        write_unmapped(page, &self.prospects);
        page.line("");
        for gain in &self.prospects.bumps {
            write_gain(page, gain);
        }
        match (self.written, self.complete) {
            (true, true) => page.lead(Tone::Good, "wrote", &self.path),
            (true, false) => {
                page.lead(Tone::Unsure, "wrote", format!("{}, marked as incomplete", self.path));
            }
            (false, true) => page.lead(Tone::Good, &self.path, "is up to date"),
            (false, false) => page.lead(Tone::Unsure, &self.path, "is left as it was"),
        }
        for error in &self.prospects.unread {
            page.warning(format!("cannot tell what a bump would map: {}", error.with_fix()));
        }
        if let Some(error) = &self.error {
            page.error(error);
        }
    }

    fn exit(&self) -> Exit {
        Census::exit(self)
    }
}

fn heading(names: [&str; 3]) -> Vec<(Tone, String)> {
    names.map(|name| (Tone::Strong, name.to_owned())).to_vec()
}

fn share(models: u64, percent: f64) -> String {
    format!("{models} ({percent:.2}%)")
}

fn write_shares(page: &mut Page, coverage: &Coverage) {
    let row = |cells: [String; 3]| cells.map(|text| (Tone::Plain, text)).to_vec();
    let mut rows = vec![heading(["BACKEND", "MAPPED", "CHECKED"])];
    for (name, backend) in &coverage.per_backend {
        let mapped = share(backend.mapped, backend.mapped_pct);
        let checked = share(backend.checked, backend.checked_pct);
        rows.push(row([name.clone(), mapped, checked]));
    }
    let mapped = share(coverage.mapped_models, coverage.mapped_pct);
    let checked = share(coverage.checked_models, coverage.checked_pct);
    rows.push(row(["any".to_owned(), mapped, checked]));
    page.line("");
    page.table(&rows);
}

fn write_unmapped(page: &mut Page, prospects: &Prospects) {
    if prospects.unmapped.is_empty() {
        return;
    }
    let mut rows = vec![heading(["UNMAPPED", "MODELS", "A BUMP BRINGS IT"])];
    for unmapped in prospects.unmapped.iter().take(LISTED) {
        let (tone, answer) = match unmapped.bump {
            Prospect::Pinned => (Tone::Good, "the pin has it already"),
            Prospect::Yes => (Tone::Good, "yes"),
            Prospect::Upstream => (Tone::Unsure, "upstream has it"),
            Prospect::No => (Tone::Quiet, "no"),
            Prospect::Unknown => (Tone::Unsure, "cannot tell"),
        };
        rows.push(vec![
            (Tone::Plain, clip(&unmapped.tally.architecture, LONGEST_NAME)),
            (Tone::Plain, unmapped.tally.models.to_string()),
            (tone, answer.to_owned()),
        ]);
    }
    page.line("");
    page.table(&rows);
    if prospects.unmapped.len() > LISTED {
        page.line(format!("--json lists {} more.", prospects.unmapped.len() - LISTED));
    }
}

fn write_gain(page: &mut Page, gain: &Gain) {
    let subject = match &gain.command {
        Some(command) => format!("`{command}`"),
        None => {
            format!("{} at upstream's {}, which no bump takes yet,", gain.pin, gain.commit.short())
        }
    };
    let models = count(gain.models as usize, "more model");
    let names = clip(&gain.architectures.join(", "), 300);
    page.lead(Tone::Strong, &subject, format!("would map {models} ({:.2}%): {names}", gain.pct));
}

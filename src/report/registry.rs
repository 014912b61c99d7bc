//! The `registry` commands.

use std::path::Path;

use super::{Page, Report, Terminal, Tone, out_file};
use crate::base::text::count;
use crate::base::{Exit, Result};
use crate::registry::{BuildSummary, Diff, Explanation, GapCheck, Gaps, OutFile, PinCheck};

impl OutFile for Terminal {
    fn has_content(&self, path: &Path) -> bool {
        out_file::has_content(path)
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        self.write_out(path, text)
    }
}

impl Report for BuildSummary {
    fn write(&self, page: &mut Page) {
        let counts: Vec<String> =
            self.counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
        match (self.up_to_date, self.written) {
            (true, false) => page.lead(
                Tone::Good,
                &self.path,
                format!("matches the pinned sources: {}", counts.join(", ")),
            ),
            (_, true) => {
                page.lead(Tone::Good, "wrote", format!("{}: {}", self.path, counts.join(", ")))
            }
            (false, false) => {
                page.lead(Tone::Bad, &self.path, format!("is stale: {}", self.diff.shortfall()));
                page.hint("run `registry build`");
            }
        }
        for warning in &self.warnings {
            page.warning(&warning.message);
        }
        for name in &self.gaps {
            page.warning(Gaps::describe(name));
        }
        if !self.warnings.is_empty() {
            page.hint("`registry explain ARCH` gives the file and line");
        }
    }

    fn exit(&self) -> Exit {
        Exit::finding_if(!self.up_to_date && !self.written)
    }
}

impl Report for PinCheck {
    fn write(&self, page: &mut Page) {
        for source in &self.sources {
            let (tone, word) =
                if source.matches { (Tone::Good, "pass") } else { (Tone::Bad, "fail") };
            page.lead(tone, word, source.describe());
        }
        if self.exit() != Exit::Fine {
            page.hint("run `registry build`, and commit the file with the pin");
        }
    }

    fn exit(&self) -> Exit {
        Exit::finding_if(!self.passes())
    }
}

impl Report for GapCheck {
    fn write(&self, page: &mut Page) {
        for name in &self.found.gaps {
            page.lead(Tone::Bad, "fail", Gaps::describe(name));
        }
        match (self.found.reviewed, self.found.gaps.is_empty()) {
            (0, _) => page.lead(
                Tone::Quiet,
                "not-applicable",
                format!("no class is reviewed in {}", self.significant),
            ),
            (reviewed, true) => page.lead(
                Tone::Good,
                "pass",
                format!(
                    "{} compared; none has a row without a reason",
                    count(reviewed, "reviewed class")
                ),
            ),
            (_, false) => page.hint(&Gaps::advice(&self.significant)),
        }
    }

    fn exit(&self) -> Exit {
        Exit::finding_if(!self.passes())
    }
}

impl Report for Diff {
    fn write(&self, page: &mut Page) {
        for (source, change) in &self.sources {
            let [from, to] =
                [&change.from, &change.to].map(|id| id.as_deref().unwrap_or("nothing"));
            page.line(format!("{source}: {from:.12} → {to:.12}"));
        }
        match &self.lines()[..] {
            [_] if self.sources.is_empty() && self.counts.values().all(|it| it.from == it.to) => {
                page.line("registry: no change")
            }
            lines => {
                for line in lines {
                    page.line(line);
                }
            }
        }
    }
}

impl Report for Explanation {
    fn write(&self, page: &mut Page) {
        match self.conversion.as_ref().zip(self.converter_of.as_ref()) {
            None => page.lead(
                Tone::Strong,
                &self.architecture,
                "has no GGUF architecture: no pinned converter registers it",
            ),
            Some((conversion, backend)) => {
                page.lead(
                    Tone::Strong,
                    &self.architecture,
                    format!("→ {}, by the converter of {backend}", conversion.gguf),
                );
                for (index, at) in conversion.inheritance.iter().enumerate() {
                    let role = if index == 0 { "registered by" } else { "which inherits" };
                    let declares = if index + 1 == conversion.inheritance.len() {
                        ", which declares model_arch"
                    } else {
                        ""
                    };
                    page.line(format!("  {role} {} ({}:{}){declares}", at.class, at.file, at.line));
                }
                if let Some(why) = &conversion.unreachable {
                    page.lead(Tone::Unsure, "  unreachable:", why);
                }
                for choice in &conversion.chosen_at_run_time {
                    let at = &choice.at;
                    let verb = if choice.always { "always sets" } else { "may set" };
                    let value = if choice.gguf.is_empty() {
                        "a computed value".to_owned()
                    } else {
                        choice.gguf.join(" or ")
                    };
                    page.lead(
                        Tone::Unsure,
                        "  chosen at run time:",
                        format!("{} {verb} it to {value} ({}:{})", at.class, at.file, at.line),
                    );
                }
            }
        }
        let row = |backend: &crate::registry::Reason| {
            let state = if backend.on {
                (Tone::Good, "on".to_owned())
            } else {
                (Tone::Quiet, "off".to_owned())
            };
            vec![
                (Tone::Plain, format!("  {}", backend.name)),
                state,
                (Tone::Plain, backend.why.clone()),
            ]
        };
        page.table(&self.backends.iter().map(row).collect::<Vec<_>>());
    }
}

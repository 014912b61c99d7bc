//! What a command adds to a GitHub Actions run: annotations, a step summary and step outputs.

use std::io::Write;
use std::path::Path;

use super::review::{self, GateSection};
use crate::base::escape;
use crate::base::text::clip;
use crate::base::{Error, Exit, Result};
use crate::check::Check;
use crate::forge::CiEnvironment;

/// A summary may be 1 MiB, and a character is at most four bytes.
const SUMMARY_LIMIT: usize = 250_000;

/// What one command adds to a GitHub Actions job.
#[derive(Default)]
pub struct Actions {
    annotations: Vec<Annotation>,
    summary: Option<String>,
    outputs: Vec<(&'static str, String)>,
}

struct Annotation {
    level: &'static str,
    title: String,
    text: String,
}

impl Actions {
    pub fn outputs(outputs: Vec<(&'static str, String)>) -> Actions {
        Actions { outputs, ..Actions::default() }
    }

    pub fn with_output(mut self, name: &'static str, value: String) -> Actions {
        self.outputs.push((name, value));
        self
    }

    pub fn summary(summary: Option<String>) -> Actions {
        Actions { summary, ..Actions::default() }
    }

    pub fn of_check(check: &Check) -> Actions {
        if !CiEnvironment::get().is_github_actions {
            return Actions::default();
        }
        let mut actions = Actions {
            summary: Some(review::render(check, SUMMARY_LIMIT, GateSection::Included)),
            ..Actions::default()
        };
        for finding in check.rules.iter().filter(|finding| finding.outcome.exit() != Exit::Fine) {
            let lines: Vec<String> = finding
                .details
                .iter()
                .take(20)
                .chain(&finding.fixes)
                .map(|line| escape::line(line))
                .collect();
            let title = format!("{}: {}", finding.rule, finding.outcome.name());
            let level = if finding.outcome.exit() == Exit::Finding { "error" } else { "warning" };
            actions.annotations.push(Annotation { level, title, text: lines.join("\n") });
        }
        let moved: Vec<&str> = check.moves.iter().map(|step| &*step.pin).collect();
        let verdict = serde_json::json!(check.verdict).as_str().unwrap_or_default().to_owned();
        actions.outputs = vec![("verdict", verdict), ("moved", moved.join(" "))];
        actions
    }

    /// Does nothing outside Actions.
    pub fn emit(&self) -> Result<()> {
        if !CiEnvironment::get().is_github_actions {
            return Ok(());
        }
        for Annotation { level, title, text } in &self.annotations {
            let escape =
                |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
            let title = escape(title).replace(':', "%3A").replace(',', "%2C");
            // On stderr, so that stdout stays one document. The runner reads both.
            let _ = writeln!(std::io::stderr(), "::{level} title={title}::{}", escape(text));
        }
        // A value is one line, so it needs no delimiter and can't forge another output.
        append(
            CiEnvironment::get().output_file.as_deref(),
            &self
                .outputs
                .iter()
                .map(|(name, value)| format!("{name}={}\n", escape::line(value)))
                .collect::<String>(),
        )?;
        append(
            CiEnvironment::get().summary_file.as_deref(),
            &self.summary.as_ref().map(|text| clip(text, SUMMARY_LIMIT) + "\n").unwrap_or_default(),
        )
    }
}

fn append(path: Option<&Path>, text: &str) -> Result<()> {
    let Some(path) = path.filter(|_| !text.is_empty()) else { return Ok(()) };
    let file = std::fs::File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::io("append to", path, cause))
}

//! `demo`: each command with its story and its output.

use std::path::PathBuf;

use serde::Serialize;

use super::{Page, Report, Tone};

/// The result of `demo`.
#[derive(Serialize)]
pub struct Demo {
    pub folder: PathBuf,
    pub steps: Vec<DemoStep>,
}

/// One command of the demo, and what it printed.
#[derive(Serialize)]
pub struct DemoStep {
    pub story: &'static str,
    pub command: String,
    pub exit_code: Option<i32>,
    pub output: String,
}

impl Report for DemoStep {
    fn write(&self, page: &mut Page) {
        page.lead(Tone::Quiet, &format!("# {}", self.story), "");
        page.lead(Tone::Strong, &format!("$ {}", self.command), "");
        page.lines(&self.output);
        page.line("");
    }
}

impl Report for Demo {
    fn write(&self, page: &mut Page) {
        page.line(format!(
            "The repositories are yours to play in: cd {}",
            self.folder.join("engine").display()
        ));
    }
}

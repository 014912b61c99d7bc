//! What git printed.

use super::failure::Failure;

/// A git command that has ended.
pub struct Output {
    pub code: Option<i32>,
    /// `None` if it succeeded.
    pub failure: Option<Failure>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.failure.is_none()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end_matches('\n').to_owned()
    }

    pub fn failed_with(&self, failure: Failure) -> bool {
        self.failure == Some(failure)
    }

    /// What git said went wrong, on one line, without progress and boilerplate.
    pub fn complaint(&self) -> String {
        const NOISE: [&str; 10] = [
            "hint:",
            "% (",
            "Enumerating objects",
            "Total ",
            "Delta compression",
            "Please make sure you have",
            "and the repository exists",
            "filtering not recognized",
            "Could not read from remote repository",
            "failed to push some refs",
        ];
        let mut lines: Vec<&str> = (self.stderr.split(['\r', '\n']))
            .map(|line| line.trim().trim_start_matches("fatal: ").trim_start_matches("error: "))
            .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.contains(noise)))
            .take(8)
            .collect();
        lines.dedup();
        if lines.is_empty() { "git gave no reason".to_owned() } else { lines.join("; ") }
    }
}

/// The records of `-z` output.
pub fn records(output: &[u8]) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty()).map(String::from_utf8_lossy)
}

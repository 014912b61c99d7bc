//! *headers*: every file has the licence header. Also the `headers` command, over the work tree.

use serde::Serialize;

use super::{Change, Finding, FindingBuilder};
use crate::base::{Error, Exit, Result, disk};
use crate::config::Headers;
use crate::files::headers::{self, HeaderState};
use crate::git::{Edit, Id, Ignored, Repo};

pub const FIX_MISSING: &str = "onebit-pins headers fix";
pub const FIX_DOUBLED: &str = "delete the second copy of the header";
pub const FIX_UNKNOWN: &str =
    "add the file's type to `styles` or `exempt` under [headers] in pins.toml";

/// The files that lack the licence header, or were given it.
#[derive(Default, Serialize)]
pub struct HeaderReport {
    pub compared: usize,
    pub missing: Vec<String>,
    pub doubled: Vec<String>,
    pub unknown_type: Vec<String>,
    pub fixed: Vec<String>,
    /// Files that could not be read or fixed.
    pub errors: Vec<Error>,
}

impl HeaderReport {
    /// Tracked and unignored files, as they are on disk.
    pub fn of_work_tree(repo: &Repo, config: &Headers, fix: bool) -> Result<HeaderReport> {
        let mut survey = HeaderReport::default();
        for is_tracked in [true, false] {
            let mut paths = if is_tracked {
                repo.tracked_files()?
            } else {
                repo.untracked_files(Ignored::LeftOut)?
            };
            paths.dedup();
            for path in paths.into_iter().filter(|path| !config.exempt.matches_file(path)) {
                let file = repo.root().join(&path);
                if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
                    continue;
                }
                let content = match std::fs::read(&file) {
                    Ok(content) => content,
                    Err(cause) => {
                        survey.errors.push(Error::io("read", &file, cause));
                        continue;
                    }
                };
                match headers::judge(config, &path, &content) {
                    HeaderState::UnknownType if !is_tracked => {}
                    HeaderState::Missing if fix => {
                        survey.compared += 1;
                        match with_header(config, &path, content)
                            .and_then(|it| disk::write(&file, it))
                        {
                            Ok(()) => survey.fixed.push(path),
                            Err(error) => survey.errors.push(error),
                        }
                    }
                    verdict => survey.add(path, verdict),
                }
            }
        }
        Ok(survey)
    }

    fn add(&mut self, path: String, verdict: HeaderState) {
        self.compared += usize::from(verdict != HeaderState::Binary);
        match verdict {
            HeaderState::Missing => self.missing.push(path),
            HeaderState::Doubled => self.doubled.push(path),
            HeaderState::UnknownType => self.unknown_type.push(path),
            HeaderState::Present | HeaderState::Binary => {}
        }
    }

    pub fn exit(&self) -> Exit {
        let found = Exit::finding_if(
            [&self.missing, &self.doubled, &self.unknown_type].iter().any(|it| !it.is_empty()),
        );
        Exit::worst(self.errors.iter().map(Error::exit).chain([found]))
    }
}

fn with_header(config: &Headers, path: &str, content: Vec<u8>) -> Result<String> {
    let text = headers::ensure(Some(config), path, &disk::decode(path, content)?);
    match headers::judge(config, path, text.as_bytes()) {
        HeaderState::Present | HeaderState::Doubled => Ok(text),
        // Otherwise every run would add one more.
        _ => Err(Error::invalid(format!(
            "{path}: the header would lie past the lines that are read"
        ))
        .hint("raise `within` under [headers] in pins.toml")),
    }
}

pub fn judge(change: &Change<'_>) -> Finding {
    let mut finding = FindingBuilder::new("headers", "file");
    let Some(config) = &change.policy.config.headers else {
        return finding.finish("no header is configured");
    };
    finding.attempt(|finding| {
        let files = change
            .head
            .entries()
            .filter(|(path, entry)| entry.mode.is_file() && !config.exempt.matches_file(path));
        let (paths, blobs): (Vec<&str>, Vec<Id>) =
            files.map(|(path, entry)| (path, entry.id)).unzip();
        let mut survey = HeaderReport::default();
        change.head.repo().each_blob(&blobs, |index, content| {
            survey.add(paths[index].to_owned(), headers::judge(config, paths[index], content));
        })?;
        add_survey(finding, &survey);
        Ok(())
    });
    finding.finish("every file is exempt")
}

/// The rule, for files that are not in the repository yet.
pub(super) fn judge_edits(config: &Headers, edits: &[&Edit]) -> Finding {
    let mut survey = HeaderReport::default();
    for Edit { path, content } in edits {
        if let Some(bytes) = content.bytes().filter(|_| !config.exempt.matches_file(path)) {
            survey.add(path.to_string(), headers::judge(config, path, bytes));
        }
    }
    let mut finding = FindingBuilder::new("headers", "file");
    add_survey(&mut finding, &survey);
    finding.finish("every file is exempt")
}

fn add_survey(finding: &mut FindingBuilder, survey: &HeaderReport) {
    finding.compared(survey.compared);
    for path in &survey.missing {
        finding.fail(format!("{path} has no licence header"), FIX_MISSING);
    }
    for path in &survey.doubled {
        finding.fail(format!("{path} has the header twice"), FIX_DOUBLED);
    }
    for path in &survey.unknown_type {
        finding.fail(format!("{path} has no known comment style"), FIX_UNKNOWN)
    }
}

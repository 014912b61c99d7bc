//! The files and folders of the pin that our build or our includes name.

use std::collections::BTreeMap;

use regex::RegexBuilder;

use super::uses::is_build_file;
use crate::base::{Error, Result};
use crate::impact::code::is_source;
use crate::impact::finding::{Finding, Kind, Level};
use crate::impact::probe::{Probe, Subject};
use crate::impact::tree::Tree;

/// For each path of the old tree, the finding that its loss would be.
pub(super) struct NamedPaths(BTreeMap<String, Finding>);

impl NamedPaths {
    pub fn of(subject: &Subject<'_>) -> Result<NamedPaths> {
        let pin = subject.pin;
        // The first group is a folder that is surely the pin's. A clone is often named as it is.
        let mut sure = vec![regex::escape(&format!("${{{}_SOURCE_DIR}}", pin.name))];
        if pin.location.is_gitlink() {
            sure.push(regex::escape(pin.location.path()));
        }
        let project = regex::escape(pin.project());
        let pattern = format!(
            r"(?:^|[^0-9a-z_.-])(?:({})|{project})/([0-9a-z_+./-]*[0-9a-z_])([*$%{{]?)",
            sure.join("|")
        );
        let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build();
        let pattern =
            pattern.map_err(|cause| Error::invalid(cause.to_string()).about(&pin.name))?;
        let is_read = |path: &str| {
            (is_build_file(path) || is_source(path))
                && subject.is_user(path)
                && !subject.is_anothers(path)
        };
        let mut named = BTreeMap::new();
        for document in subject.ours.documents(is_read)? {
            let in_source = is_source(&document.path);
            for found in pattern.captures_iter(&document.text) {
                let Some(path) = found.get(2).filter(|_| found[3].is_empty()) else { continue };
                let line = document.text[document.lines_around(&path.range())].trim_start();
                let is_sure = found.get(1).is_some();
                let is_code = if in_source {
                    is_sure && line.starts_with('#') && line.contains("include")
                } else {
                    !line.starts_with('#') && !line.contains("://")
                };
                if !is_code || !subject.old.has(path.as_str()) {
                    continue;
                }
                // A script may ask whether it is there, and a missing folder of headers is no error.
                let may_ask =
                    ["if", "elif", "else", "[", "test "].iter().any(|it| line.starts_with(it));
                let is_needed =
                    subject.old.blob(path.as_str()).is_some() || line.contains("add_subdirectory");
                let level = Level::breaks_if(is_sure && is_needed && !may_ask);
                let finding = Finding::new(Kind::Path, path.as_str(), level, "is gone".to_owned());
                let known: &mut Finding = named.entry(path.as_str().to_owned()).or_insert(finding);
                known.level = known.level.min(level);
                known.used_at.push(document.position(path.start()));
            }
        }
        Ok(NamedPaths(named))
    }
}

impl Probe for NamedPaths {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        Ok(self.0.values().filter(|finding| !tree.has(&finding.name)).cloned().collect())
    }
}

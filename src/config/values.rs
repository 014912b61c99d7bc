//! Values that are checked as they are read, so that a bad one is reported with its line.

use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A length of time, such as "90s", "20m" or "3d".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Span, String> {
        const CENTURY: Duration = Duration::from_hours(24 * 36_500);
        let span = humantime::parse_duration(&text).ok().filter(|span| *span <= CENTURY);
        span.map(Span).ok_or(format!(
            "expected a length of time like \"90s\", \"20m\" or \"3d\", not `{text}`"
        ))
    }
}

impl From<Span> for String {
    fn from(span: Span) -> String {
        humantime::format_duration(span.0).to_string()
    }
}

/// Globs in which `*` also matches `/`. One that names a folder matches all that is in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    written: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }

    /// Matches the whole path, or the file's name alone.
    pub fn matches_file(&self, path: &str) -> bool {
        self.matches(path) || path.rsplit_once('/').is_some_and(|(_, name)| self.matches(name))
    }

    /// Test cases have brackets in their names, so one that is pasted whole must match as well.
    pub fn matches_case(&self, name: &str) -> bool {
        self.written.iter().any(|it| it == name) || self.matches(name)
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Globs, String> {
        let mut set = GlobSetBuilder::new();
        for glob in &written {
            let glob = glob.trim_end_matches('/');
            for form in [glob, &format!("{glob}/**")] {
                set.add(GlobBuilder::new(form).build().map_err(|cause| cause.to_string())?);
            }
        }
        Ok(Globs { set: set.build().map_err(|cause| cause.to_string())?, written })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Vec<String> {
        globs.written
    }
}

/// One glob for names, such as "v*".
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(globset::GlobMatcher);

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }

    pub fn written(&self) -> &str {
        self.0.glob().glob()
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &str {
        self.written().split(['*', '?', '[', '{', '\\']).next().unwrap_or_default()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.written() == other.written()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Pattern, String> {
        let glob = globset::Glob::new(&text).map_err(|cause| cause.to_string())?;
        Ok(Pattern(glob.compile_matcher()))
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> String {
        pattern.written().to_owned()
    }
}

/// A regular expression for one line of text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct LinePattern(pub regex::Regex);

impl TryFrom<String> for LinePattern {
    type Error = String;

    fn try_from(text: String) -> Result<LinePattern, String> {
        regex::Regex::new(&text).map(LinePattern).map_err(|cause| {
            // The earlier lines only draw the place.
            let why = cause.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            format!("`{text}` is not a regular expression: {why}")
        })
    }
}

impl From<LinePattern> for String {
    fn from(pattern: LinePattern) -> String {
        pattern.0.as_str().to_owned()
    }
}

/// When a bump's workflow runs: five fields of cron, in UTC, or "never".
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Schedule(String);

impl Schedule {
    /// `None` for a bump that is only started by hand.
    pub fn cron(&self) -> Option<&str> {
        Some(&*self.0).filter(|text| *text != "never")
    }
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Schedule, String> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "*/,- ".contains(c));
        match text == "never" || is_plain && text.split_whitespace().count() == 5 {
            true => Ok(Schedule(text)),
            false => Err(format!(
                "expected five cron fields like \"41 6 * * *\", or \"never\", not `{text}`"
            )),
        }
    }
}

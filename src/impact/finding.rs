//! One thing that this repository relies on, and that a move changes.

use serde::Serialize;

use crate::git::Id;

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Breaks,
    /// A person should see whether it matters.
    Look,
}

/// What a finding's name is the name of. Short lists start with the last, which no compiler reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Function,
    Type,
    Member,
    Enumerator,
    Macro,
    Variable,
    Header,
    /// A struct that bindings mirror.
    Layout,
    /// A CMake option that we set.
    Option,
    /// A CMake option that we leave at its default.
    Default,
    Target,
    /// A long flag of one of upstream's programs.
    Flag,
    /// A file or a folder of the pin's.
    Path,
    Patch,
    Licence,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub pin: String,
    pub kind: Kind,
    pub name: String,
    pub level: Level,
    /// What has happened to it, as the rest of a sentence that starts with its name.
    pub what: String,
    /// Our lines, each as "path:line".
    pub used_at: Vec<String>,
    /// The upstream commit that caused it.
    pub commit: Option<Id>,
    pub subject: Option<String>,
    /// Whether a build of this repository would fail on it.
    #[serde(skip)]
    pub is_compiled: bool,
}

impl Finding {
    pub(super) fn new(kind: Kind, name: &str, level: Level, what: String) -> Finding {
        Finding {
            pin: String::new(),
            kind,
            name: name.to_owned(),
            level,
            what,
            used_at: Vec::new(),
            commit: None,
            subject: None,
            is_compiled: false,
        }
    }

    /// Where two say that one file is gone, the graver stands, or else the one that says what it is.
    pub(super) fn explains(&self, other: &Finding) -> bool {
        match (self.kind == Kind::Path, other.kind == Kind::Path) {
            (false, true) => other.name.ends_with(&self.name) && self.level <= other.level,
            (true, false) => self.name.ends_with(&other.name) && self.level < other.level,
            _ => false,
        }
    }

    pub fn describe_with_commit(&self) -> String {
        let cause = self.commit.map(|commit| format!(", since {}", commit.short()));
        self.describe() + &cause.unwrap_or_default()
    }

    /// "`name` is gone (a.c:1, b.c:2 and 3 more)".
    pub fn describe(&self) -> String {
        const LISTED: usize = 2;
        let mut places = self.used_at[..self.used_at.len().min(LISTED)].join(", ");
        if self.used_at.len() > LISTED && self.kind == Kind::Patch {
            // Half a patch must not be dropped, so each hunk is named.
            let lines = self.used_at[1..].iter().filter_map(|it| it.rsplit(':').next());
            places = format!("{}, {}", self.used_at[0], Vec::from_iter(lines).join(", "));
        } else if self.used_at.len() > LISTED {
            places += &format!(" and {} more", self.used_at.len() - LISTED);
        }
        let places = if places.is_empty() { places } else { format!(" ({places})") };
        format!("{} {}{places}", self.name, self.what)
    }
}

impl Level {
    pub(super) fn breaks_if(is_sure: bool) -> Level {
        if is_sure { Level::Breaks } else { Level::Look }
    }
}

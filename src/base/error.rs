//! The one error type, and the exit codes that results and errors map to.

use std::path::Path;

use serde::Serialize;

use super::Text;

pub type Result<T> = std::result::Result<T, Error>;

/// Ordered so that the greatest of several outcomes is the one to exit with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Fine,
    CannotTell,
    Finding,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Fine => 0,
            Exit::Finding => 1,
            Exit::CannotTell => 2,
        }
    }

    pub fn finding_if(found: bool) -> Exit {
        if found { Exit::Finding } else { Exit::Fine }
    }

    pub fn worst(outcomes: impl IntoIterator<Item = Exit>) -> Exit {
        outcomes.into_iter().max().unwrap_or_default()
    }
}

/// What went wrong, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The request is understood, and the answer is no.
    Refused,
    /// The remote answered, and doesn't have the commit.
    Gone,
    /// Bad usage, or a file that can't be understood.
    Invalid,
    Unreachable,
    /// The answer needs the network, and `--offline` forbids it.
    Offline,
    /// The disk, the cache or a program failed us.
    System,
}

/// What happened, and what to do about it.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}{}", detail.as_ref().map(|said| format!(": {said}")).unwrap_or_default())]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// Another program's own words, which may be private.
    pub detail: Option<Text>,
    pub hint: Option<String>,
    #[serde(skip)]
    pub is_undecided: bool,
    /// Whether a server has said that there is no such repository, as it may of a private one too.
    #[serde(skip)]
    pub is_not_found: bool,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Error {
        Error {
            kind,
            message: message.into(),
            detail: None,
            hint: None,
            is_undecided: false,
            is_not_found: false,
        }
    }

    pub fn refused(message: impl Into<String>) -> Error {
        Error::new(Kind::Refused, message)
    }

    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(Kind::Invalid, message)
    }

    pub fn system(message: impl Into<String>) -> Error {
        Error::new(Kind::System, message)
    }

    pub fn io(action: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
        Error::system(format!("cannot {action} {}: {cause}", path.display()))
    }

    pub fn unknown_name<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Error {
        let known: Vec<&str> = known.into_iter().collect();
        let hint = match known.is_empty() {
            true => "there are none here".to_owned(),
            false => format!("known names: {}", known.join(", ")),
        };
        Error::invalid(format!("no {what} is named `{name}`")).hint(hint)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Error {
        self.hint = Some(hint.into());
        self
    }

    pub fn detail(mut self, detail: Text) -> Error {
        self.detail = Some(detail);
        self
    }

    /// Says which pin, file or step the error belongs to.
    pub fn about(mut self, subject: impl std::fmt::Display) -> Error {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// For a caller whose own question stays open, whatever the answer to this one was.
    pub fn cannot_tell(mut self) -> Error {
        self.is_undecided = true;
        self
    }

    /// On one line, for a note or a warning.
    pub fn with_fix(&self) -> String {
        let fix = self.hint.as_ref().map(|hint| format!("; to fix it: {hint}"));
        format!("{self}{}", fix.unwrap_or_default())
    }

    pub fn exit(&self) -> Exit {
        match self.kind {
            _ if self.is_undecided => Exit::CannotTell,
            Kind::Refused | Kind::Gone => Exit::Finding,
            _ => Exit::CannotTell,
        }
    }
}

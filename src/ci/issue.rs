//! An issue of ours that is open while something lasts, and closed once it is over.

use serde::Serialize;

use crate::base::text::clip;
use crate::base::{Result, escape};
use crate::forge::{Forge, Issue};

/// What the issue should be.
pub(super) enum Wanted<'a> {
    /// `text` gets the body so far, which is empty for a new issue.
    Open {
        title: &'a str,
        text: &'a dyn Fn(&str) -> String,
    },
    Closed {
        text: &'a str,
    },
}

/// Our issue, and what a run did to it.
#[derive(Serialize)]
pub struct KeptIssue {
    pub number: u64,
    pub url: String,
    pub change: IssueChange,
}

/// What a run did to our issue.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum IssueChange {
    Opened,
    Edited,
    Unchanged,
    Closed,
}

/// `marker` starts its body. Returns `None` if there is no open issue, and none is wanted.
pub(super) fn keep(
    forge: &dyn Forge,
    marker: &str,
    wanted: Wanted<'_>,
) -> Result<Option<KeptIssue>> {
    let (issue, change) = match (forge.find_issue(marker)?, wanted) {
        (None, Wanted::Closed { .. }) => return Ok(None),
        (None, Wanted::Open { title, text }) => {
            let title = clip(&escape::for_github(title), 256);
            (forge.create_issue(marker, &title, &text(""))?, IssueChange::Opened)
        }
        (Some(open), Wanted::Open { text, .. }) => match text(&open.body) {
            text if says(&open, marker, &text) => (open, IssueChange::Unchanged),
            text => (forge.edit_issue(open.number, marker, &text)?, IssueChange::Edited),
        },
        (Some(open), Wanted::Closed { text }) => {
            (forge.close_issue(open.number, marker, text)?, IssueChange::Closed)
        }
    };
    Ok(Some(KeptIssue { number: issue.number, url: issue.url, change }))
}

/// A forge may trim a body, and change its line ends.
fn says(issue: &Issue, marker: &str, text: &str) -> bool {
    issue.body.trim_start_matches(marker).trim().lines().eq(text.trim().lines())
}

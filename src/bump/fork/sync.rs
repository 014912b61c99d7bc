//! A sync of a fork as plain data, and how far its push got.

use serde::Serialize;

use crate::base::Text;
use crate::config::Strategy;
use crate::git::{Commit, Id};

/// What bringing upstream into a fork does.
#[derive(Clone, Serialize)]
pub struct Sync {
    pub pin: String,
    pub strategy: Strategy,
    /// The upstream commit that is brought in.
    pub upstream: Id,
    /// The patched branch, before and after.
    pub from: Id,
    pub to: Id,
    /// Conflicts that were settled for the fork's side.
    pub kept_ours: Vec<Text>,
    /// Patches that a rebase left out, because upstream has them.
    pub taken: Vec<Commit>,
    /// The upstream commit that the patches stood on, when upstream has since rewritten it.
    pub rewritten_from: Option<Id>,
    /// They keep the old tips of forced branches reachable.
    pub tags: Vec<String>,
    pub moves_mirror: bool,
    /// Whether some paths were left out, because another member of the pair is held.
    pub partial: bool,
    /// Why nothing is brought in, if a hold is the reason.
    pub held: Option<String>,
}

/// A sync, and what became of it.
#[derive(Serialize)]
pub struct SyncOutcome {
    #[serde(flatten)]
    pub sync: Sync,
    /// Whether any of its refs has been pushed.
    pub pushed: bool,
    /// Whether any has yet to be.
    #[serde(skip)]
    pub has_work: bool,
}

impl SyncOutcome {
    pub fn describe(&self) -> Vec<String> {
        match self.pushed && self.has_work {
            true => vec![format!(
                "the fork of {} is pushed in part; the next run completes it",
                self.sync.pin
            )],
            false => self.sync.describe(),
        }
    }
}

impl Sync {
    /// One that leaves the patched branch at `tip`.
    pub fn new(pin: &str, strategy: Strategy, upstream: Id, tip: Id) -> Sync {
        Sync {
            pin: pin.to_owned(),
            strategy,
            upstream,
            from: tip,
            to: tip,
            kept_ours: Vec::new(),
            taken: Vec::new(),
            rewritten_from: None,
            tags: Vec::new(),
            moves_mirror: false,
            partial: false,
            held: None,
        }
    }

    /// What it does, a fact per line.
    pub fn describe(&self) -> Vec<String> {
        if let Some(why) = &self.held {
            return vec![why.clone()];
        }
        let pin = &self.pin;
        let upstream = self.upstream.short();
        let mut lines = vec![match self.strategy {
            _ if self.partial => format!(
                "while its pair is held, the fork of {pin} {} upstream's {upstream} outside `skip_while_held`",
                if self.from == self.to { "already has" } else { "takes" }
            ),
            _ if self.from == self.to => {
                format!("the fork of {pin} already has upstream's {upstream}")
            }
            _ if self.to == self.upstream => {
                format!("the fork of {pin} moves to upstream's {upstream}, with no patch on top")
            }
            Strategy::Merge => {
                format!("the fork of {pin} merges upstream's {upstream}, as {}", self.to.short())
            }
            Strategy::Rebase => format!(
                "the fork of {pin} is rebased on upstream's {upstream}, as {}",
                self.to.short()
            ),
        }];
        lines.extend(self.rewritten_from.map(|old| {
            format!("upstream rewrote its history; the patches stood on {}", old.short())
        }));
        lines.extend(
            self.kept_ours
                .iter()
                .map(|path| format!("keeps the fork's side of a conflict in {path}")),
        );
        lines.extend(self.taken.iter().map(|patch| {
            format!("drops {} {}: upstream has taken it", patch.id.short(), patch.subject)
        }));
        lines.extend(
            self.tags.iter().map(|tag| format!("the tag {tag} keeps the old tip reachable")),
        );
        if self.moves_mirror {
            lines.push(format!("the mirror branch moves to {upstream}"));
        }
        lines
    }
}

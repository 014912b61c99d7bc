//! Finds out whether a remote can be read without credentials, and remembers it for offline runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use sha2::{Digest, Sha256};

use crate::base::disk;
use crate::base::mutex::lock;
use crate::git::anonymous::{self, Access};
use crate::git::{Id, Transport, Url};

/// The folder of the records, under the cache's root.
pub(super) const RECORDS: &str = "access";

/// What this run, and earlier ones, have learned of who may read each remote.
pub(super) struct AccessRecords {
    folder: PathBuf,
    transport: Arc<Transport>,
    by_url: Mutex<HashMap<Url, Arc<AccessAnswers>>>,
}

#[derive(Default)]
struct AccessAnswers {
    earlier: OnceLock<Option<Access>>,
    now: OnceLock<Access>,
    has_asked_early: AtomicBool,
}

impl AccessRecords {
    pub fn new(folder: PathBuf, transport: Arc<Transport>) -> AccessRecords {
        AccessRecords { folder, transport, by_url: Mutex::default() }
    }

    /// `None` if no run has asked.
    pub fn known(&self, url: &Url) -> Option<Access> {
        self.answers(url).now.get().copied().or_else(|| self.remembered(url))
    }

    /// Asks once in each run, since a repository can be made private or public at any time.
    pub fn fetch(&self, url: &Url) -> Access {
        *self.answers(url).now.get_or_init(|| {
            let remembered = self.remembered(url);
            let found = anonymous::fetch_access(&self.transport, &self.folder, url);
            let access = prefer_an_answer(found, remembered);
            if access != Access::Unknown && Some(access) != remembered {
                // A cache that we can't write is still good to read.
                let _ = disk::write_json(&self.record_of(url), &access);
            }
            access
        })
    }

    /// Asks before the run's first fetch from a remote that was open, since the answer has its refs.
    /// Returns where `name` is. Only "open" is recorded: any other answer waits for a fetch to work.
    pub fn fetch_early(&self, url: &Url, name: &str) -> Option<Id> {
        let answers = self.answers(url);
        let is_due = answers.now.get().is_none() && self.remembered(url) == Some(Access::Open);
        if !is_due
            || self.transport.offline
            || answers.has_asked_early.swap(true, Ordering::Relaxed)
        {
            return None;
        }
        let answer = anonymous::fetch_answer(&self.transport, &self.folder, url);
        if answer.access != Access::Open {
            return None;
        }
        answers.now.get_or_init(|| Access::Open);
        let mut refs = answer.refs.lines().filter_map(|line| line.split_once('\t'));
        Id::parse(refs.find(|(_, listed)| *listed == name)?.0)
    }

    /// Whether what is read from a remote with this access must stay out of our output.
    pub fn is_private(&self, access: Access) -> bool {
        // A repository that needs credentials itself is no public place.
        let is_closed = |url| matches!(self.fetch(url), Access::NeedsCredentials | Access::SshOnly);
        let own = &self.transport.own_remotes;
        let is_shown_to_all = matches!(access, Access::Open | Access::Gated);
        !is_shown_to_all && (own.is_empty() || !own.iter().all(is_closed))
    }

    fn answers(&self, url: &Url) -> Arc<AccessAnswers> {
        Arc::clone(lock(&self.by_url).entry(url.clone()).or_default())
    }

    fn remembered(&self, url: &Url) -> Option<Access> {
        let read = || disk::read_json(&self.record_of(url)).ok().flatten();
        *self.answers(url).earlier.get_or_init(read)
    }

    fn record_of(&self, url: &Url) -> PathBuf {
        self.folder.join(hex::encode(&Sha256::digest(url.to_string())[..8]))
    }
}

/// A server that is silent today has not changed what it answered before.
fn prefer_an_answer(found: Access, remembered: Option<Access>) -> Access {
    match found {
        Access::Open | Access::Gated | Access::NeedsCredentials => found,
        Access::SshOnly | Access::Unknown => remembered.unwrap_or(found),
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{NeedsCredentials, Open, SshOnly, Unknown};
    use super::prefer_an_answer;

    #[test]
    fn only_an_answer_replaces_an_answer() {
        assert_eq!(prefer_an_answer(NeedsCredentials, Some(Open)), NeedsCredentials);
        assert_eq!(prefer_an_answer(Open, Some(SshOnly)), Open);
        assert_eq!(prefer_an_answer(SshOnly, Some(Open)), Open);
        assert_eq!(prefer_an_answer(Unknown, Some(NeedsCredentials)), NeedsCredentials);
        assert_eq!(prefer_an_answer(Unknown, None), Unknown);
    }
}

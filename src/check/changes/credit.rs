//! Who wrote a pin's commits, and the pull requests that brought them in.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::base::text::{clip, own_regex};
use crate::base::{Result, Visibility, escape};
use crate::git::{Cache, Commit, History, Id, Objects, Url, is_on_hugging_face};
use crate::pins::fork::upstream_parent;
use crate::pins::{Move, Pin};

/// A commit, as release notes list it. Its text has no e-mail address.
#[derive(Clone, Serialize)]
pub struct Credited {
    pub id: Id,
    pub subject: String,
    pub author: String,
    pub pull_request: Option<PullRequest>,
    #[serde(skip)]
    pub is_merge: bool,
    /// The home page of a repository that has it.
    #[serde(skip)]
    pub page: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct PullRequest {
    pub number: u64,
    /// `None` if its repository has no home page that may be shown.
    pub url: Option<String>,
}

/// What a commit's message says of the change, by the habits of GitHub and Gitea.
#[derive(Debug, PartialEq)]
pub struct Title {
    pub text: String,
    pub pull_request: Option<u64>,
}

impl Title {
    pub fn of(message: &str) -> Title {
        static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                r"\AMerge pull request #(?<number>\d+) from \S+\s*(?<text>[^\r\n]*)",
                r"\AMerge pull request '(?<text>.*)' \(#(?<number>\d+)\) from ",
                r"\A(?<text>.*) \(#(?<number>\d+)\)[ \t]*(\r?\n|\z)",
            ]
            .map(own_regex)
        });
        let subject = message.lines().next().unwrap_or_default();
        let found = FORMS.iter().find_map(|form| form.captures(message));
        let text = found.as_ref().map(|it| &it["text"]).filter(|text| !text.is_empty());
        Title {
            text: clip(&escape::without_addresses(text.unwrap_or(subject).trim()), 200),
            pull_request: found.as_ref().and_then(|it| it["number"].parse().ok()),
        }
    }
}

impl PullRequest {
    pub fn in_repository(url: Option<&Url>, number: u64) -> PullRequest {
        let address = |url: &Url| {
            let folder = match url.host() {
                _ if is_on_hugging_face(url) => "discussions",
                Some("github.com") => "pull",
                // Every other forge leads from an issue's address to the pull request of that number.
                _ => "issues",
            };
            Some(format!("{}/{folder}/{number}", url.web_page()?))
        };
        PullRequest { number, url: url.and_then(address) }
    }
}

/// Reads the commits of one move of a public pin.
pub(super) struct Credits<'a> {
    cache: &'a Cache,
    objects: Objects,
}

/// A pull request's number, and the commit whose message has it.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mention {
    number: u64,
    commit: Id,
}

impl<'a> Credits<'a> {
    pub fn open(cache: &'a Cache, old: &Pin, new: &Pin, step: &Move) -> Result<Credits<'a>> {
        let upstream = new.upstream_source().filter(|_| !step.taken.is_empty());
        let mut remotes = vec![new.remote(cache), old.remote(cache)];
        remotes.extend(upstream.map(|source| source.remote(cache)));
        Ok(Credits { cache, objects: Objects::union_of(&Vec::from_iter(&remotes))? })
    }

    /// `commits` are in the history of `pin`, each before its parents.
    pub fn of(&self, pin: &Pin, commits: &[Commit]) -> Result<Vec<Credited>> {
        let mentions = self.mentions(commits)?;
        let own = Some(&pin.source.url);
        if pin.rules.fork.is_none() {
            return self.credit(commits, &mentions, own, |_| own);
        }
        let upstream = self.public_upstream(pin);
        let merged_in_fork = self.fetch_merged_in_fork(pin, commits, &mentions)?;
        self.credit(commits, &mentions, own, |mention| {
            if merged_in_fork.contains(&mention.commit) { own } else { upstream.as_ref() }
        })
    }

    /// `commits` are those of a fork's upstream, which the fork doesn't have.
    pub fn of_upstream(&self, fork: &Pin, commits: &[Commit]) -> Result<Vec<Credited>> {
        let upstream = self.public_upstream(fork);
        self.credit(commits, &self.mentions(commits)?, upstream.as_ref(), |_| upstream.as_ref())
    }

    fn public_upstream(&self, pin: &Pin) -> Option<Url> {
        let source = pin.upstream_source()?;
        (source.visibility(self.cache) == Visibility::Public).then_some(source.url)
    }

    fn credit<'u>(
        &self,
        commits: &[Commit],
        mentions: &HashMap<Id, Mention>,
        holder: Option<&Url>,
        repository_of: impl Fn(&Mention) -> Option<&'u Url>,
    ) -> Result<Vec<Credited>> {
        let page = holder.and_then(Url::web_page);
        let credit = |commit: &Commit| {
            let author = self.objects.authorship(commit.id)?.author.to_string();
            let mention = mentions.get(&commit.id);
            Ok(Credited {
                id: commit.id,
                subject: escape::without_addresses(&commit.subject.to_string()),
                author: clip(&escape::without_addresses(&author), 80),
                pull_request: mention
                    .map(|it| PullRequest::in_repository(repository_of(it), it.number)),
                is_merge: commit.parents.len() > 1,
                page: page.clone(),
            })
        };
        commits.iter().map(credit).collect()
    }

    fn mentions(&self, commits: &[Commit]) -> Result<HashMap<Id, Mention>> {
        let mut numbers = HashMap::new();
        for commit in commits {
            let title = Title::of(&self.objects.message(commit.id)?.to_string());
            numbers.extend(title.pull_request.map(|number| (commit.id, number)));
        }
        Ok(pull_requests_of(commits, &numbers))
    }

    /// The commits with which the forge merged a fork's own pull requests. Any other number in a
    /// fork is upstream's, and came with a merge or a cherry-pick.
    fn fetch_merged_in_fork(
        &self,
        pin: &Pin,
        commits: &[Commit],
        mentions: &HashMap<Id, Mention>,
    ) -> Result<HashSet<Id>> {
        let mut merged = HashSet::new();
        for commit in commits {
            let has_number = mentions.get(&commit.id).is_some_and(|it| it.commit == commit.id);
            if has_number
                && (commit.parents.len() > 1 || self.objects.authorship(commit.id)?.is_by_forge)
            {
                merged.insert(commit.id);
            }
        }
        let upstream = pin.upstream_source().filter(|_| !merged.is_empty());
        let (Some(upstream), Some(newest)) = (upstream, commits.first()) else { return Ok(merged) };
        let tip = upstream.require_tip(self.cache)?;
        let objects = Objects::union_of(&[&pin.remote(self.cache), &upstream.remote(self.cache)])?;
        let mut history = History::fetching(&objects);
        // A sync may have brought in a commit that upstream's followed branch lacks.
        for theirs in commits.iter().find_map(upstream_parent).into_iter().chain([tip]) {
            let ours = HashSet::<Id>::from_iter(history.difference(theirs, newest.id)?.only_new);
            merged.retain(|id| ours.contains(id));
        }
        Ok(merged)
    }
}

/// A commit's pull request is the one that it names, or else that of the merge that brought it in.
fn pull_requests_of(commits: &[Commit], numbers: &HashMap<Id, u64>) -> HashMap<Id, Mention> {
    let mut unseen: HashMap<Id, &Commit> = commits.iter().map(|it| (it.id, it)).collect();
    let mut found = HashMap::new();
    let mut stack: Vec<(Id, Option<Mention>)> =
        commits.iter().rev().map(|commit| (commit.id, None)).collect();
    while let Some((id, inherited)) = stack.pop() {
        let Some(commit) = unseen.remove(&id) else { continue };
        let mention = numbers.get(&id).map(|&number| Mention { number, commit: id }).or(inherited);
        found.extend(mention.map(|it| (id, it)));
        let Some((&first, merged)) = commit.parents.split_first() else { continue };
        let brought = if upstream_parent(commit).is_some() { None } else { mention };
        stack.extend(merged.iter().map(|&parent| (parent, brought)));
        // The first parent's history is walked first, since the merge didn't bring that in.
        stack.push((first, inherited));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::Title;

    #[test]
    fn a_title_is_read_in_each_forges_form() {
        for (message, text, number) in [
            ("Fix it (#12)\n\nSee (#3)", "Fix it", Some(12)),
            ("Revert \"Fix (#12)\" (#13)\r\n", "Revert \"Fix (#12)\"", Some(13)),
            ("Merge pull request #7 from a/b\n\nAdd otters\n", "Add otters", Some(7)),
            ("Merge pull request #7 from a/b\n", "Merge pull request #7 from a/b", Some(7)),
            ("Merge pull request 'It's new' (#8) from b into main", "It's new", Some(8)),
            ("Fixes #5 for me@example.org\n\nAnd (#6)", "Fixes #5 for me@…", None),
            ("", "", None),
        ] {
            assert_eq!(Title::of(message), Title { text: text.to_owned(), pull_request: number });
        }
    }
}

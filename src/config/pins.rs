//! The `[pins]`, `[pairs]` and `[groups]` tables.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::license::LicenseExpression;
use super::{Each, Follow, Globs, Place, Schedule, Span, ValuePattern};
use crate::git::{Id, RefName, RepoPath, Url};

/// The policy for one pin.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PinConfig {
    /// The submodule's path. The default is the pin's name.
    #[schemars(with = "Option<String>")]
    pub path: Option<RepoPath>,
    /// For a pin that is kept in a file, not in a gitlink.
    pub file: Option<FilePin>,
    /// For a list of pins in a JSON file. The other keys then hold for each entry.
    pub each: Option<Each>,
    /// With `each`: what holds for single entries, by their keys.
    pub entries: IndexMap<String, EntryConfig>,
    /// The repository of a file pin. A CMake declaration names its own.
    #[schemars(with = "Option<String>")]
    pub url: Option<Url>,
    /// The default is the branch in `.gitmodules`, or tags like the one in a pin's file, else the remote's HEAD.
    pub follow: Option<Follow>,
    /// Files of its releases whose address or hash no build file shows plainly.
    pub downloads: Vec<DownloadConfig>,
    /// Leaves the pin out of `bump --all` and of schedules. The default is true with `each`.
    pub manual: Option<bool>,
    /// Its bump merges itself once it is READY and has passed the gate.
    pub automerge: bool,
    /// For its workflow. The default is weekly.
    pub schedule: Option<Schedule>,
    /// Keeps the pin's subjects, paths and source text out of all output. The default is true
    /// if its remote needs credentials, and this repository's doesn't.
    pub private: Option<bool>,
    /// Lets a run without access report a private pin as "not checked here", never as passed.
    pub access_optional: bool,
    /// A bump takes the newest commit that is at least this old.
    pub min_age: Option<Span>,
    pub hold: Option<CommitNote>,
    /// A file that holds the pin while it names a commit, alone on a line among `#` comments.
    #[schemars(with = "Option<String>")]
    pub hold_file: Option<RepoPath>,
    /// Makes a hold count only while the pin is at its commit.
    pub ignore_stale_hold: bool,
    pub known_bad: Vec<KnownBad>,
    /// Commits that may be pinned although they are not on the followed ref.
    pub off_branch: Vec<CommitNote>,
    /// Commits that may be pinned although no tested pair names them.
    pub off_pair: Vec<CommitNote>,
    /// Paths that a commit must have before a bump takes it.
    #[schemars(with = "Vec<String>")]
    pub requires: Vec<RepoPath>,
    pub fork: Option<Fork>,
    /// A bump is skipped unless it changes one of these paths of the pinned repository.
    pub watch: Globs,
    pub after: Vec<After>,
    /// Our patches for it, in the order in which they apply. The default is each `*.patch` and
    /// `*.diff` that fits it.
    pub patches: Globs,
    pub impact: ImpactConfig,
    /// Its licence as an SPDX expression, where its files leave that unclear.
    #[schemars(with = "Option<String>")]
    pub license: Option<LicenseExpression>,
}

/// What holds for one entry of `each`, in place of what its table says.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EntryConfig {
    pub follow: Option<Follow>,
    pub manual: Option<bool>,
    pub automerge: Option<bool>,
    pub hold: Option<CommitNote>,
    pub known_bad: Vec<KnownBad>,
    pub off_branch: Vec<CommitNote>,
    #[schemars(with = "Option<String>")]
    pub license: Option<LicenseExpression>,
}

/// Narrows what `impact` compares for one pin.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImpactConfig {
    /// The names of findings that don't matter here.
    pub ignore: Globs,
    /// The pin's headers that count. The default is those that we include or bind.
    pub headers: Globs,
    /// Our files that use the pin. The default is all.
    pub users: Globs,
}

/// A command that regenerates files inside a bump's commit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct After {
    /// The program and its arguments. There is no shell.
    pub run: Vec<String>,
    /// The files that it may add, change or delete.
    pub writes: Globs,
    /// The default is ten minutes.
    pub timeout: Option<Span>,
    /// Variables of ours that it gets, beyond the base environment. `*` matches any text.
    #[serde(default)]
    pub pass_env: Globs,
    /// The submodules to check out for it. The default is all that aren't private.
    pub sources: Option<Vec<String>>,
}

/// Pins that move in one commit and one pull request, each to its own target.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub pins: Vec<String>,
    /// Leaves the group out of `bump --all` and of schedules.
    #[serde(default)]
    pub manual: bool,
    /// Its bump merges itself once it is READY and has passed the gate.
    #[serde(default)]
    pub automerge: bool,
    /// For its workflow. The default is weekly.
    pub schedule: Option<Schedule>,
    #[serde(default)]
    pub after: Vec<After>,
}

/// Where a pin's commit or tag is written. With only `path`, it is alone on a line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FilePin {
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// The key of the `key=value` line that has it.
    pub key: Option<String>,
    pub pattern: Option<ValuePattern>,
    /// A JSON Pointer to it, such as "/model/revision".
    pub json: Option<String>,
    /// The name that FetchContent, ExternalProject or CPM declares it under.
    pub cmake: Option<String>,
    /// The key whose value is a folder that the pinned commit must have.
    pub folder_key: Option<String>,
    /// The key whose value lists paths, in that folder, that the pinned commit must have.
    pub require_key: Option<String>,
}

/// A file that must exist at each version of a pin.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DownloadConfig {
    /// Its address, with `{tag}`, `{version}` or `{commit}` in it.
    pub url: String,
    pub hash: Option<HashPlace>,
}

/// Where a download's hash is written. With only `path`, it is alone on a line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HashPlace {
    #[schemars(with = "String")]
    pub path: RepoPath,
    /// The key of the `key=value` line that has it.
    pub key: Option<String>,
    pub pattern: Option<ValuePattern>,
    /// A JSON Pointer to it.
    pub json: Option<String>,
}

impl HashPlace {
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        Place::all_of(self.key.as_ref(), self.pattern.as_ref(), self.json.as_ref(), None)
    }

    pub fn place(&self) -> Place {
        self.places().next().unwrap_or(Place::Line)
    }
}

/// A commit, and the reason for singling it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommitNote {
    #[schemars(with = "String")]
    pub commit: Id,
    pub why: String,
}

/// A commit that no bump may bring in, until it can bring the fix with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownBad {
    #[schemars(with = "String")]
    pub commit: Id,
    pub why: String,
    /// The commit that fixes it.
    #[schemars(with = "Option<String>")]
    pub fixed_by: Option<Id>,
}

/// Marks the followed branch as our patches on top of another repository's history.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    #[schemars(with = "String")]
    pub upstream: Url,
    /// What to bring in. The default is the pair's commit, else upstream's HEAD.
    pub follow: Option<Follow>,
    #[serde(default)]
    pub strategy: Strategy,
    /// Paths whose merge conflicts keep the fork's side.
    #[serde(default)]
    pub keep_ours: Globs,
    /// A branch of the fork that is kept at upstream's commit.
    #[schemars(with = "Option<String>")]
    pub mirror: Option<RefName>,
    /// A file whose first line that isn't a comment, if it has one, replaces `mirror`.
    #[schemars(with = "Option<String>")]
    pub mirror_file: Option<RepoPath>,
    /// A file that stops every sync while it names the mirror's commit.
    #[schemars(with = "Option<String>")]
    pub mirror_hold_file: Option<RepoPath>,
    /// Refuses a sync that would force-move a branch of the fork, the mirror included.
    #[serde(default)]
    pub never_force: bool,
    /// While another member of its pair is held, it takes upstream's changes outside these paths.
    #[serde(default)]
    pub skip_while_held: Globs,
}

/// How a fork takes upstream's commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    Merge,
    Rebase,
}

/// Pins that another repository tests together.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PairConfig {
    /// The repository whose gitlinks name the tested commits.
    #[schemars(with = "String")]
    pub url: Url,
    /// The default is the remote's HEAD.
    #[schemars(with = "Option<String>")]
    pub branch: Option<RefName>,
    /// Our pin = their path.
    #[schemars(with = "IndexMap<String, String>")]
    pub pins: IndexMap<String, RepoPath>,
    /// Leaves the pair out of `bump --all` and of schedules.
    #[serde(default)]
    pub manual: bool,
    /// Its bump merges itself once it is READY and has passed the gate.
    #[serde(default)]
    pub automerge: bool,
    /// For its workflow. The default is daily.
    pub schedule: Option<Schedule>,
    /// A bump takes the newest pair that was named at least this long ago.
    pub min_age: Option<Span>,
    #[serde(default)]
    pub after: Vec<After>,
}

impl FilePin {
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        let FilePin { key, pattern, json, cmake, .. } = self;
        Place::all_of(key.as_ref(), pattern.as_ref(), json.as_ref(), cmake.as_ref())
    }

    pub fn place(&self) -> Place {
        self.places().next().unwrap_or(Place::Line)
    }
}

impl PinConfig {
    /// The policy of one entry of this table.
    pub fn for_entry(&self, key: &str) -> PinConfig {
        let own = self.entries.get(key).cloned().unwrap_or_default();
        let mut rules = self.clone();
        rules.entries.clear();
        rules.follow = own.follow.or(rules.follow);
        rules.manual = own.manual.or(rules.manual);
        rules.automerge = own.automerge.unwrap_or(rules.automerge);
        rules.license = own.license.or(rules.license);
        rules.hold = own.hold;
        rules.known_bad = own.known_bad;
        rules.off_branch = own.off_branch;
        rules
    }

    pub fn is_manual(&self) -> bool {
        self.manual.unwrap_or(self.each.is_some())
    }

    /// The file that has its value, or its entries. `None` for a submodule.
    pub fn kept_in(&self) -> Option<&RepoPath> {
        let of_each = self.each.as_ref().map(|each| &each.path);
        self.file.as_ref().map(|file| &file.path).or(of_each)
    }

    /// Whether the policy says so. Its remote may make it private too.
    pub fn is_private(&self) -> bool {
        self.private == Some(true)
    }

    /// The files whose content is policy for this pin.
    pub fn policy_files(&self) -> impl Iterator<Item = &RepoPath> {
        let of_fork = self.fork.iter().flat_map(|fork| [&fork.mirror_file, &fork.mirror_hold_file]);
        [&self.hold_file].into_iter().chain(of_fork).flatten()
    }
}

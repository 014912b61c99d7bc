//! The only code that runs git or uses git2.
//!
//! - [`repo`] is the user's repository and its checkouts, reached through the `git` program.
//! - [`cache`] is our own bare clones of remotes. Git fetches into them, and git2 reads them.
//! - [`merge`] is a temporary repository in which a fork is merged with its upstream.

mod anonymous;
mod cache;
mod command;
mod credentials;
mod entry;
mod export;
mod failure;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hub;
mod id;
mod lfs;
mod merge;
mod names;
mod output;
mod push;
mod repo;
mod text_diff;
mod transport;
mod url;

pub use self::command::REPOSITORY_VARIABLES;
pub use anonymous::Access;
pub use cache::patches::{fetch_copies, has_change};
pub use cache::{
    Ancestry, Cache, Commit, Difference, Graph, History, Objects, Remote, Tag, Unpushed,
    fetch_matched_patches, fetch_sorted_patches, gc,
};
pub use credentials::Credentials;
pub use entry::{Entry, Mode, TreeChange};
pub use export::{Export, Placeholders};
pub use hub::{HubSite, is_on_hugging_face, no_access, rate_limited};
pub use id::Id;
pub use lfs::Pointer;
pub use merge::{Conflict, LargeFiles, MergeRepo, Merged, Pushed};
pub use names::{RefName, RepoPath};
pub use output::{path_text, real_path};
pub use push::Update;
pub use repo::{
    Checkout, CheckoutState, Conflicted, Content, Edit, GITMODULES, Ignored, LoggedCommit, Origin,
    Repo, SampleRepo, ScratchTree, Section, Snapshot, Staged, UpdateMode,
};
pub use text_diff::text_diff;
pub use transport::Transport;
pub use url::Url;

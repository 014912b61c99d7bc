//! The only code that runs git or uses git2.
//!
//! The user's repository and all transport go through the `git` program. Our own bare caches are
//! read in process, as is an ordinary index in [`plain_repo`].

mod blobs;
mod cache;
mod checkout;
mod command;
mod commit;
mod fetch;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gitmodules;
mod graph;
mod history;
mod id;
mod in_use;
mod names;
mod objects;
mod operation;
mod origin;
mod output;
mod partial_clone;
mod patches;
mod plain_repo;
mod presence;
mod refs;
mod remote;
mod repo;
mod routes;
mod sample;
mod settings;
mod side_tree;
mod snapshot;
mod submodule;
mod transport;
pub mod upkeep;
mod url;
mod working;
mod workshop;

pub use cache::Cache;
pub use checkout::{Checkout, CheckoutState};
pub use gitmodules::{GITMODULES, Stanza};
pub use graph::{Difference, Graph};
pub use history::Step;
pub use id::Id;
pub use names::{RefName, RepoPath};
pub use objects::{Commit, Objects};
pub use origin::{Origin, Update};
pub use patches::{match_patches, sort_patches};
pub use refs::Tag;
pub use remote::Remote;
pub use repo::Repo;
pub use sample::SampleRepo;
pub use side_tree::SideTree;
pub use snapshot::{Conflicted, Content, Edit, Entry, Mode, Snapshot};
pub use submodule::UpdateMode;
pub use transport::Transport;
pub use url::Url;
pub use workshop::{Conflict, Merged, Workshop};

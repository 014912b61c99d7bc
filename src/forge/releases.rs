//! A repository's releases, and their files.

use std::path::Path;

use super::rest::User;
use crate::base::{Error, Result};
use crate::git::{Id, RefName, Url};

/// The part of a [`Forge`](super::Forge) that publishes releases.
pub trait Releases {
    /// The repository's address for git, over HTTP.
    fn address(&self) -> Result<Url>;
    /// An error that says why, if the forge shows that the token can't make a release.
    fn ensure_may_release(&self) -> Result<()>;
    /// The newest thousand or more, drafts included.
    fn releases(&self) -> Result<Vec<Release>>;
    /// Those with this tag, oldest first. A tag may have several drafts.
    fn releases_of(&self, tag: &RefName) -> Result<Vec<Release>>;
    fn create_draft(&self, text: &ReleaseText<'_>) -> Result<Release>;
    fn edit_draft(&self, draft: &Release, text: &ReleaseText<'_>) -> Result<()>;
    fn delete_draft(&self, draft: &Release) -> Result<()>;
    fn publish_draft(&self, draft: &Release, text: &ReleaseText<'_>) -> Result<Release>;

    /// Oldest first.
    fn assets(&self, release: &Release) -> Result<Vec<Asset>>;
    /// Sends the file once, without holding it in memory.
    fn upload(&self, draft: &Release, name: &str, file: &Path) -> Result<Upload>;
    /// Downloads it, and returns its SHA-256 in hex.
    fn read_back(&self, asset: &Asset) -> Result<String>;
    fn delete_asset(&self, draft: &Release, asset: &Asset) -> Result<()>;
    /// Whether the forge says that another identity than the token's made it.
    fn is_by_another(&self, maker: &Maker) -> Result<bool>;
}

/// A release, or the draft of one.
#[derive(Clone)]
pub struct Release {
    pub id: u64,
    pub tag: String,
    pub is_draft: bool,
    /// Its page.
    pub url: String,
    /// The commit that it was drafted for, if it was for one.
    pub target: Option<Id>,
    pub maker: Maker,
    pub(super) upload_url: Option<String>,
}

/// Who made a release or a file, if the forge says.
#[derive(Clone)]
pub struct Maker(pub(super) Option<User>);

/// What a release says of itself.
pub struct ReleaseText<'a> {
    pub tag: &'a RefName,
    /// What the forge is to tag, if it lacks the tag.
    pub target: Option<Id>,
    pub notes: &'a str,
    pub is_prerelease: bool,
}

/// A file of a release.
pub struct Asset {
    pub id: u64,
    pub name: String,
    pub size: u64,
    /// False for what an interrupted upload has left.
    pub is_complete: bool,
    /// In hex, if the forge says.
    pub sha256: Option<String>,
    pub maker: Maker,
    /// Gitea's name for this one file, among any that share its `name`.
    pub(super) uuid: Option<String>,
}

/// How an upload ended, if it wasn't refused.
pub enum Upload {
    Stored(Asset),
    /// The forge may have all of the file, a part of it or none.
    Unclear(Error),
}

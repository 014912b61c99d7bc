//! The tags of the user's own repository.

use crate::base::Result;
use crate::git::{Id, RefName, Repo, Tag};

impl Repo {
    pub fn tags(&self) -> Result<Vec<Tag>> {
        // It fails where there are no tags.
        let listing = self.git("show-ref").args(["--tags", "--dereference"]).answer()?;
        Ok(Tag::all_in(&listing.unwrap_or_default().replace(' ', "\t")))
    }

    /// Makes an annotated tag, which git signs if `tag.gpgSign` is on. It never moves one.
    pub fn create_tag(&self, name: &RefName, commit: Id, message: &str) -> Result<()> {
        let git = self.author()?.acting_in(self.git("tag").uninterrupted());
        git.args(["--annotate", "--message", message, name, &commit.to_string()]).run()
    }

    /// Gives a name to a tag's object that has been fetched. It never moves a tag.
    pub fn adopt_tag(&self, name: &RefName, object: Id) -> Result<()> {
        let git = self.git("update-ref").uninterrupted();
        git.args([format!("refs/tags/{name}"), object.to_string(), Id::ZERO.to_string()]).run()
    }

    pub fn has_remote(&self) -> Result<bool> {
        Ok(self.origin()? != self.root_url()?)
    }
}

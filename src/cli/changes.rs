use super::Context;
use crate::base::{Exit, Result};
use crate::release::notes::{Audience, EarlierTags, Notes, NotesRequest};

/// Write release notes: what changed between two revisions, in Markdown
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins changes v1.0 v1.1")]
pub struct Args {
    /// The earlier revision [default: the previous release]
    from: Option<String>,
    /// The later one
    #[arg(default_value = "HEAD")]
    to: String,
    /// Write what a release would: no private pins, and at most 80 commits a pin in the JSON
    #[arg(long)]
    public: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let request = NotesRequest {
            from: self.from.map(|rev| project.repo.resolve(&rev)).transpose()?,
            to: project.repo.resolve(&self.to)?,
            tag: None,
            earlier: EarlierTags { all: &project.repo.tags()?, published: &[] },
            receipt: None,
            audience: if self.public { Audience::Users } else { Audience::Developers },
        };
        context.show(&Notes::gather(&project, &request)?)
    }
}

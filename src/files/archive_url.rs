//! Reads the repository and the revision from the address of a forge's archive.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::own_regex;

const EXTENSION: &str = r"(?:tar\.gz|tar\.bz2|tar\.xz|tgz|tar|zip)";
const NAMESPACE: &str = "(?<namespace>refs/(?:tags|heads)/)?";

/// The first that matches counts.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let forms = [
        // A release's file, on GitHub or Gitea, and then on GitLab.
        "/(?<release>releases)/download/(?<revision>.+)/[^/]+".to_owned(),
        "/-/(?<release>releases)/(?<revision>[^/]+)/downloads/.+".to_owned(),
        // GitLab, and GitHub with a file name of the user's choice.
        format!(r"/-/archive/(?<revision>.+)/[^/]+\.{EXTENSION}"),
        format!(r"/archive/{NAMESPACE}(?<revision>v?[0-9][^/]*|[0-9a-f]{{40}})/[^/]+\.{EXTENSION}"),
        // GitHub and Gitea, then Bitbucket.
        format!(r"/archive/{NAMESPACE}(?<revision>.+?)\.{EXTENSION}"),
        format!(r"/get/(?<revision>[^/]+?)\.{EXTENSION}"),
        // GitHub's older addresses, and those of codeload.github.com.
        format!(r"/(?:tarball|zipball|tar\.gz|zip)/{NAMESPACE}(?<revision>.+?)"),
    ];
    let whole = |form| format!(r"^(?<repository>(?:https?|file)://[^/]*(?:/[^/]+){{2,}}?){form}$");
    forms.map(|form| own_regex(&whole(form))).to_vec()
});

/// The parts of an archive's address.
pub(super) struct ArchiveUrl {
    pub repository: String,
    pub namespace: Option<Range<usize>>,
    pub revision: Range<usize>,
    pub is_release_file: bool,
}

impl ArchiveUrl {
    pub fn parse(url: &str) -> Option<ArchiveUrl> {
        let without_query = url.split('?').next()?;
        let found = FORMS.iter().find_map(|form| form.captures(without_query))?;
        let repository = found["repository"]
            .replace("://codeload.github.com/", "://github.com/")
            .replace("://api.github.com/repos/", "://github.com/");
        Some(ArchiveUrl {
            repository,
            namespace: found.name("namespace").map(|it| it.range()),
            revision: found.name("revision")?.range(),
            is_release_file: found.name("release").is_some(),
        })
    }
}

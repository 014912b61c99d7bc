//! What an address says by itself: the repository and the revision that a forge serves there.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::own_regex;

const EXTENSION: &str = r"(?:tar\.gz|tar\.bz2|tar\.xz|tar\.zst|tgz|tar|zip)";
const NAMESPACE: &str = "(?<namespace>refs/(?:tags|heads)/)?";
const FORGES: [&str; 5] =
    ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "huggingface.co"];

/// What a forge has at an address.
#[derive(Clone, Copy, PartialEq)]
pub enum Served {
    /// The tree of any commit, which the forge packs when asked.
    Archive,
    /// A file that was uploaded for a tag.
    ReleaseFile,
    /// One file of a tree.
    File,
}

/// The first that matches counts.
static FORMS: LazyLock<Vec<(Served, Regex)>> = LazyLock::new(|| {
    let forms = [
        // On GitHub or Gitea, and then on GitLab.
        (Served::ReleaseFile, "/releases/download/(?<revision>.+)/[^/]+".to_owned()),
        (Served::ReleaseFile, "/-/releases/(?<revision>[^/]+)/downloads/.+".to_owned()),
        // GitLab, and GitHub with a file name of the user's choice.
        (Served::Archive, format!(r"/-/archive/(?<revision>.+)/[^/]+\.{EXTENSION}")),
        (
            Served::Archive,
            format!(
                r"/archive/{NAMESPACE}(?<revision>v?[0-9][^/]*|[0-9a-f]{{40}})/[^/]+\.{EXTENSION}"
            ),
        ),
        // GitHub and Gitea, then Bitbucket.
        (Served::Archive, format!(r"/archive/{NAMESPACE}(?<revision>.+?)\.{EXTENSION}")),
        (Served::Archive, format!(r"/get/(?<revision>[^/]+?)\.{EXTENSION}")),
        // GitHub's older addresses, and those of codeload.github.com.
        (Served::Archive, format!(r"/(?:tarball|zipball|tar\.gz|zip)/{NAMESPACE}(?<revision>.+?)")),
        (Served::File, format!("(?:/-)?/raw/{NAMESPACE}(?<revision>[^/]+)/.+")),
        (Served::File, "/resolve/(?<revision>[0-9a-f]{40})/.+".to_owned()),
    ];
    let whole = |form| format!(r"^(?<repository>(?:https?|file)://[^/]*(?:/[^/]+){{2,}}?){form}$");
    let mut forms = forms.map(|(served, form)| (served, own_regex(&whole(form)))).to_vec();
    let raw = format!(
        r"^(?<repository>https://raw\.githubusercontent\.com(?:/[^/]+){{2}})/{NAMESPACE}(?<revision>[^/]+)/.+$"
    );
    forms.insert(0, (Served::File, own_regex(&raw)));
    forms
});

/// A quick test, since most addresses in a repository are of web pages.
const MARKS: [&str; 9] = [
    "/releases/",
    "/archive/",
    "/get/",
    "ball/",
    "/tar.gz/",
    "/zip/",
    "/raw/",
    "/resolve/",
    "/raw.",
];

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"(?-u:\b)[0-9a-f]{40}(?-u:\b)|[0-9]+(?:\.[0-9]+)+(?:-?(?:rc|alpha|beta)\.?[0-9]*)?")
});

/// The parts of an address on a forge.
pub struct ForgeAddress {
    pub repository: String,
    /// Such as `refs/tags/`.
    pub namespace: Option<Range<usize>>,
    pub revision: Range<usize>,
    pub served: Served,
}

impl ForgeAddress {
    pub fn parse(address: &str) -> Option<ForgeAddress> {
        let address = without_query(address);
        if !MARKS.iter().any(|mark| address.contains(mark)) {
            return None;
        }
        let (served, found) =
            FORMS.iter().find_map(|(served, form)| Some((*served, form.captures(address)?)))?;
        let repository = found["repository"]
            .replace("://codeload.github.com/", "://github.com/")
            .replace("://raw.githubusercontent.com/", "://github.com/")
            .replace("://api.github.com/repos/", "://github.com/");
        Some(ForgeAddress {
            repository,
            namespace: found.name("namespace").map(|it| it.range()),
            revision: found.name("revision")?.range(),
            served,
        })
    }
}

fn without_query(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or(address)
}

/// Where the path starts, after the host.
pub(super) fn path_start(address: &str) -> usize {
    address.match_indices('/').nth(2).map_or(address.len(), |(at, _)| at)
}

pub(super) fn file_name(address: &str) -> &str {
    without_query(address).rsplit('/').next().unwrap_or_default()
}

/// What looks like a version in an address of no forge: in the file's name, or else in a folder's.
pub(super) fn version_in_path(address: &str) -> Option<Range<usize>> {
    let address = without_query(address);
    let name_start = address.len() - file_name(address).len();
    let start = path_start(address);
    let found =
        VERSION.find_at(address, name_start.max(start)).or(VERSION.find_at(address, start))?;
    // The 7 of `.7z` is no part of it.
    let is_before_z = found.as_str().ends_with(".7") && address[found.end()..].starts_with('z');
    Some(found.start()..found.end() - if is_before_z { 2 } else { 0 })
}

pub fn has_archive_name(address: &str) -> bool {
    let name = file_name(address).to_ascii_lowercase();
    let endings = [".tar", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz", ".zst", ".zip", ".7z"];
    endings.iter().any(|ending| name.ends_with(ending))
        || ForgeAddress::parse(address).is_some_and(|it| it.served == Served::Archive)
}

pub(super) fn is_address(text: &str) -> bool {
    let is_ssh = text.starts_with("git@") && text.contains(':');
    let scheme = text.split_once("://").map(|(scheme, _)| scheme);
    let is_known = matches!(scheme, Some("http" | "https" | "file" | "ftp" | "git" | "ssh"));
    (is_ssh || is_known) && !text.contains(char::is_whitespace)
}

/// Whether it can only be a git repository's, with no command to say so.
pub(super) fn is_repository(text: &str) -> bool {
    let text = text.trim_end_matches('/');
    let parts: Vec<&str> = text.split('/').collect();
    let is_on_forge = matches!(parts[..], [_, "", host, _, _] if FORGES.contains(&host));
    is_address(text) && (text.ends_with(".git") || is_on_forge)
}

/// The last part of a repository's address.
pub(super) fn repository_name(repository: &str) -> &str {
    let last = repository.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    last.trim_end_matches(".git")
}

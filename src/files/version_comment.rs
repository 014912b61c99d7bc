//! The comment beside a pin that says which version it is, as in `GIT_TAG 1a2b…  # v1.2.3`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::own_regex;

/// Takes the version's place while no tag names the commit.
pub const UNTAGGED: &str = "untagged";

/// Any other word may qualify the version, as `after` does.
const LEADING_WORDS: [&str; 6] = ["tag", "version", "release", "frozen", "ref", "rev"];

const FOLLOWING_WORDS: [&str; 5] = ["tag", "release", "released", "from", "on"];

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let version = r"([A-Za-z_/-]*[0-9](?:[0-9A-Za-z_.+-]*[0-9A-Za-z])?|untagged)";
    let pattern = format!(r"^(?:([0-9A-Za-z_.+-]+)[ \t:=]+)??\(?{version}(\.?(?:$|[ \t,;)]).*)");
    own_regex(&pattern)
});

/// The word of a comment that may name a tag. Only the remote can tell whether it does.
#[derive(Clone, Debug)]
pub struct VersionComment {
    pub range: Range<usize>,
    pub version: String,
}

impl VersionComment {
    /// On the rest of the line after `offset`. `name` is the dependency's, which may come first.
    pub(super) fn after(text: &str, offset: usize, name: &str) -> Option<VersionComment> {
        let line = text[offset..].split(['\n', '\r']).next()?;
        let marks = ["#", " //"].into_iter().filter_map(|mark| Some(line.find(mark)? + mark.len()));
        // Another command on the line would be the one that the comment is about.
        let mark = marks.min().filter(|&mark| !line[..mark].contains('('))?;
        let comment = line[mark..].trim_start_matches(['#', ' ', '\t']);
        let found = COMMENT.captures(comment)?;
        let version = found.get(2)?;
        let rest = found[3].trim_start();
        let is_known = |word: regex::Match<'_>| {
            let word = word.as_str().to_lowercase();
            LEADING_WORDS.contains(&&*word) || name.to_lowercase().ends_with(&word)
        };
        // A version is inexact if it is `git describe` output, has patches on top, or starts a sentence.
        let next =
            rest.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        let is_inexact = version.as_str().contains("-g") && version.as_str().len() > 14
            || rest.starts_with('+')
            || !next.is_empty() && !FOLLOWING_WORDS.contains(&&*next);
        let start = offset + line.len() - comment.len() + version.start();
        (found.get(1).is_none_or(is_known) && !is_inexact).then(|| VersionComment {
            range: start..start + version.len(),
            version: version.as_str().to_owned(),
        })
    }
}

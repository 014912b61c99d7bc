//! The comment that gives a pin's version, as in `GIT_TAG 1a2b…  # v1.2.3`.

use std::sync::LazyLock;

use regex::Regex;

use super::document::Spot;
use crate::base::text::{own_regex, range_in, without_bom};

/// Takes the version's place while no tag names the commit.
pub const UNTAGGED: &str = "untagged";

/// Any other word may qualify the version, as `after` does.
const LEADING_WORDS: [&str; 6] = ["tag", "version", "release", "frozen", "ref", "rev"];

const FOLLOWING_WORDS: [&str; 5] = ["tag", "release", "released", "from", "on"];

/// A comment whose line ends in one of these goes on in the next.
const QUALIFIERS: [&str; 12] =
    ["after", "before", "since", "until", "than", "from", "in", "of", "to", "with", "and", "or"];

const LONGEST_LINE: usize = 500;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let version = r"([A-Za-z_/-]*[0-9](?:[0-9A-Za-z_.+-]*[0-9A-Za-z])?|untagged)";
    let pattern = format!(
        r"^(?:([0-9A-Za-z_.+-]+)[ \t:=]+)??\(?(?:refs/tags/)?{version}(\.?(?:$|[ \t,;)]).*)"
    );
    own_regex(&pattern)
});

/// The word of a comment that may name a tag. Only the remote can tell whether it does.
#[derive(Clone)]
pub struct VersionComment {
    pub spot: Spot,
}

impl VersionComment {
    pub fn version(&self) -> &str {
        self.spot.text()
    }

    /// On the rest of the line after `spot`, or else alone on the line above. `name` is the
    /// dependency's, which may come first.
    pub(super) fn after(spot: &Spot, name: &str) -> Option<VersionComment> {
        VersionComment::on_line_of(spot, name).or_else(|| VersionComment::above(spot, name))
    }

    fn above(spot: &Spot, name: &str) -> Option<VersionComment> {
        let text = &spot.document.text;
        let start = text.ceil_char_boundary(spot.range.start.saturating_sub(2 * LONGEST_LINE));
        let before = &text[start..spot.range.start];
        let mut lines = before.rsplit('\n').skip(1).map(|it| without_bom(it).trim());
        let line = lines.next()?;
        let comment = line.strip_prefix('#').or(line.strip_prefix("//"))?;
        let earlier = lines.next().filter(|it| it.starts_with(['#', '/'])).unwrap_or_default();
        let goes_on = earlier.split(' ').next_back().is_some_and(|it| QUALIFIERS.contains(&it));
        let found = VersionComment::in_comment(spot, comment, name)?;
        let rest =
            text[found.spot.range.end..range_in(text, line).end].trim_start_matches([')', ' ']);
        let is_number = found.version().bytes().all(|byte| byte.is_ascii_digit());
        (!goes_on && !is_number && (rest.is_empty() || rest.starts_with('('))).then_some(found)
    }

    fn on_line_of(spot: &Spot, name: &str) -> Option<VersionComment> {
        let offset = spot.range.end;
        let rest = &spot.document.text[offset..];
        // A file may be one long line.
        let line = rest[..rest.floor_char_boundary(LONGEST_LINE)].split(['\n', '\r']).next()?;
        let marks = ["#", " //"].into_iter().filter_map(|mark| Some(line.find(mark)? + mark.len()));
        // Another command on the line would be the one that the comment is about.
        let mark = marks.min().filter(|&mark| !line[..mark].contains('('))?;
        VersionComment::in_comment(spot, &line[mark..], name)
    }

    /// `comment` is a part of the file that has `spot`.
    fn in_comment(spot: &Spot, comment: &str, name: &str) -> Option<VersionComment> {
        let comment = comment.trim_start_matches(['#', ' ', '\t']);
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
        let spot = spot.document.spot(range_in(&spot.document.text, version.as_str()));
        (found.get(1).is_none_or(is_known) && !is_inexact).then_some(VersionComment { spot })
    }
}

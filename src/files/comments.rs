//! The comments beside a pin: its version, as in `GIT_TAG 1a2b…  # v1.2.3`, or a reason for it.

use std::sync::LazyLock;

use regex::Regex;

use super::document::Spot;
use crate::base::text::own_regex;

/// Takes the version's place while no tag names the commit.
pub const UNTAGGED: &str = "untagged";

/// Any other word may qualify the version, as `after` does.
const LEADING_WORDS: [&str; 6] = ["tag", "version", "release", "frozen", "ref", "rev"];

const FOLLOWING_WORDS: [&str; 5] = ["tag", "release", "released", "from", "on"];

const EXPLAINING: &str = "because since so until purpose deliberately intentionally reason why \
                          floating floats unpinned no not always";

const ANNOUNCING: &str = "fetch download get add declare pull install build clone include import \
                          copyright spdx-license-identifier";

const LONGEST_LINE: usize = 500;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let version = r"([A-Za-z_/-]*[0-9](?:[0-9A-Za-z_.+-]*[0-9A-Za-z])?|untagged)";
    let pattern = format!(r"^(?:([0-9A-Za-z_.+-]+)[ \t:=]+)??\(?{version}(\.?(?:$|[ \t,;)]).*)");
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

    /// On the rest of the line after `spot`. `name` is the dependency's, which may come first.
    pub(super) fn after(spot: &Spot, name: &str) -> Option<VersionComment> {
        let offset = spot.range.end;
        let rest = &spot.document.text[offset..];
        // A file may be one long line.
        let line = rest[..rest.floor_char_boundary(LONGEST_LINE)].split(['\n', '\r']).next()?;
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
        let spot = spot.document.spot(start..start + version.len());
        (found.get(1).is_none_or(is_known) && !is_inexact).then_some(VersionComment { spot })
    }
}

/// The comment on the lines of `statement`, or just above them, if it reads as a reason.
pub fn reason_beside(statement: &Spot) -> Option<String> {
    let text = &statement.document.text;
    let own = statement.document.lines_around(&statement.range);
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    // The statement may be one of several that a backslash joins.
    let above = text[..own.start].lines().rev().skip_while(|line| line.trim_end().ends_with('\\'));
    let mut above: Vec<&str> =
        above.take_while(is_comment).take(10).filter_map(comment_on).collect();
    above.reverse();
    let beside: Vec<&str> = text[own].lines().filter_map(comment_on).collect();
    [beside.join(" "), above.join(" ")].into_iter().find(|comment| is_reason(comment))
}

fn comment_on(line: &str) -> Option<&str> {
    let mut marks = line.match_indices('#').map(|(at, _)| at);
    let mark = marks.find(|&at| at == 0 || line[..at].ends_with([' ', '\t', ')']))?;
    Some(line[mark..].trim_start_matches('#').trim()).filter(|it| !it.starts_with('!'))
}

/// A heading, such as "Fetch the JSON library", says what is fetched and not why it floats.
fn is_reason(comment: &str) -> bool {
    let lower = comment.to_lowercase();
    let words: Vec<&str> = lower.split_whitespace().collect();
    let is_among = |word: &str, list: &str| {
        list.split(' ').any(|known| known == word.trim_matches(|c: char| !c.is_alphanumeric()))
    };
    let explains = words.iter().any(|word| is_among(word, EXPLAINING));
    match words[..] {
        [] | [_] => false,
        [_, _] => explains,
        [first, ..] => explains || !is_among(first, ANNOUNCING),
    }
}

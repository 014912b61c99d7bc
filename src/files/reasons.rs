//! The comment that says why an input floats.
//!
//! A reason may be in any words, so a comment counts unless it is plainly something else.

use std::sync::LazyLock;

use regex::Regex;

use super::document::Spot;
use super::format::Format;
use super::json;
use crate::base::text::own_regex;

const LINES_ABOVE: usize = 10;

/// A call, an assignment, a keyword with its value, a command, or an order to a linter.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"^[0-9A-Za-z_]+\(",
        r"^(export |[a-z]+ +-|-+D)?[0-9A-Za-z_.]+ *[?:+]?=",
        r"^[A-Z]+(_[A-Z0-9]+)+( +[^ ]+){0,2}$",
        r"^(GIT_REPOSITORY|URL|RUN|ADD|ARG|ENV|COMMAND) ",
        r"^(&& *|sudo )?(git +(-|clone|checkout|fetch|pull|reset|switch)|(curl|wget) +[-hf$\x22]|cd )",
        r"^(shellcheck|hadolint|cmake-format|cmake-lint|renovate|noqa)\b",
        r"^[!-~]+$",
    ];
    own_regex(&forms.join("|"))
});
/// It and the rest of its comment are about what is still to do, or about the file.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"(?-u)\b(TODO|FIXME|XXX|WIP)\b|(?i)^(todo|fixme|copyright|spdx-|licensed )")
});
/// Words that a mere description of a dependency has no use for.
static EXPLAINING: LazyLock<Regex> = LazyLock::new(|| {
    let words = "because|since|so|until|unless|while|but|yet|purpose|reason|why|no|not|never|always\
        |we|our|ours|us|own|must|should|has|have|only|tip|head|main|master|trunk|nightly|canary\
        |upstream|cannot|[a-z]+n't|lockstep|sync|daily";
    let stems = "deliberat|intention|float|unpin|pin|track|follow|branch|tag|releas|unreleas|hash\
        |checksum|chang|regenerat|wait|fix|bug|break|broke|lack|trust|internal|maintain|roll";
    own_regex(&format!(r"(?-u)(^|[ (])(({words})([ ,.;:)]|$)|({stems}))"))
});
/// Says what is fetched, or what that is.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "fetch|download|get|grab|add|declare|pull|install|build|clone|include|import|use\
        |set ?up|configure|provides|used";
    let nouns = "librar(y|ies)|lib|framework|dependenc(y|ies)|deps|header-only|third[ -]party|parser\
        |bindings|toolkit|package|module|engine|sdk|support|utilities|implementation";
    let forms = [
        format!("^({verbs}) "),
        format!("(^| )({nouns})([ ,.;:)]|$)"),
        "^[-=*~]{2}|[-=*~]{2}$".to_owned(),
        "^([^ ]+ )?(for|-|is an?) |^[^ ]+: ".to_owned(),
        r"^([^ ]+ ){1,3}([^ ]+ing|tests)\.?$".to_owned(),
        "^[!-~]+ [!-~]+$".to_owned(),
    ];
    own_regex(&forms.join("|"))
});

/// The comment on the lines of `statement`, or just above them, if it reads as a reason.
pub fn reason_beside(statement: &Spot) -> Option<String> {
    if Format::of(statement.path()) == Some(Format::Json) {
        return json::remarks_in(statement).iter().find_map(|remark| reason_in(&[remark]));
    }
    let text = &statement.document.text;
    let own = statement.document.lines_around(&statement.range);
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    // The statement may be one of several that a backslash joins.
    let above = text[..own.start].lines().rev().skip_while(|line| line.trim_end().ends_with('\\'));
    let mut above: Vec<&str> =
        above.take_while(is_comment).take(LINES_ABOVE).filter_map(comment_on).collect();
    above.reverse();
    let beside: Vec<&str> = text[own].lines().filter_map(comment_on).collect();
    reason_in(&beside).or_else(|| reason_in(&above))
}

fn comment_on(line: &str) -> Option<&str> {
    let mut marks = line.match_indices('#').map(|(at, _)| at);
    let mark = marks.find(|&at| at == 0 || line[..at].ends_with([' ', '\t', ')']))?;
    Some(line[mark..].trim_matches(['#', ' ', '\t', '\r'])).filter(|it| !it.starts_with('!'))
}

fn reason_in(lines: &[&str]) -> Option<String> {
    let paragraphs = lines.split(|line| line.is_empty());
    let lines = paragraphs.flat_map(|lines| lines.iter().take_while(|line| !ASIDE.is_match(line)));
    let prose: Vec<&str> = lines.copied().filter(|line| !CODE.is_match(line)).collect();
    let is_reason = |line: &&str| {
        let lower = line.to_lowercase();
        EXPLAINING.is_match(&lower) || !HEADING.is_match(&lower)
    };
    prose.iter().any(is_reason).then(|| prose.join(" "))
}

#[cfg(test)]
mod tests {
    use super::reason_in;

    #[test]
    fn code_reminders_and_headings_are_no_reason() {
        for comment in [
            "FetchContent_Declare(a GIT_REPOSITORY https://h/a GIT_TAG main)",
            "FetchContent_Declare(a\nGIT_REPOSITORY https://h/a\nGIT_TAG main\n)",
            "GIT_TAG v1.0.0",
            "git clone -b main https://h/a",
            "shellcheck disable=SC2086",
            "TODO: pin this before merging,\nsince it may change",
            "Copyright (c) 2026 Acme Inc.\nAll rights reserved.",
            "---- JSON parsing library ----",
            "GoogleTest for unit tests",
            "Header-only logging library",
            "fmt is a modern formatting library",
            "Fast JSON parsing",
            "Build other from source",
        ] {
            assert_eq!(reason_in(&Vec::from_iter(comment.lines())), None, "{comment}");
        }
    }

    #[test]
    fn a_reason_may_be_in_any_words() {
        for comment in [
            "The nightly build tests upstream's tip on purpose.",
            "Floats deliberately",
            "Our own library, developed together with this one",
            "Use main until the next release",
            "The server repacks this file every night",
            "Approved by the platform team in ticket 4711",
            "Es gibt noch keine stabile Version",
            "上游还没有发布任何版本，所以跟随主分支",
        ] {
            let lines = ["GIT_TAG v1.0.0", comment];
            assert_eq!(reason_in(&lines).as_deref(), Some(comment));
        }
    }
}

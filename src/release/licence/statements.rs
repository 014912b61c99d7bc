//! What authors say about their licences, apart from the texts: which version, and whether one may choose.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use spdx::{Expression, ParseMode};

use super::texts::{plain_id, without_advice};
use super::words::{Shape, Word, joined, words};
use crate::base::text::own_regex;

/// Naming one of these says that it applies to something.
const FAMILIES: [&str; 14] = [
    "mit", "bsd", "apache", "gpl", "lgpl", "agpl", "mpl", "epl", "cddl", "busl", "sspl", "eula",
    "commons", "elastic",
];

/// The expressions after `SPDX-License-Identifier:`, and those that a package's manifest gives.
pub(super) fn expressions_in(text: &str) -> Vec<String> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let expression = r"([-0-9A-Za-z.+/() ]+)";
        own_regex(&format!(
            r#"(?m)SPDX-License-Identifier:\s*{expression}|^\s*"?license"?\s*[=:]\s*"{expression}""#
        ))
    });
    let written = TAG.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let spelled = written.map(|it| it.as_str().trim_end_matches([' ', '-']).replace('/', " OR "));
    let spelled = spelled.map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
    let mode =
        ParseMode { allow_deprecated: true, allow_postfix_plus_on_gpl: true, ..ParseMode::STRICT };
    spelled.filter(|it| Expression::parse_mode(it, mode).is_ok()).collect()
}

/// The licences of an expression, as [`plain_id`] has them.
pub(super) fn licences_of(expression: &str) -> BTreeSet<&str> {
    let words = expression.split([' ', '(', ')']).map(plain_id);
    words.filter(|word| spdx::license_id(word).is_some()).collect()
}

/// The GNU licences that `text` applies, each with its `-only` or `-or-later`.
pub(super) fn gnu_versions_in(text: &str) -> BTreeSet<String> {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?:gnu (?<kind>lesser |library |affero )?general public license|\b(?<short>[al]?)gpl)";
        let between = r"(?: [al]?gpl| as published by the free software foundation| either)*";
        let number = r" ?(?:version |v)?(?<major>[123])\b(?: (?<minor>[01])\b)?";
        let after = r"(?: of the license| as published by the free software foundation)*";
        let later =
            r"(?<later> or (?:at your option )?(?:any )?(?:later|newer|higher))?(?<only> only)?";
        own_regex(&format!("{name}{between}{number}{after}{later}"))
    });
    let prose = joined(&words(&text.replace('+', " or later ")));
    let mut versions = BTreeSet::new();
    for found in NOTICE.captures_iter(&prose) {
        let family = match found.name("kind").or(found.name("short")).map(|it| it.as_str()) {
            Some("lesser " | "library " | "l") => "LGPL",
            Some("affero " | "a") => "AGPL",
            _ => "GPL",
        };
        // "Under the GPL 3" is said of both, but a formal notice would have the words.
        let is_formal = found[0].contains("as published by");
        let reach = match found.name("later") {
            Some(_) => "or-later",
            None if is_formal || found.name("only").is_some() => "only",
            None => continue,
        };
        let minor = found.name("minor").map_or("0", |it| it.as_str());
        let id = format!("{family}-{}.{minor}-{reach}", &found["major"]);
        versions.extend(spdx::license_id(&id).map(|_| id));
    }
    versions
}

pub(super) fn has_apache_notice(prose: &str) -> bool {
    prose.contains("licensed under the apache license version 2 0")
}

/// Whether one passage offers a choice, and names all of `ids`.
pub(super) fn offers_choice(text: &str, ids: &BTreeSet<String>) -> bool {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(
            "dual(?:ly)? licens|under (?:the terms of )?either|your (?:option|choice)|(?:may|can) choose|choose (?:whichever|either)",
        )
    });
    const AROUND: usize = 300;
    let prose = joined(&words(text)).replace("at your option any later", "");
    CHOICE.find_iter(&prose).any(|found| {
        let start = prose.floor_char_boundary(found.start().saturating_sub(AROUND));
        let passage = &prose[start..prose.floor_char_boundary(found.end() + AROUND)];
        ids.iter().all(|id| passage.split(' ').any(|word| names_of(id).contains(family_in(word))))
    })
}

/// The line of the first word that may add a term to `ids`, or name another licence.
pub(super) fn first_unexplained(rest: &[Word], ids: &BTreeSet<String>) -> Option<usize> {
    let known: BTreeSet<String> = ids.iter().flat_map(|id| names_of(id)).collect();
    let is_known = |word: &Word| known.contains(family_in(&word.text));
    let is_unexplained = |word: &&Word| {
        let is_harmless = word.is_neutral() || word.shape == Shape::Name;
        let is_other_licence = FAMILIES.contains(&family_in(&word.text));
        word.is_telling() || !is_known(word) && (is_other_licence || !is_harmless)
    };
    // As in "under the Acme License".
    let names_another = |at: &usize| {
        let next = &rest[*at..rest.len().min(at + 10)];
        let end = next.iter().position(|word| ["license", "agreement"].contains(&&*word.text));
        let name = &next[..end.unwrap_or(0)];
        rest[*at].text == "under"
            && !name.iter().all(Word::is_neutral)
            && !name.iter().any(is_known)
    };
    let own = without_advice(rest);
    let other = (0..rest.len()).find(names_another).map(|at| &rest[at]);
    own.iter().find(is_unexplained).or(other).map(|word| word.line)
}

/// "gpl" of "gplv2".
fn family_in(word: &str) -> &str {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    if name.len() < word.len() { name.trim_end_matches('v') } else { name }
}

/// The words that a licence is called by.
fn names_of(id: &str) -> BTreeSet<String> {
    let full_name = spdx::license_id(id).map_or("", |it| it.full_name);
    let all = words(&format!("{id} {full_name}")).into_iter();
    let own = all.filter(|word| word.text.len() > 1 && !word.is_neutral() && !word.is_telling());
    own.map(|word| family_in(&word.text).to_owned()).filter(|it| !it.is_empty()).collect()
}

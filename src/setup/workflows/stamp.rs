//! Tells a file that is as we wrote it from one that a person has edited.

use regex::RegexSet;
use sha2::{Digest, Sha256};

use crate::base::text::without_bom;

const STAMP: &str =
    "# `onebit-pins init --workflows --update` refreshes this file until you edit it. ";

/// The first release wrote no stamp. These are the digests of its three templates, without
/// comments and without the lines that match `FILLED_IN`.
const RELEASED: [&str; 3] = ["25dca73c44ca2917", "81efa2410249943d", "ce9a132c33776fb0"];
/// Only what that release could write, so that any other value counts as an edit.
const FILLED_IN: [&str; 7] = [
    r"- run: cargo install --locked --git https://github\.com/1bit-MONSTER/onebit-pins --tag v0\.1\.0 onebit-pins",
    r"(name|group): bump-\S+",
    r"- run: onebit-pins (bump \S+ --pr|fork sync \S+)",
    r#"- cron: "(17 6 \* \* \*|41 6 \* \* 1)""#,
    r"env:",
    r"HRX_BUMP_TOKEN: \$\{\{ secrets\.HRX_BUMP_TOKEN \}\}",
    r"runs-on: (self-hosted|\[self-hosted, strixhalo\])",
];

fn digest<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    hex::encode(&Sha256::digest(lines.collect::<Vec<_>>().join("\n"))[..8])
}

pub(super) fn added_to(text: &str) -> String {
    format!("{text}{STAMP}{}\n", digest(text.lines()))
}

pub(super) fn is_unedited(text: &str) -> bool {
    let text = without_bom(text).trim_end();
    if let Some((above, stated)) = text.rsplit_once(STAMP) {
        return digest(above.lines()) == stated;
    }
    let filled_in = RegexSet::new(FILLED_IN.map(|line| format!("^ *{line}$")));
    let is_fixed = |line: &&str| {
        !line.is_empty()
            && !line.starts_with('#')
            && !filled_in.as_ref().is_ok_and(|it| it.is_match(line))
    };
    RELEASED.contains(&&*digest(text.lines().filter(is_fixed)))
}

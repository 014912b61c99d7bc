//! Tells a file that is as we wrote it from one that a person has edited.

use sha2::{Digest, Sha256};

use crate::base::text::without_bom;

const STAMP: &str =
    "# `onebit-pins init --workflows --update` refreshes this file until you edit it. ";

/// The first release wrote no stamp. These are the digests of its three templates, without
/// comments and without the lines that have one of `FILLED_IN`.
const RELEASED: [&str; 3] = ["25dca73c44ca2917", "81efa2410249943d", "ce9a132c33776fb0"];
const FILLED_IN: [&str; 8] = [
    "cargo install --locked --git",
    "bump-",
    "onebit-pins bump ",
    "onebit-pins fork sync ",
    "cron:",
    "env:",
    "secrets.HRX_BUMP_TOKEN",
    "self-hosted",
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
    let is_fixed = |line: &&str| {
        !line.is_empty() && !line.starts_with('#') && !FILLED_IN.iter().any(|it| line.contains(it))
    };
    RELEASED.contains(&&*digest(text.lines().filter(is_fixed)))
}

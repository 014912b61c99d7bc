//! The part of a review that lists where the old version is still named.

use super::markdown::{folded, text_list};
use crate::check::old_versions::OldVersion;

pub(super) fn section(mentions: &[OldVersion], limit: usize) -> Option<String> {
    if mentions.is_empty() {
        return None;
    }
    let describe = |it: &OldVersion| format!("{} ({}): {}", it.position, it.pin, it.line);
    let lines: Vec<String> = mentions.iter().map(describe).collect();
    let list = text_list(&lines, limit.clamp(3, 10));
    let mut section = format!("### The old version is still named\n\n{list}");
    let mut companions: Vec<&str> =
        mentions.iter().filter_map(|it| it.companion.as_deref()).collect();
    companions.dedup();
    companions.truncate(limit.min(10));
    if !companions.is_empty() {
        // Indented, so that nothing in a path or a pattern can end the block.
        let lines = companions.join("\n\n");
        let block: String = lines.lines().map(|line| format!("    {line}\n")).collect();
        section += &format!("\n{}", folded("What would move these, in pins.toml", &block));
    }
    Some(section)
}

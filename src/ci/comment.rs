//! Our one comment on a pull request. It has two parts, and each command rewrites its own.

pub(super) const MARKER: &str = "<!-- onebit-pins -->";
const GATE_MARKER: &str = "<!-- onebit-pins:gate -->";
/// Two parts fit in the 65,536 characters of a comment.
pub const PART_LIMIT: usize = 32_000;

/// A part of the comment, by the command that writes it.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Review,
    Gate,
}

pub(super) fn with_part(before: &str, part: Part, text: &str) -> String {
    let (review, gate) = before.split_once(GATE_MARKER).unwrap_or((before, ""));
    let (review, gate) = match part {
        Part::Review => (text, gate),
        Part::Gate => (review, text),
    };
    format!("{}\n\n{GATE_MARKER}\n{}\n", review.trim(), gate.trim())
}

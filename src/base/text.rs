//! Small helpers for text.

/// "1 commit", "2 commits", "2 patches".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") || noun.ends_with('s') => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// At most `limit` characters, the last of them an ellipsis when some were cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// `word` as it would be typed in a shell.
pub fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
    match is_plain && !word.is_empty() {
        true => word.to_owned(),
        false => shlex::try_quote(word).map_or(word.to_owned(), String::from),
    }
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// `text` with the line ends that `original` uses.
pub fn with_line_ends_of(original: &str, text: &str) -> String {
    let plain = text.replace("\r\n", "\n");
    if original.contains("\r\n") { plain.replace('\n', "\r\n") } else { plain }
}

/// The line, counted from 1, that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// Where `part`, which is a slice of `text`, stands in it.
pub fn range_in(text: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// "512 B", "1.50 MiB".
pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

/// For a pattern in our own source, never for input.
pub fn own_regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("our own patterns are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééé", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
    }
}

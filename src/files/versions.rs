//! The parts of a tag's name, and which names are ids.

/// `tag` without its name, which may have digits of its own: `10.44` of `pcre2-10.44`.
pub fn version_in(tag: &str) -> &str {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut starts =
        tag.match_indices(is_digit).map(|(at, _)| at).filter(|&at| !tag[..at].ends_with(is_digit));
    let Some(first) = starts.clone().next() else { return "" };
    if is_shortened_id(tag) {
        return tag;
    }
    let begins_version = |&at: &usize| {
        let name = tag[..at].strip_suffix(['v', 'V']).unwrap_or(&tag[..at]);
        let rest = tag[at..].trim_start_matches(is_digit);
        !name.ends_with(char::is_alphanumeric)
            || rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit))
    };
    &tag[starts.find(begins_version).unwrap_or(first)..]
}

/// The numbers that a tag's version starts with, and what follows them.
pub(super) fn numbers_of(tag: &str) -> (Vec<&str>, &str) {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut rest = version_in(tag);
    let separator = rest.trim_start_matches(is_digit).chars().next().filter(|c| "._-".contains(*c));
    let mut numbers = Vec::new();
    while rest.starts_with(is_digit) {
        let suffix = rest.trim_start_matches(is_digit);
        numbers.push(&rest[..rest.len() - suffix.len()]);
        match separator.and_then(|separator| suffix.strip_prefix(separator)) {
            Some(next) if next.starts_with(is_digit) => rest = next,
            _ => return (numbers, suffix),
        }
    }
    (numbers, rest)
}

/// A tag's version as people write it: `8.6.0` for `curl-8_6_0`. A date keeps its dashes.
pub fn version_of(tag: &str) -> String {
    let (numbers, suffix) = numbers_of(tag);
    let is_date =
        numbers.first().is_some_and(|year| year.len() == 4) && version_in(tag).contains('-');
    if is_date { version_in(tag).to_owned() } else { numbers.join(".") + suffix }
}

pub fn is_shortened_id(name: &str) -> bool {
    name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Git allows quotes, brackets and `$` in a tag, with which upstream could write code into our files.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-/@".contains(c))
}

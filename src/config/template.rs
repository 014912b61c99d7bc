//! `{name}` placeholders in the gate's commands.
//!
//! Other braces stay as they are, so JSON and `${HOME}` need no escaping. `{{name}}` is the text
//! `{name}`.

/// `text` with each placeholder replaced. One for which `value` has nothing stays.
pub fn fill(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('{') {
        filled += before;
        let escaped = after
            .strip_prefix('{')
            .and_then(name_at)
            .and_then(|(name, tail)| Some((name, tail.strip_prefix('}')?)));
        let known = name_at(after)
            .filter(|_| !before.ends_with('$'))
            .and_then(|(name, tail)| Some((value(name)?, tail)));
        let (piece, tail) = escaped
            .map(|(name, tail)| (format!("{{{name}}}"), tail))
            .or(known)
            .unwrap_or(("{".to_owned(), after));
        filled += &piece;
        rest = tail;
    }
    filled + rest
}

pub fn placeholders(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    fill(text, |name| {
        names.push(name.to_owned());
        None
    });
    names
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn name_at(text: &str) -> Option<(&str, &str)> {
    text.split_once('}').filter(|(name, _)| is_name(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_placeholders_are_filled() {
        let text = r#"{a}/{{a}} ${a} {"k": {a}} {b} {"#;
        assert_eq!(
            fill(text, |name| (name == "a").then(|| "{b}".to_owned())),
            r#"{b}/{a} ${a} {"k": {b}} {b} {"#
        );
        assert_eq!(placeholders(text), ["a", "a", "b"]);
    }
}

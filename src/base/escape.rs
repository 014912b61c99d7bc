//! Makes others' text stay text: in a terminal, an Actions log, a commit message or Markdown.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::secrets::Secrets;
use super::text::own_regex;

/// One line that has no secret, moves no cursor, reorders no text and gives an Actions runner no command.
pub fn line(text: &str) -> String {
    let shown = |character: char| match character {
        '\t' | '\n' => ' ',
        _ if character.is_control() || is_invisible(character) => '\u{fffd}',
        _ => character,
    };
    let text = Secrets::ours().mask(text);
    let text = text.chars().map(shown).collect::<String>().replace("##[", "## [");
    match text.trim_start().starts_with("::") {
        true => text.replacen("::", ": :", 1),
        false => text,
    }
}

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON text with the same meaning, and as harmless as [`line`].
pub fn json(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character != '\n' && character.is_control() || is_invisible(character) {
            true => safe += &format!("\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe.replace("##[", "##\\u005b")
}

/// A line in which GitHub or Gitea finds nothing to link, close, ping or skip.
pub fn for_github(text: &str) -> String {
    static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)(#|\B!|\bGH-|/(?:issues|pull|discussions)/)(\d)|(@)(\w)").ok()
    });
    static SKIP: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]").ok()
    });
    let (Some(reference), Some(skip)) = (&*REFERENCE, &*SKIP) else { return String::new() };
    let apart = |found: &Captures<'_>| {
        found.iter().skip(1).flatten().map(|it| it.as_str()).collect::<Vec<_>>().join(" ")
    };
    skip.replace_all(&reference.replace_all(&line(text), apart), "($1)").into_owned()
}

/// `text` with the host of each e-mail address cut off.
pub fn without_addresses(text: &str) -> String {
    static HOST: LazyLock<Regex> =
        LazyLock::new(|| own_regex(r"([\w\]+.-])@(?:(?:[\w-]+\.)+\p{L}{2,}|localhost)\b"));
    HOST.replace_all(text, "$1@…").into_owned()
}

/// [`for_github`], and no markup either. Safe in a table cell.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in
        for_github(text).replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.").chars()
    {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logs_and_terminals_get_no_commands() {
        assert_eq!(
            line("  ::error::x ##[group] \x1b[2J\r\u{202e}"),
            "  : :error::x ## [group] �[2J��"
        );
        let document = json(&serde_json::to_string("##[error]\u{9b}").unwrap());
        assert_eq!(document, r###""##\u005berror]\u009b""###);
    }

    #[test]
    fn addresses_lose_their_host_and_versions_stay() {
        assert_eq!(
            without_addresses("<a.b+c@mail.example.org> x[bot]@h.io checkout@v4.1 @name"),
            "<a.b+c@…> x[bot]@… checkout@v4.1 @name"
        );
    }

    #[test]
    fn github_gets_no_references() {
        assert_eq!(
            for_github("fixes #12 (o/r#83) GH-4 @name https://h/o/r/issues/5 [no ci]"),
            "fixes # 12 (o/r# 83) GH- 4 @ name https://h/o/r/issues/ 5 (no ci)"
        );
        assert_eq!(markdown("<b>a|b</b> [x](y)"), r"&lt;b&gt;a\|b&lt;/b&gt; \[x\](y)");
    }
}

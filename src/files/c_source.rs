//! C and C++ as tokens, which is enough to keep comments and strings from counting as code.

use std::collections::HashSet;

/// A piece of C or C++ source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    /// What stands between the quotes.
    Literal(&'a str),
    Mark(u8),
    /// A whole preprocessor line, without its `#`.
    Directive(&'a str),
}

/// Each token with its byte offset.
pub fn tokens(source: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let bytes = source.as_bytes();
    let mut at = 0;
    let until = move |from: usize, end: &str| source[from..].find(end).map(|found| from + found);
    std::iter::from_fn(move || {
        loop {
            let start = at;
            at += 1;
            let token = match (*bytes.get(start)?, bytes.get(at)) {
                (b'/', Some(b'/')) => {
                    at = line_end(source, at);
                    continue;
                }
                (b'/', Some(b'*')) => {
                    at = until(at + 1, "*/").map_or(bytes.len(), |end| end + 2);
                    continue;
                }
                (b'#', _) => {
                    at = directive_end(source, at);
                    Token::Directive(&source[start + 1..at])
                }
                (quote @ (b'"' | b'\''), _) => {
                    let end = literal_end(bytes, at, quote);
                    at = end + 1;
                    if bytes.get(end) == Some(&quote) {
                        Token::Literal(&source[start + 1..end])
                    } else {
                        Token::Mark(quote)
                    }
                }
                (first, _) if is_word(first) => {
                    // A number may contain `'` as a digit separator.
                    let goes_on =
                        |&byte: &u8| is_word(byte) || byte == b'\'' && first.is_ascii_digit();
                    at += bytes[at..].iter().take_while(|byte| goes_on(byte)).count();
                    let word = &source[start..at];
                    let is_raw = matches!(word, "R" | "LR" | "uR" | "UR" | "u8R")
                        && bytes.get(at) == Some(&b'"');
                    let opening = if is_raw { until(at, "(") } else { None };
                    match opening {
                        None => Token::Name(word),
                        Some(open) => {
                            let close = format!("){}\"", &source[at + 1..open]);
                            let end = until(open, &close).unwrap_or(bytes.len());
                            at = end + close.len();
                            Token::Literal(&source[open + 1..end])
                        }
                    }
                }
                (mark, _) if mark.is_ascii_punctuation() => Token::Mark(mark),
                _ => continue,
            };
            return Some((start, token));
        }
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A backslash carries a line over to the next.
fn line_end(source: &str, from: usize) -> usize {
    let mut ends = source[from..].match_indices('\n').map(|(found, _)| from + found);
    ends.find(|&end| !source[..end].trim_end_matches('\r').ends_with('\\')).unwrap_or(source.len())
}

/// Stops before a block comment that runs past the line, so that it is skipped as any other.
fn directive_end(source: &str, from: usize) -> usize {
    let line = &source[from..line_end(source, from)];
    let left_open = line
        .rfind("/*")
        .filter(|&open| !line[open..].contains("*/") && !line[..open].contains(['"', '/']));
    from + left_open.unwrap_or(line.len())
}

/// An unclosed literal ends with its line, as an apostrophe in `#if 0` prose must.
fn literal_end(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    while let Some(&byte) = bytes.get(at) {
        if byte == quote || byte == b'\n' {
            return at;
        }
        at += match bytes[at..] {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    bytes.len()
}

/// The tokens that a compiler may read: all but those of branches that are surely off.
/// `is_defined` says whether a macro is defined, where that is known.
pub fn live_tokens<'a>(
    source: &'a str,
    is_defined: impl Fn(&str) -> Option<bool>,
) -> impl Iterator<Item = (usize, Token<'a>)> {
    // For each open `#if`, this says whether an earlier branch surely ran.
    let mut taken: Vec<bool> = Vec::new();
    // These are the depths whose current branch is off.
    let mut off: HashSet<usize> = HashSet::new();
    tokens(source).filter(move |&(_, token)| {
        let Token::Directive(line) = token else { return off.is_empty() };
        let words: Vec<Token<'_>> = tokens(line).map(|(_, word)| word).collect();
        let value = match words[..] {
            [Token::Name("ifdef"), Token::Name(name)] => is_defined(name),
            [Token::Name("ifndef"), Token::Name(name)] => is_defined(name).map(|defined| !defined),
            [Token::Name("if" | "elif"), ref condition @ ..] => evaluate(condition, &is_defined),
            [Token::Name("else" | "endif" | "ifdef" | "ifndef"), ..] => None,
            _ => return off.is_empty(),
        };
        if !line.trim_start().starts_with("if") {
            off.remove(&taken.len());
        }
        match words[0] {
            Token::Name("endif") => {
                taken.pop();
                return false;
            }
            Token::Name("elif" | "else") => {}
            _ => taken.push(false),
        }
        let depth = taken.len();
        if let Some(earlier) = taken.last_mut() {
            if *earlier || value == Some(false) {
                off.insert(depth);
            }
            *earlier |= value == Some(true);
        }
        false
    })
}

fn evaluate(condition: &[Token<'_>], is_defined: &impl Fn(&str) -> Option<bool>) -> Option<bool> {
    let negated = condition.first() == Some(&Token::Mark(b'!'));
    let value = match condition[usize::from(negated)..] {
        [Token::Name("0")] => false,
        [Token::Name("1")] => true,
        [Token::Name("defined"), Token::Name(name)]
        | [Token::Name("defined"), Token::Mark(b'('), Token::Name(name), Token::Mark(b')')] => {
            is_defined(name)?
        }
        _ => return None,
    };
    Some(value != negated)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(source: &str) -> String {
        let known = |name: &str| name.strip_prefix("KNOWN_").map(|value| value == "ON");
        let name = |(_, token)| if let Token::Name(name) = token { Some(name) } else { None };
        live_tokens(source, known).filter_map(name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn comments_and_literals_hold_no_names() {
        let source = "a // x \\\n x\nb /* x */ \"x\\\"//\" c '\"' d R\"q(x)\")q\" 1'000 e\n#define M /* x\nx */ f";
        assert_eq!(names(source), "a b c d 1'000 e f");
    }

    #[test]
    fn a_literal_goes_on_after_a_backslash_and_is_none_unless_closed() {
        assert_eq!(names("a \"x\\\r\nx\" b"), "a b");
        assert!(tokens("\"open\n").map(|(_, token)| token).eq([Token::Mark(b'"')]));
    }

    #[test]
    fn only_branches_that_are_surely_off_are_dropped() {
        assert_eq!(names("#if 0\nx don't\n#if 1\nx\n#endif\nx\n#else\na\n#endif\nb"), "a b");
        assert_eq!(names("#ifdef OTHER\na\n#else\nb\n#endif"), "a b");
        assert_eq!(
            names("#if defined(KNOWN_OFF)\nx\n#elif defined KNOWN_ON\na\n#else\nx\n#endif"),
            "a"
        );
        assert_eq!(names("#if !defined(KNOWN_OFF) // why\r\na\r\n#else\r\nx\r\n#endif"), "a");
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn any_text_gives_tokens_in_order(source in "(#if 0|#else|#endif|R|[\"'\\\\/*()#\n aé1]){0,30}") {
            let offsets: Vec<usize> = live_tokens(&source, |_| None).map(|(at, _)| at).collect();
            prop_assert!(offsets.is_sorted() && offsets.iter().all(|&at| source.is_char_boundary(at)));
        }
    }
}

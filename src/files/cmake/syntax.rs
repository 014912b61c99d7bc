//! Splits a file into commands and their arguments, by the grammar in cmake-language(7).

use std::ops::Range;
use std::sync::Arc;

use crate::base::text::without_bom;
use crate::base::unicode;
use crate::files::document::{Document, Parser};

/// More than any build file has, and few enough to keep in memory.
const WORD_LIMIT: usize = 1_000_000;

/// Why a file doesn't parse, and the offset that this is about.
pub(super) struct Unreadable {
    pub offset: usize,
    pub why: String,
}

impl Unreadable {
    fn at(offset: usize, why: impl Into<String>) -> Unreadable {
        Unreadable { offset, why: why.into() }
    }
}

/// One call, such as `set(A b)`.
pub struct Call {
    /// In lower case.
    pub name: String,
    pub offset: usize,
    /// Just after its `)`.
    pub end: usize,
    pub arguments: Vec<Argument>,
}

/// One argument, without its quotes or brackets.
pub struct Argument {
    pub range: Range<usize>,
    pub quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// A list in it becomes several arguments.
    None,
    Quotes,
    /// In brackets, `$` and `\` mean nothing.
    Brackets,
}

/// The document is parsed only once.
pub(super) fn calls_of(document: &Document) -> &Result<Arc<[Call]>, Unreadable> {
    document.parsed(Parser::Cmake, || commands(&document.text).map(Arc::from))
}

fn commands(text: &str) -> Result<Vec<Call>, Unreadable> {
    let mut reader = Reader { text, at: text.len() - without_bom(text).len(), words: 0 };
    let mut commands = Vec::new();
    while reader.skip_blanks()? {
        let offset = reader.at;
        let name = reader.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
        reader.take_while(|c| c == ' ' || c == '\t');
        if name.is_empty() || !reader.rest().starts_with('(') {
            let line = text[offset..].lines().next().unwrap_or_default();
            let cause = unicode::first_confusable(line)
                .map_or(String::new(), |name| format!("; the line has the character {name}"));
            return Err(Unreadable::at(offset, format!("expected a command and its `(`{cause}")));
        }
        let arguments = reader.arguments(offset)?;
        commands.push(Call { name: name.to_ascii_lowercase(), offset, end: reader.at, arguments });
    }
    Ok(commands)
}

/// `None` if the text doesn't parse.
pub fn cmake_calls(text: &str) -> Option<Vec<Call>> {
    commands(text).ok()
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    words: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.len() - rest.trim_start_matches(is_wanted).len()];
        self.at += taken.len();
        taken
    }

    /// Skips white space and comments, and says whether anything is left.
    fn skip_blanks(&mut self) -> Result<bool, Unreadable> {
        loop {
            self.take_while(|c| c.is_ascii_whitespace());
            if !self.rest().starts_with('#') {
                return Ok(!self.rest().is_empty());
            }
            self.at += 1;
            if self.bracketed()?.is_none() {
                self.take_while(|c| c != '\n');
            }
        }
    }

    /// What is inside `[==[ … ]==]`, if that comes next.
    fn bracketed(&mut self) -> Result<Option<Range<usize>>, Unreadable> {
        let Some(inside) = self.rest().strip_prefix('[') else { return Ok(None) };
        let Some(content) = inside.trim_start_matches('=').strip_prefix('[') else {
            return Ok(None);
        };
        let close = format!("]{}]", "=".repeat(inside.len() - content.len() - 1));
        let length = content
            .find(&close)
            .ok_or_else(|| Unreadable::at(self.at, format!("expected a closing `{close}`")))?;
        let start = self.text.len() - content.len();
        self.at = start + length + close.len();
        Ok(Some(start..start + length))
    }

    /// From the opening parenthesis to the one that closes it.
    fn arguments(&mut self, command: usize) -> Result<Vec<Argument>, Unreadable> {
        let mut arguments = Vec::new();
        let mut depth = 0;
        while self.skip_blanks()? {
            self.words += 1;
            if self.words > WORD_LIMIT {
                return Err(Unreadable::at(self.at, "the file has over a million words"));
            }
            match self.rest().as_bytes()[0] {
                b'(' => {
                    depth += 1;
                    self.at += 1;
                }
                b')' => {
                    depth -= 1;
                    self.at += 1;
                }
                _ => arguments.push(self.argument()?),
            }
            if depth == 0 {
                return Ok(arguments);
            }
        }
        Err(Unreadable::at(command, "this command has no closing `)`"))
    }

    fn argument(&mut self) -> Result<Argument, Unreadable> {
        if let Some(range) = self.bracketed()? {
            return Ok(Argument { range, quoting: Quoting::Brackets });
        }
        let start = self.at;
        if self.rest().starts_with('"') {
            self.skip_quoted()?;
            return Ok(Argument { range: start + 1..self.at - 1, quoting: Quoting::Quotes });
        }
        loop {
            self.take_while(|c| !c.is_ascii_whitespace() && !"()#\"\\".contains(c));
            match self.rest().chars().next() {
                Some('\\') => self.skip_escape(),
                // A quote may start inside an argument, as in -DFLAGS="-a -b".
                Some('"') => self.skip_quoted()?,
                _ => return Ok(Argument { range: start..self.at, quoting: Quoting::None }),
            }
        }
    }

    fn skip_quoted(&mut self) -> Result<(), Unreadable> {
        let start = self.at;
        self.at += 1;
        loop {
            self.take_while(|c| c != '"' && c != '\\');
            match self.rest().chars().next() {
                Some('"') => break,
                Some(_) => self.skip_escape(),
                None => return Err(Unreadable::at(start, "this quote is never closed")),
            }
        }
        self.at += 1;
        Ok(())
    }

    fn skip_escape(&mut self) {
        self.at += self.rest().chars().take(2).map(char::len_utf8).sum::<usize>();
    }
}

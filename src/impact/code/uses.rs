//! Where our C, C++ or Rust uses a name, and how.

use std::collections::HashSet;
use std::sync::Arc;

use super::lexemes::{Lexed, Word, closing, closing_angle, number, split};
use super::receivers::{Link, Variables};
use crate::files::{Document, Spot};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    C,
    /// Code that uses what bindgen makes of the headers.
    Rust,
}

/// How a name is reached.
pub(super) enum Access {
    /// With the word before its `::`, if it has one.
    Free(Option<String>),
    /// With the expression before its `.` or `->`, if we can follow that.
    Member(Option<Vec<Link>>),
}

/// What becomes of a call's result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Taken,
    Dropped,
    Unknown,
}

pub(super) struct Use {
    pub name: String,
    /// The name, with its arguments if it is called.
    pub spot: Spot,
    pub access: Access,
    /// Whether it stands where a namespace's name does.
    pub is_scope: bool,
    /// For a call. An argument that is no plain variable or member has no chain.
    pub arguments: Option<Vec<Option<Vec<Link>>>>,
    /// How many stand in the `<…>` after it.
    pub template_arguments: Option<usize>,
    pub outcome: Outcome,
    /// How many values a `Type name = {…}` gives with no field's name.
    pub positional: usize,
    /// Whether an `#if` may keep it from being compiled.
    pub is_guarded: bool,
    pub language: Language,
}

/// `lexed` is of the document's text, or of one with the same offsets.
pub(super) fn find(
    document: &Arc<Document>,
    lexed: &Lexed<'_>,
    language: Language,
    wanted: &HashSet<String>,
) -> Vec<Use> {
    let mut uses = Vec::new();
    let bodies = lexed.defines.iter().map(|define| &define.body[..]);
    for words in [&lexed.words[..]].into_iter().chain(bodies) {
        let mut indices =
            (0..words.len()).filter(|&index| wanted.contains(words[index].text)).peekable();
        if indices.peek().is_none() {
            continue;
        }
        let finder = Finder { document, lexed, language, words, variables: Variables::of(words) };
        uses.extend(indices.filter_map(|index| finder.use_at(index)));
    }
    // A macro that is only asked about is never an error, and so goes missing without a word.
    let asked = lexed.guards.iter().flat_map(|guard| &guard.names);
    uses.extend(asked.filter(|word| wanted.contains(word.text)).map(|word| Use {
        name: word.text.to_owned(),
        spot: document.spot(word.at..word.at + word.text.len()),
        access: Access::Free(None),
        is_scope: false,
        arguments: None,
        template_arguments: None,
        outcome: Outcome::Unknown,
        positional: 0,
        is_guarded: true,
        language,
    }));
    uses
}

struct Finder<'a> {
    document: &'a Arc<Document>,
    lexed: &'a Lexed<'a>,
    language: Language,
    words: &'a [Word<'a>],
    variables: Variables<'a>,
}

impl Finder<'_> {
    fn text(&self, index: Option<usize>) -> &str {
        index.and_then(|index| self.words.get(index)).map_or("", |word| word.text)
    }

    fn use_at(&self, index: usize) -> Option<Use> {
        let word = self.words[index];
        let before = self.text(index.checked_sub(1));
        let list = self.argument_list(index);
        let access = match before {
            // In Rust, a C struct has no methods.
            "." if self.language == Language::Rust && list.is_some() => return None,
            "->" if self.language == Language::Rust => Access::Free(None),
            "." | "->" => Access::Member(self.receiver(index - 1)),
            "::" => {
                let qualifier = index.checked_sub(2).map(|it| self.words[it]).filter(Word::is_name);
                Access::Free(
                    qualifier.filter(|_| self.language == Language::C).map(|it| it.text.to_owned()),
                )
            }
            "fn" | "mod" | "goto" => return None,
            _ if self.variables.has(self.words, index) => return None,
            _ => Access::Free(None),
        };
        let end = list.map_or(word.at + word.text.len(), |(_, close)| self.words[close].at + 1);
        let mut arguments: Option<Vec<_>> = list.map(|(open, close)| {
            let parts = split(&self.words[open + 1..close]).into_iter();
            parts.map(|part| self.argument(open + 1, part)).collect()
        });
        // `Type name;` calls a constructor too.
        if self.words.get(index + 1).is_some_and(Word::is_name) && self.text(Some(index + 2)) == ";"
        {
            arguments = Some(Vec::new());
        }
        let after = self.text(list.map(|(_, close)| close + 1));
        let outcome = match (before, after) {
            ("=" | "(" | "," | "!", _) => Outcome::Taken,
            (";" | "{" | "}", ";") if self.language == Language::C => Outcome::Dropped,
            _ => Outcome::Unknown,
        };
        let angle =
            (self.text(Some(index + 1)) == "<").then(|| closing_angle(self.words, index + 1));
        Some(Use {
            name: word.text.to_owned(),
            spot: self.document.spot(word.at..end),
            access,
            is_scope: self.text(Some(index + 1)) == "::" || self.ends_using_namespace(index),
            arguments,
            template_arguments: angle
                .flatten()
                .map(|close| split(&self.words[index + 2..close]).len()),
            outcome,
            positional: self.positional(index).unwrap_or(0),
            is_guarded: self.is_guarded(word),
            language: self.language,
        })
    }

    fn positional(&self, index: usize) -> Option<usize> {
        let open = index + if self.text(Some(index + 2)) == "=" { 3 } else { 2 };
        let is_made = self.words.get(index + 1)?.is_name() && self.text(Some(open)) == "{";
        let close = closing(self.words, Some(open).filter(|_| is_made)?)?;
        let values = split(&self.words[open + 1..close]);
        // `{0}` fills any struct, and a function's body has statements.
        let is_value = |it: &&&[Word<'_>]| it.first().is_some_and(|word| word.text != ".");
        let is_list = self.text(Some(close + 1)) == ";" && self.language == Language::C;
        Some(values.iter().take_while(is_value).count()).filter(|&count| count > 1 && is_list)
    }

    fn ends_using_namespace(&self, index: usize) -> bool {
        let before = self.words[..index].iter().rev().take(12);
        let mut path = before.take_while(|word| word.is_name() || word.text == "::");
        self.text(Some(index + 1)) == ";" && path.any(|word| word.text == "namespace")
    }

    /// The indices of the brackets of a call, or of `Type name(…)`, which calls a constructor.
    fn argument_list(&self, index: usize) -> Option<(usize, usize)> {
        let mut open = index + 1;
        if self.text(Some(open)) == "<" {
            open = closing_angle(self.words, open)? + 1;
        }
        let is_variable = self.words.get(open)?.is_name()
            && matches!(self.text(Some(open + 1)), "(" | "{")
            && self.text(Some(closing(self.words, open + 1)? + 1)) == ";"
            && self.text(Some(open + 2)) != ")";
        if is_variable {
            open += 1;
        }
        (is_variable || self.text(Some(open)) == "(")
            .then(|| Some((open, closing(self.words, open)?)))?
    }

    /// What stands before the `.` or the `->` at `index`.
    fn receiver(&self, index: usize) -> Option<Vec<Link>> {
        let last = index.checked_sub(1)?;
        if !matches!(self.words[last].text, "{" | ",") {
            let mut chain = self.variables.chain(self.words, last)?;
            chain.extend(Some(Link::Element).filter(|_| self.words[index].text == "->"));
            return Some(chain);
        }
        // As in `Type name = { .member = 1 }`.
        let is_open = |&open: &usize| {
            self.words[open].text == "{"
                && closing(self.words, open).is_some_and(|close| close > index)
        };
        let open = (index.saturating_sub(200)..index).rev().find(is_open)?;
        let name = (open.saturating_sub(2)..open).rev().find(|&it| self.words[it].is_name())?;
        self.variables.chain(self.words, name)
    }

    /// `part` is a slice of the words from `start` on.
    fn argument(&self, start: usize, part: &[Word<'_>]) -> Option<Vec<Link>> {
        let of_type = |name: &str| Link::Type(name.to_owned());
        match part {
            [Word { text: "\"", at }] if self.document.text[*at..].starts_with('"') => {
                return Some(vec![of_type("char"), Link::Pointer]);
            }
            // Zero is a pointer too.
            _ if number(part).is_some_and(|it| it != 0) => return Some(vec![of_type("int")]),
            _ => {}
        }
        let is_plain =
            part.iter().all(|word| word.is_name() || matches!(word.text, "." | "->" | "&"));
        let last = part.last().filter(|_| is_plain)?;
        let index = start + self.words[start..].iter().position(|word| word.at == last.at)?;
        let mut chain = self.variables.chain(self.words, index)?;
        chain.extend(Some(Link::Pointer).filter(|_| part[0].text == "&"));
        Some(chain)
    }

    fn is_guarded(&self, word: Word<'_>) -> bool {
        let mut around = self.lexed.guards.iter().filter(|guard| guard.range.contains(&word.at));
        around.any(|guard| guard.is_optional || guard.names.iter().any(|it| it.text == word.text))
    }
}

//! Expands the variables in a word, as make or a shell would.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::lines::{bracketed_length, is_continuation, is_in_name};
use super::windows::batch_variable;
use crate::base::text::{clip, own_regex, range_in};
use crate::files::document::{Document, Spot};
use crate::files::format::Format;
use crate::files::inputs::{Inputs, folder_of};
use crate::files::traced::Traced;
use crate::files::variables::{Value, Variables, joined, mapped};

const NESTING_LIMIT: usize = 8;

/// A command that prints a version file.
static FILE_READER: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"^(?:shell +)?(?:cat +|head +-n? ?1 +|(?:file|tr [^<]*)? *< *)([^\s|]+(?: [^|]*\)[^\s|]*)?) *(?:\| *(?:tr|xargs|head)\b.*)?$",
    )
});
static SUBSTITUTION: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r"^(subst|patsubst) +([^,$]*),([^,$]*),(.*)$"));

/// The variables of a script, and the files that it may read.
pub(super) struct Expander<'a, 'b> {
    pub format: Format,
    pub variables: Variables,
    pub inputs: &'a mut Inputs<'b>,
    /// Whether a name stands for the last value that the file gives it, as after make's `=`.
    pub looks_ahead: bool,
    /// The bodies of the shell's functions. One that is being followed is taken out meanwhile.
    pub functions: HashMap<String, Spot>,
    /// By a target of a Makefile, the variables that only its recipe has.
    pub of_targets: HashMap<String, Vec<(String, Spot)>>,
    /// How many calls of functions lead here.
    pub calls: usize,
    depth: usize,
}

impl<'a, 'b> Expander<'a, 'b> {
    pub fn new(format: Format, inputs: &'a mut Inputs<'b>) -> Expander<'a, 'b> {
        Expander {
            format,
            variables: Variables::default(),
            inputs,
            looks_ahead: false,
            functions: HashMap::new(),
            of_targets: HashMap::new(),
            calls: 0,
            depth: 0,
        }
    }

    /// Its quotes are left out.
    pub fn expand(&mut self, word: &Spot) -> Vec<Value> {
        let document = &word.document;
        let literal = |range: Range<usize>| Value::only(Traced::written(document.spot(range)));
        let mut values = Value::only(Traced::default());
        let marks = if self.format == Format::Batch { "%!\\\"" } else { "$\\\"'" };
        let mut at = word.range.start;
        while at < word.range.end {
            let rest = &document.text[at..word.range.end];
            let plain = rest.find(|c| marks.contains(c)).unwrap_or(rest.len());
            let (next, length) = if plain > 0 {
                (literal(at..at + plain), plain)
            } else if rest.starts_with('$') {
                self.reference(document, rest)
            } else if rest.starts_with(['%', '!']) {
                self.batch_reference(rest).unwrap_or_else(|| (literal(at..at + 1), 1))
            } else if rest.starts_with('\\') && self.is_for_windows() {
                (Value::only(Traced::implied("/")), 1)
            } else {
                at += 1;
                if is_continuation(rest) {
                    at = word.range.end - rest[1..].trim_start().len();
                }
                continue;
            };
            values = joined(&values, &next);
            at += length;
        }
        values
    }

    pub fn is_for_windows(&self) -> bool {
        matches!(self.format, Format::Batch | Format::PowerShell)
    }

    fn batch_reference(&self, text: &str) -> Option<(Vec<Value>, usize)> {
        let name = batch_variable(text)?;
        let unknown = || Value::unknown(name, &format!("`%{name}%` is known only when it runs"));
        Some((self.lookup(name).unwrap_or_else(unknown), name.len() + 2))
    }

    /// What the `$…` at the start of `text` stands for, and its length.
    fn reference(&mut self, document: &Arc<Document>, text: &str) -> (Vec<Value>, usize) {
        // Make hands `$$` to the shell as `$`.
        let rest = text.trim_start_matches('$');
        let scoped = rest.strip_prefix("env:").filter(|_| self.format == Format::PowerShell);
        let rest = scoped.unwrap_or(rest);
        let marks = text.len() - rest.len();
        let name_length = rest.len() - rest.trim_start_matches(is_in_name).len();
        let (inner, length) = match bracketed_length(rest) {
            Some(length) => (&rest[1..length - 1], length),
            None => (&rest[..name_length], name_length),
        };
        let shown = &text[..marks + length];
        self.depth += 1;
        let values = if self.depth < NESTING_LIMIT { self.evaluate(document, inner) } else { None };
        self.depth -= 1;
        let why = || format!("`{}` is known only when it runs", clip(shown, 60));
        (values.unwrap_or_else(|| Value::unknown(inner, &why())), shown.len())
    }

    fn evaluate(&mut self, document: &Arc<Document>, inner: &str) -> Option<Vec<Value>> {
        let spot = |part: &str| document.spot(range_in(&document.text, part));
        let of_workflow = inner.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        if let Some(expression) = of_workflow {
            return self.lookup(expression.trim().strip_prefix("env.")?);
        }
        if self.format == Format::PowerShell && inner.starts_with('$') {
            return Some(self.expand(&spot(inner)));
        }
        if let Some(found) = FILE_READER.captures(inner) {
            let file = self.open(&spot(found.get(1)?.as_str()))?;
            let whole = Traced::written(file.spot(0..file.text.floor_char_boundary(1000)));
            let line = whole.text.trim_start_matches('\u{feff}').trim().lines().next()?;
            return Some(Value::only(whole.part(line.trim())));
        }
        if let Some(found) = SUBSTITUTION.captures(inner) {
            let (_, [function, from, to, input]) = found.extract();
            let input = self.expand(&spot(input));
            return match function {
                "subst" => Some(mapped(&input, |it| it.with_replaced(from, to))),
                _ => Some(without_prefix(&input, from.strip_suffix('%').filter(|_| to == "%")?)),
            };
        }
        if let Some(input) = inner.strip_prefix("strip ") {
            return Some(self.expand(&spot(input.trim())));
        }
        let operation = inner.trim_start_matches(is_in_name);
        let name = &inner[..inner.len() - operation.len()];
        if operation.contains('$') && !operation.starts_with([':', '-', '=']) {
            // A computed name, as in `$(SHA256_$(ARCH))`.
            let mut values = Vec::new();
            for name in self.expand(&spot(inner)) {
                let start = Value { traced: Traced::default(), when: name.when };
                values.extend(joined(&[start], &self.lookup(&name.traced.text)?));
            }
            return Some(values);
        }
        self.operate(name, operation, &spot(operation))
    }

    /// `${name:-default}`, `${name#v}`, `${name//./_}` and make's `$(name:v%=%)`.
    fn operate(&mut self, name: &str, operation: &str, spot: &Spot) -> Option<Vec<Value>> {
        let values = self.lookup(name);
        if operation.is_empty() || operation.starts_with(":?") {
            return values;
        }
        if let Some(prefix) = operation.strip_prefix(':').and_then(|it| it.strip_suffix("%=%")) {
            return Some(without_prefix(&values?, prefix));
        }
        let marks = [":-", ":=", "-", "="].into_iter().find(|mark| operation.starts_with(mark));
        if let Some(mark) = marks {
            let default = spot.document.spot(spot.range.start + mark.len()..spot.range.end);
            let values = values.unwrap_or_else(|| self.expand(&default));
            if mark.ends_with('=') {
                self.variables.assign(name, values.clone());
            }
            return Some(values);
        }
        if operation.contains(['*', '?', '[']) {
            return None;
        }
        if let Some(prefix) = operation.strip_prefix('#') {
            return Some(without_prefix(&values?, prefix.trim_start_matches('#')));
        }
        let (from, to) = operation.strip_prefix("//")?.split_once('/')?;
        Some(mapped(&values?, |it| it.with_replaced(from.trim_start_matches('\\'), to)))
    }

    fn lookup(&self, name: &str) -> Option<Vec<Value>> {
        let last = || self.variables.lookup_in_last_reading(name).filter(|_| self.looks_ahead);
        last().or_else(|| self.variables.lookup(name))
    }

    /// The file that a word names. A folder that only the run knows is the script's, or the root.
    pub fn open(&mut self, word: &Spot) -> Option<Arc<Document>> {
        let path = self.expand(word).pop()?.traced.text;
        let known = path.rsplit('}').next()?;
        let folder = folder_of(word.path());
        self.inputs.open(folder, known).or_else(|| self.inputs.open("", known))
    }
}

fn without_prefix(values: &[Value], prefix: &str) -> Vec<Value> {
    mapped(values, |it| it.part(it.text.strip_prefix(prefix).unwrap_or(&it.text)))
}

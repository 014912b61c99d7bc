//! Expands `${NAME}` from the `set()` calls of the same file, and keeps where each byte came from.

use std::collections::HashMap;
use std::ops::Range;

use super::syntax::{Argument, Call};
use crate::base::text::clip;
use crate::files::written::{Unreadable, ValueSpan};

const DEPTH_LIMIT: usize = 100;
const LENGTH_LIMIT: usize = 2000;
const ALTERNATIVE_LIMIT: usize = 16;

/// Commands that may name a variable without changing it.
const READERS: [&str; 5] = ["message", "mark_as_advanced", "set_property", "project", "while"];

/// Every text that an argument may expand to, or why that can't be known.
pub(super) type Expansion = Result<Vec<Traced>, String>;

/// Text that was put together from pieces of the file.
#[derive(Clone, Default)]
pub(super) struct Traced {
    pub text: String,
    pieces: Vec<Range<usize>>,
}

impl Traced {
    fn push(&mut self, file: &str, piece: Range<usize>) {
        self.text += &file[piece.clone()];
        self.pieces.push(piece);
    }

    pub fn slice(&self, range: Range<usize>) -> Traced {
        let mut pieces = Vec::new();
        let mut start = 0;
        for piece in &self.pieces {
            let from = range.start.max(start);
            let to = range.end.min(start + piece.len());
            if from < to {
                pieces.push(piece.start + from - start..piece.start + to - start);
            }
            start += piece.len();
        }
        Traced { text: self.text[range].to_owned(), pieces }
    }

    /// Where it is written, if that is one place.
    pub fn range(&self) -> Option<Range<usize>> {
        if let [only] = &self.pieces[..] { Some(only.clone()) } else { None }
    }

    /// The piece that a new version changes: the only one, or else the only one with a digit.
    pub fn span(&self, file: &str) -> Option<ValueSpan> {
        let is_it = |piece: &Range<usize>| {
            self.pieces.len() == 1 || file[piece.clone()].contains(|c: char| c.is_ascii_digit())
        };
        let at = self.pieces.iter().position(is_it)?;
        let text_of = |pieces: &[Range<usize>]| pieces.iter().map(|it| &file[it.clone()]).collect();
        (!self.pieces[at + 1..].iter().any(is_it)).then(|| ValueSpan {
            range: self.pieces[at].clone(),
            prefix: text_of(&self.pieces[..at]),
            suffix: text_of(&self.pieces[at + 1..]),
        })
    }
}

/// One branch of a block, such as the `else` of an `if`.
#[derive(Clone, PartialEq)]
struct Branch {
    /// The block's offset in the file.
    block: usize,
    number: usize,
}

/// A function or a macro that is being defined.
struct Body {
    offset: usize,
    is_function: bool,
}

struct Assignment {
    value: Expansion,
    branches: Vec<Branch>,
    /// A cache entry leaves an earlier value in force.
    overrides: bool,
    /// The offset of the function that it is local to.
    function: Option<usize>,
    is_for_parent: bool,
}

/// What is known of the variables at one point of the file.
pub(super) struct Variables<'a> {
    file: &'a str,
    assignments: HashMap<&'a str, Vec<Assignment>>,
    branches: Vec<Branch>,
    bodies: Vec<Body>,
    /// By variable, the offset of its last `set()`.
    last_set: HashMap<&'a str, usize>,
    /// The offset of the last command that was followed.
    offset: usize,
}

impl<'a> Variables<'a> {
    pub fn new(file: &'a str, commands: &[Call]) -> Variables<'a> {
        let sets = commands.iter().filter(|command| command.name == "set");
        let named = |it: &Call| Some((&file[it.arguments.first()?.range.clone()], it.offset));
        Variables {
            file,
            assignments: HashMap::new(),
            branches: Vec::new(),
            bodies: Vec::new(),
            last_set: sets.filter_map(named).collect(),
            offset: 0,
        }
    }

    fn function(&self) -> Option<usize> {
        self.bodies.iter().rfind(|body| body.is_function).map(|body| body.offset)
    }

    /// Takes note of what `command` does to the variables.
    pub fn follow(&mut self, command: &Call) -> Result<(), Unreadable> {
        let name = &*command.name;
        let file = self.file;
        let words: Vec<&str> = command.arguments.iter().map(|it| &file[it.range.clone()]).collect();
        if matches!(name, "if" | "foreach" | "while" | "function" | "macro" | "block") {
            self.branches.push(Branch { block: command.offset, number: 0 });
        }
        self.offset = command.offset;
        match name {
            "function" | "macro" => {
                self.bodies.push(Body { offset: command.offset, is_function: name == "function" })
            }
            "endfunction" | "endmacro" => {
                self.bodies.pop();
            }
            _ => {}
        }
        match name {
            _ if self.branches.len() > DEPTH_LIMIT => {
                return Err(Unreadable::at(
                    command.offset,
                    format!("blocks are nested over {DEPTH_LIMIT} deep"),
                ));
            }
            "else" | "elseif" => {
                if let Some(branch) = self.branches.last_mut() {
                    branch.number += 1;
                }
            }
            "endif" | "endforeach" | "endwhile" | "endfunction" | "endmacro" | "endblock" => {
                self.branches.pop();
            }
            "set" if !words.is_empty() => self.set(&words, &command.arguments),
            "cmake_parse_arguments" => {
                let at = if words.first() == Some(&"PARSE_ARGV") { 2 } else { 0 };
                let prefix = format!("{}_", words.get(at).unwrap_or(&""));
                let set = self.assignments.keys().copied().filter(|it| it.starts_with(&prefix));
                for word in set.collect::<Vec<_>>() {
                    self.forget(word, name);
                }
            }
            _ if name == "if" || READERS.contains(&name) => {}
            _ => {
                for word in words {
                    if self.assignments.contains_key(word) {
                        self.forget(word, name);
                    }
                }
            }
        }
        Ok(())
    }

    fn set(&mut self, words: &[&'a str], arguments: &[Argument]) {
        let end = words.iter().position(|word| matches!(*word, "CACHE" | "PARENT_SCOPE"));
        let value = match arguments.get(1..end.unwrap_or(words.len())) {
            Some([only]) => self.expand(only),
            _ => Err(format!("`${{{}}}` is not set to one value", words[0])),
        };
        self.assign(words[0], value, end.map(|at| words[at]));
    }

    fn forget(&mut self, name: &'a str, command: &str) {
        self.assign(name, Err(format!("`${{{name}}}` depends on {command}()")), None);
    }

    /// `option` is `CACHE` or `PARENT_SCOPE`.
    fn assign(&mut self, name: &'a str, value: Expansion, option: Option<&str>) {
        let assignment = Assignment {
            value,
            branches: self.branches.clone(),
            overrides: option.is_none(),
            function: self.function().filter(|_| option != Some("CACHE")),
            is_for_parent: option == Some("PARENT_SCOPE"),
        };
        self.assignments.entry(name).or_default().push(assignment);
    }

    /// Every value that may be in force here: back to the last one that is sure to have been set.
    fn value_of(&self, name: &str) -> Expansion {
        let mut values = Vec::new();
        for assignment in self.assignments.get(name).into_iter().flatten().rev() {
            let mut both = assignment.branches.iter().zip(&self.branches);
            if both.any(|(theirs, ours)| theirs.block == ours.block && theirs.number != ours.number)
            {
                continue;
            }
            let is_inside = |offset| self.bodies.iter().any(|body| body.offset == offset);
            match (assignment.function.is_none_or(is_inside), assignment.is_for_parent) {
                (true, false) => {}
                (false, true) => return Err(format!("`${{{name}}}` depends on a function")),
                _ => continue,
            }
            // A body reads the value that the variable has when it is called.
            let is_from_outside =
                |body: &Body| assignment.branches.iter().all(|it| it.block != body.offset);
            if self.bodies.last().is_some_and(is_from_outside)
                && self.last_set.get(name).is_some_and(|&last| last > self.offset)
            {
                return Err(format!(
                    "`${{{name}}}` depends on when this function or macro is called"
                ));
            }
            values.extend(assignment.value.clone()?);
            let is_sure = assignment.overrides && self.branches.starts_with(&assignment.branches);
            if is_sure || values.len() > ALTERNATIVE_LIMIT {
                break;
            }
        }
        if values.is_empty() {
            return Err(format!("`${{{}}}` is set elsewhere, not in this file", clip(name, 60)));
        }
        Ok(values)
    }

    pub fn expand(&self, argument: &Argument) -> Expansion {
        let Range { start: mut at, end } = argument.range.clone();
        let file = self.file;
        let mut results = vec![Traced::default()];
        while at < end {
            let rest = &file[at..end];
            let plain = rest.find(['$', '\\']).filter(|_| !argument.is_verbatim);
            let variable = rest.strip_prefix("${").and_then(|it| Some(it.split_once('}')?.0));
            match (plain.unwrap_or(rest.len()), variable.filter(|name| !name.contains('$'))) {
                (0, Some(name)) => {
                    results = joined(&results, &self.value_of(name)?);
                    at += name.len() + "${}".len();
                }
                // A backslash at the end of a line joins it to the next.
                (0, None) if rest.starts_with("\\\n") => at += 2,
                (0, None) if rest.starts_with("\\\r\n") => at += 3,
                (0, None) => {
                    let shown = clip(rest.lines().next().unwrap_or_default(), 60);
                    return Err(format!("`{shown}` is known only when CMake runs"));
                }
                (length, _) => {
                    for result in &mut results {
                        result.push(file, at..at + length);
                    }
                    at += length;
                }
            }
            let is_long = |it: &Traced| it.text.len() > LENGTH_LIMIT;
            if results.len() > ALTERNATIVE_LIMIT || results.iter().any(is_long) {
                return Err(format!(
                    "it has over {ALTERNATIVE_LIMIT} possible values, or over {LENGTH_LIMIT} bytes"
                ));
            }
        }
        Ok(results)
    }
}

fn joined(starts: &[Traced], ends: &[Traced]) -> Vec<Traced> {
    let join = |start: &Traced, end: &Traced| Traced {
        text: [&*start.text, &*end.text].concat(),
        pieces: [&start.pieces[..], &end.pieces[..]].concat(),
    };
    starts.iter().flat_map(|start| ends.iter().map(move |end| join(start, end))).collect()
}

//! Reads the names and types in one statement, such as `const char *a, b[3]` or `int f(int)`.

use super::declarations::{Function, Signature, Type};
use super::lexemes::{Word, group_end, outermost, split};

const NESTING_LIMIT: usize = 12;

const BUILT_IN: [&str; 12] = [
    "void", "bool", "_Bool", "char", "short", "int", "long", "float", "double", "signed",
    "unsigned", "auto",
];

/// Words that say nothing of a type's shape.
const IGNORED: &str = "const volatile static inline extern virtual explicit constexpr consteval \
    mutable register restrict __restrict __restrict__ typename struct class union enum typedef \
    thread_local __inline __inline__ __forceinline __cdecl __stdcall _Noreturn _Nullable _Nonnull \
    __host__ __device__ __global__";

/// These take brackets that are no function's.
const ATTRIBUTES: [&str; 9] = [
    "__attribute__",
    "__declspec",
    "alignas",
    "_Alignas",
    "noexcept",
    "throw",
    "requires",
    "_Pragma",
    "__pragma",
];

/// One name that a statement declares.
pub(super) struct Declarator<'a> {
    /// A parameter may have none.
    pub name: Option<Word<'a>>,
    pub declared: Type,
    pub has_default: bool,
}

pub(super) fn is_built_in(word: &str) -> bool {
    BUILT_IN.contains(&word)
}

fn is_ignored(word: &str) -> bool {
    IGNORED.split(' ').any(|it| it == word)
}

pub(super) fn is_export(word: &Word<'_>) -> bool {
    let marks = ["API", "EXPORT", "EXTERN", "PUBLIC", "DECLSPEC", "DLL", "VISIB"];
    word.is_capitals() && marks.iter().any(|mark| word.text.contains(mark))
}

/// The statement without `[[…]]`, `__attribute__(…)` and the like.
pub(super) fn without_attributes<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let mut kept = Vec::with_capacity(words.len());
    let mut index = 0;
    while let Some(word) = words.get(index) {
        let next = words.get(index + 1).map_or("", |it| it.text);
        if word.text == "[" && next == "[" {
            index = group_end(words, index);
        } else if ATTRIBUTES.contains(&word.text) {
            index = if next == "(" { group_end(words, index + 1) } else { index };
        } else {
            kept.push(*word);
        }
        index += 1;
    }
    kept
}

/// The function that the statement declares, with the index of its name.
pub(super) fn function(words: &[Word<'_>]) -> Option<(usize, Function)> {
    let before_value =
        outermost(words).take_while(|&index| !["=", ":"].contains(&words[index].text));
    let is_list = |&index: &usize| {
        let name = index.checked_sub(1).map(|it| &words[it]);
        words[index].text == "("
            && name.is_some_and(|it| it.is_name() && !is_built_in(it.text) && it.text != "decltype")
            && pointer_name(words, index).is_none()
    };
    let lists: Vec<usize> = before_value.filter(is_list).collect();
    // A macro with arguments may stand before the name, or after the parameters.
    let open = *lists.iter().find(|&&index| !words[index - 1].is_capitals()).or(lists.first())?;
    let close = group_end(words, open).max(open + 1);
    let before = &words[..open - 1];
    let after = words.get(close + 1..).unwrap_or_default();
    let trailing = after.iter().position(|word| word.text == "->").map(|arrow| &after[arrow + 1..]);
    let returns = type_of(trailing.unwrap_or(before), 0);
    let has = |text: &str| after.iter().any(|word| word.text == text);
    let function = Function {
        signature: signature(returns, &words[open + 1..close], 0),
        is_exported: before.iter().any(is_export),
        has_body: false,
        is_template: false,
        overrides: has("override"),
        is_pure: has("=") && has("0"),
        is_static: before.iter().any(|word| word.text == "static"),
        is_const: after.first().is_some_and(|word| word.text == "const"),
        is_hidden: has("delete"),
    };
    Some((open - 1, function))
}

/// The function's declaration, if the word at `name` is a macro around it, as in
/// `DEPRECATED(int f(void), "use g")`, or around its parameters.
pub(super) fn unwrapped<'a>(words: &[Word<'a>], name: usize) -> Option<Vec<Word<'a>>> {
    let inside = words.get(name + 2..group_end(words, name + 1))?;
    let first = split(inside).into_iter().next().filter(|_| words[name].is_capitals())?;
    let unwrapped = [&words[..name], first].concat();
    function(&unwrapped).filter(|(at, _)| *at > 0).map(|_| unwrapped)
}

/// The variables, fields or type names that the statement declares.
pub(super) fn declarators<'a>(words: &[Word<'a>]) -> Vec<Declarator<'a>> {
    let mut found: Vec<Declarator<'a>> = Vec::new();
    for part in split(words) {
        let mut next = declarator(part, 0);
        if let Some(first) = found.first() {
            // Only the first has the type's name before it.
            next.name = next.name.or(part.iter().copied().find(Word::is_name));
            next.declared.base.clone_from(&first.declared.base);
            next.declared.arguments.clone_from(&first.declared.arguments);
        }
        found.push(next);
    }
    found
}

fn declarator<'a>(words: &[Word<'a>], depth: usize) -> Declarator<'a> {
    let value = outermost(words).find(|&index| ["=", "{"].contains(&words[index].text));
    let has_default = value.is_some();
    let mut words = &words[..value.unwrap_or(words.len())];
    let pointer = outermost(words).find_map(|open| Some((open, pointer_name(words, open)?)));
    if let Some((open, name)) = pointer {
        let list = group_end(words, open) + 1;
        let mut declared = type_of(&words[..open], depth);
        if words[list].text == "(" {
            let parameters = &words[list + 1..group_end(words, list).max(list + 1)];
            let signature = Some(Box::new(signature(declared, parameters, depth + 1)));
            declared = Type { signature, ..Type::default() };
        }
        declared.pointers += 1;
        return Declarator { name, declared, has_default };
    }
    let mut sizes = Vec::new();
    if let Some(start) = outermost(words).find(|&index| ["[", ":"].contains(&words[index].text)) {
        let text: String = words[start..].iter().map(|word| word.text).collect();
        sizes = text.split(['[', ']']).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        if sizes.is_empty() {
            sizes.push(String::new());
        }
        words = &words[..start];
    }
    let mut name = None;
    if let Some((last, before)) = words.split_last()
        && last.is_name()
        && !is_built_in(last.text)
        && !is_ignored(last.text)
        && before.last().is_some_and(|word| word.text != "::")
        && before.iter().any(|word| word.is_name() && !is_ignored(word.text))
    {
        name = Some(*last);
        words = before;
    }
    Declarator { name, declared: Type { sizes, ..type_of(words, depth) }, has_default }
}

/// For the `(*name)` of a pointer to a function or an array: that name, if it has one.
fn pointer_name<'a>(words: &[Word<'a>], open: usize) -> Option<Option<Word<'a>>> {
    if words[open].text != "(" {
        return None;
    }
    let close = group_end(words, open);
    let inside = words.get(open + 1..close)?;
    let first = inside.iter().find(|word| !word.is_capitals() && !is_ignored(word.text))?;
    let is_followed = matches!(words.get(close + 1)?.text, "(" | "[");
    let name = || {
        inside
            .iter()
            .copied()
            .skip_while(|word| word.text != "*")
            .find(|it| it.is_name() && !is_ignored(it.text))
    };
    (first.text == "*" && is_followed).then(name)
}

fn signature(returns: Type, parameters: &[Word<'_>], depth: usize) -> Signature {
    let mut signature = Signature { returns, ..Signature::default() };
    if depth > NESTING_LIMIT || matches!(parameters, [Word { text: "void", .. }]) {
        return signature;
    }
    for part in split(parameters) {
        if outermost(part).any(|index| part[index].text == "...") {
            signature.is_variadic = true;
            continue;
        }
        let Declarator { mut declared, has_default, .. } = declarator(part, depth);
        // An array is passed as a pointer.
        declared.pointers += usize::from(declared.sizes.pop().is_some());
        signature.parameters.push(declared);
        if !has_default {
            signature.required = signature.parameters.len();
        }
    }
    signature
}

pub(super) fn type_of(words: &[Word<'_>], depth: usize) -> Type {
    let mut found = Type::default();
    let mut built_in = Vec::new();
    let mut names: Vec<Word<'_>> = Vec::new();
    for index in outermost(words) {
        let word = words[index];
        let inside = words.get(index + 1..group_end(words, index)).unwrap_or_default();
        match word.text {
            "*" => found.pointers += 1,
            "::" => drop(names.pop()),
            "<" if depth < NESTING_LIMIT => {
                found.arguments =
                    split(inside).into_iter().map(|it| type_of(it, depth + 1)).collect();
            }
            // As in `LIB_PUBLIC(int) f()`.
            "(" if names.last().is_some_and(is_export) && depth < NESTING_LIMIT => {
                return type_of(inside, depth + 1);
            }
            // As in `std::function<void(int)>`.
            "(" if depth > 0 => {
                let returns = type_of(&words[..index], depth + 1);
                let signature = Some(Box::new(signature(returns, inside, depth + 1)));
                return Type { signature, ..Type::default() };
            }
            text if is_built_in(text) => built_in.push(text),
            text if word.is_name() && !is_ignored(text) || text.starts_with(char::is_numeric) => {
                names.push(word);
            }
            _ => {}
        }
    }
    let mut marks = outermost(words).map(|index| words[index].text);
    let first_mark = marks.find(|text| ["const", "*", "&"].contains(text));
    found.is_writable = first_mark.is_some_and(|text| text != "const");
    // Beside a type, a name in capitals is a macro such as a calling convention.
    let plain = names.iter().rfind(|word| !word.is_capitals());
    let named = plain.or(names.iter().find(|word| !is_export(word)));
    found.base = match named {
        Some(word) if built_in.is_empty() => word.text.to_owned(),
        _ => built_in.join(" "),
    };
    found
}

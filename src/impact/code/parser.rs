//! Finds a header's declarations with no preprocessor and no compiler. It skips the bodies of
//! functions, and notes the names in whatever it can't follow.

use super::declarations::{Declaration, Declared, Header, Record, Type};
use super::declarator::{self, declarators, is_export, without_attributes};
use super::lexemes::{
    self, Lexed, Word, closing, closing_angle, group_end, number, outermost, split,
};

const NESTING_LIMIT: usize = 64;
const RECORDS: [&str; 4] = ["struct", "class", "union", "enum"];
const STARTS: [&str; 9] = [
    "template",
    "namespace",
    "typedef",
    "using",
    "extern",
    "class",
    "public",
    "private",
    "protected",
];

pub(super) fn parse(source: &str) -> Header {
    parse_lexed(source, &lexemes::read(source, |_| None))
}

pub(super) fn parse_lexed(source: &str, lexed: &Lexed<'_>) -> Header {
    let header = Header { includes: lexed.includes.clone(), ..Header::default() };
    let mut parser = Parser { source, header, scope: Vec::new(), depth: 0 };
    for define in &lexed.defines {
        let is_fixed = |names: &&Vec<&str>| !names.contains(&"...");
        let parameters = define.parameters.as_ref().filter(is_fixed).map(Vec::len);
        parser.declare(
            define.name,
            None,
            Declared::Macro { parameters, value: number(&define.body) },
        );
        // A macro's body may declare things wherever it is used.
        let has = |text| define.body.iter().any(|word| word.text == text);
        if define.parameters.is_some() && has(";") || has("namespace") {
            parser.keep_opaque(&define.body);
        }
    }
    parser.statements(&lexed.words, None);
    if let Some(fault) = super::faults::find(source, lexed) {
        parser.header.fault = Some(fault);
        parser.keep_opaque(&lexed.words);
    }
    parser.header
}

struct Parser<'a> {
    source: &'a str,
    header: Header,
    scope: Vec<String>,
    depth: usize,
}

/// The class whose body is being read.
struct Body<'a> {
    name: &'a str,
    fields: Vec<(String, Type)>,
    is_public: bool,
}

impl Parser<'_> {
    fn declare(&mut self, name: Word<'_>, body: Option<&Body<'_>>, mut declared: Declared) {
        let mut is_hidden = body.is_some_and(|it| !it.is_public);
        if let Declared::Function(function) = &mut declared {
            function.is_hidden |= std::mem::take(&mut is_hidden);
        }
        if !is_hidden {
            self.header.declarations.push(Declaration {
                name: name.text.to_owned(),
                at: name.at,
                scope: self.scope.clone(),
                owner: body.map(|body| body.name.to_owned()),
                declared,
            });
        }
    }

    fn keep_opaque(&mut self, words: &[Word<'_>]) {
        let names = words.iter().filter(|word| word.is_name());
        self.header.opaque.extend(names.map(|word| word.text.to_owned()));
    }

    fn statements(&mut self, mut words: &[Word<'_>], mut body: Option<&mut Body<'_>>) {
        self.depth += 1;
        if self.depth > NESTING_LIMIT {
            self.header.fault = Some("it is nested too deeply");
            words = &[];
        }
        while !words.is_empty() {
            let length = self.statement(words, body.as_deref_mut());
            words = words.get(length.max(1)..).unwrap_or_default();
        }
        self.depth -= 1;
    }

    /// Returns how many words it has.
    fn statement(&mut self, words: &[Word<'_>], body: Option<&mut Body<'_>>) -> usize {
        let text = |index: usize| words.get(index).map_or("", |word| word.text);
        match (text(0), text(1)) {
            (";" | "}" | ")", _) => return 1,
            ("public" | "protected" | "private", ":") => {
                if let Some(body) = body {
                    body.is_public = text(0) != "private";
                }
                return 2;
            }
            ("extern", "\"") if text(2) != "{" => return 2,
            _ => {}
        }
        if let Some(length) = self.lone_macro(words) {
            self.keep_opaque(&words[1..length]);
            return length;
        }
        let mut start = 0;
        let mut template = None;
        while text(start) == "template" && text(start + 1) == "<" {
            let close = closing_angle(words, start + 1).unwrap_or(start + 1);
            let mut parameters = split(words.get(start + 2..close).unwrap_or_default());
            parameters.retain(|it| !it.iter().any(|word| ["=", "..."].contains(&word.text)));
            template = Some(parameters.len());
            start = close + 1;
        }
        let rest = words.get(start..).unwrap_or_default();
        let is_end = |&index: &usize| {
            let is_value = |rest: &[Word<'_>]| outermost(rest).any(|it| rest[it].text == "=");
            let has_operator = || rest[..index].iter().any(|word| word.text == "operator");
            rest[index].text == ";"
                || rest[index].text == "{" && (!is_value(&rest[..index]) || has_operator())
        };
        let end = outermost(rest).find(is_end).unwrap_or(rest.len());
        let head = without_attributes(&rest[..end]);
        if rest.get(end).is_none_or(|word| word.text == ";") {
            self.simple(&head, body, Form { template, has_body: false });
            return start + end + 1;
        }
        start + self.block(&head, rest, end, body, template)
    }

    /// The length of a macro that stands for whole statements, and so has no `;` after it.
    fn lone_macro(&self, words: &[Word<'_>]) -> Option<usize> {
        let first = words.first().filter(|word| word.is_capitals() && !is_export(word))?;
        let has_arguments = words.get(1)?.text == "(";
        let last = if has_arguments { closing(words, 1)? } else { 0 };
        let next = words.get(last + 1)?;
        let is_on_own_line = self.source[words[last].at..next.at].contains('\n');
        let is_marker = ["BEGIN", "END", "NAMESPACE", "OBJECT", "PUSH", "POP"]
            .iter()
            .any(|it| first.text.contains(it));
        let ends = STARTS.contains(&next.text)
            || next.text == "}"
            || is_on_own_line && (has_arguments || is_marker);
        (ends && ![";", "{", ":"].contains(&next.text)).then_some(last + 1)
    }

    /// A statement with braces, which open at `words[open]`. Returns its length.
    fn block(
        &mut self,
        head: &[Word<'_>],
        words: &[Word<'_>],
        open: usize,
        body: Option<&mut Body<'_>>,
        template: Option<usize>,
    ) -> usize {
        let mut close = closing(words, open).unwrap_or(words.len());
        let inside = &words[open + 1..close];
        if let Some(at) = head.iter().position(|word| word.text == "namespace") {
            let names = head[at + 1..].iter().filter(|word| word.is_name());
            let outer = self.scope.len();
            self.scope.extend(names.map(|word| word.text.to_owned()));
            self.header.namespaces.extend(self.scope[outer..].iter().cloned());
            if head[0].text == "inline" {
                self.scope.truncate(outer);
            }
            self.statements(inside, None);
            self.scope.truncate(outer);
            return close + 1;
        }
        if matches!(head, [Word { text: "extern", .. }, Word { text: "\"", .. }]) {
            self.statements(inside, None);
            return close + 1;
        }
        let function = declarator::function(head).filter(|(name, _)| !head[*name].is_capitals());
        let is_operator = head.iter().any(|word| word.text == "operator");
        let keyword = outermost(head).find(|&index| RECORDS.contains(&head[index].text));
        if let Some(keyword) = keyword.filter(|_| function.is_none() && !is_operator) {
            let after = words.get(close + 1..).unwrap_or_default();
            let length = outermost(after).find(|&index| after[index].text == ";").unwrap_or(0);
            let trailing = without_attributes(&after[..length]);
            self.record(&Defined { head, keyword, inside, trailing: &trailing, template }, body);
            return close + 1 + length;
        }
        self.simple(head, body, Form { template, has_body: true });
        // A constructor's initialisers may have braces of their own.
        while let Some(next) =
            words.get(close + 1).filter(|it| function.is_some() && [",", "{"].contains(&it.text))
        {
            let skipped = words[close + 1..].iter().position(|word| word.text == "{");
            let Some(skipped) = skipped.filter(|_| next.text == "," || words[close].text == "}")
            else {
                break;
            };
            close = group_end(words, close + 1 + skipped);
        }
        close + 1
    }

    /// A class, a struct, a union or an enum with its body.
    fn record(&mut self, defined: &Defined<'_, '_>, mut outer: Option<&mut Body<'_>>) {
        let Defined { head, keyword, inside, trailing, template } = *defined;
        let rest = &head[keyword + 1..];
        let colon = outermost(rest).find(|&index| rest[index].text == ":").unwrap_or(rest.len());
        let is_tag =
            |word: &Word<'_>| word.is_name() && !["class", "struct", "final"].contains(&word.text);
        let tag = outermost(&rest[..colon]).map(|index| rest[index]).filter(is_tag).last();
        let is_typedef = head.iter().any(|word| word.text == "typedef");
        let first_name = trailing.first().copied().filter(|word| word.is_name() && is_typedef);
        let name = tag.or(first_name);
        let mut base = name.map_or("", |word| word.text).to_owned();
        let outer_scope = self.scope.len();
        if head[keyword].text == "enum" {
            if let Some(name) = name {
                self.declare(name, outer.as_deref(), Declared::Enum);
                self.scope.push(name.text.to_owned());
            } else {
                base = "int".to_owned();
            }
            let is_scoped = rest.first().is_some_and(|word| RECORDS.contains(&word.text));
            let owner = name.filter(|_| is_scoped);
            let owner = owner.map(|it| Body { name: it.text, fields: Vec::new(), is_public: true });
            self.enumerators(inside, owner.as_ref());
        } else {
            // The members of an unnamed struct or union are reached through what encloses it.
            let owner = name.map(|it| it.text).or(outer.as_ref().map(|it| it.name)).unwrap_or("");
            let is_public =
                head[keyword].text != "class" || !inside.iter().any(|it| it.text == "public");
            let mut body = Body { name: owner, fields: Vec::new(), is_public };
            self.scope.extend(name.map(|word| word.text.to_owned()));
            self.statements(inside, Some(&mut body));
            self.scope.truncate(outer_scope);
            let bases = split(rest.get(colon + 1..).unwrap_or_default()).into_iter();
            let bases = bases.map(|words| declarator::type_of(words, 0).base).collect();
            match name {
                Some(name) => {
                    let record = Record {
                        fields: Some(body.fields),
                        bases,
                        required: template.unwrap_or(0),
                    };
                    self.declare(name, outer.as_deref(), Declared::Record(record));
                }
                None => base = unnamed(&body.fields),
            }
            if let Some(outer) =
                outer.as_deref_mut().filter(|_| name.is_none() && trailing.is_empty())
            {
                outer.fields.push((String::new(), Type { base: base.clone(), ..Type::default() }));
            }
        }
        self.scope.truncate(outer_scope);
        let typed = [&[Word { at: 0, text: "int" }], trailing].concat();
        for mut found in declarators(&typed) {
            found.declared.base.clone_from(&base);
            if let Some(word) = found.name.filter(|word| !is_typedef || word.text != base) {
                self.value(word, found.declared, is_typedef, outer.as_deref_mut());
            }
        }
    }

    fn enumerators(&mut self, inside: &[Word<'_>], owner: Option<&Body<'_>>) {
        let mut next = Some(0);
        for part in split(inside) {
            let part = without_attributes(part);
            let Some(&name) = part.first().filter(|word| word.is_name()) else { continue };
            let value = match part.iter().position(|word| word.text == "=") {
                Some(at) => number(&part[at + 1..]),
                None => next.filter(|_| part.len() == 1),
            };
            if part.get(1).is_some_and(|word| word.text == "(") {
                self.keep_opaque(&part);
                // The macro may make any of this enum's values.
                self.header.opaque.extend(self.scope.last().cloned());
            } else {
                self.declare(name, owner, Declared::Enumerator(value));
            }
            next = value.and_then(|value: i128| value.checked_add(1));
        }
    }

    /// A statement that defines no class.
    fn simple(&mut self, words: &[Word<'_>], mut body: Option<&mut Body<'_>>, form: Form) {
        let has = |text: &str| outermost(words).any(|index| words[index].text == text);
        let Some((first, rest)) = words.split_first() else { return };
        if ["friend", "operator", "static_assert", "_Static_assert", "~"].into_iter().any(has) {
            return;
        }
        if first.text == "using" || first.text == "namespace" {
            return self.using(words, body.as_deref());
        }
        if let [keyword, .., name] = words
            && RECORDS.contains(&keyword.text)
            && rest[..rest.len() - 1].iter().all(|word| word.is_capitals() || word.text == "class")
        {
            let declared = if keyword.text == "enum" {
                Declared::Enum
            } else {
                Declared::Record(Record {
                    required: form.template.unwrap_or(0),
                    ..Record::default()
                })
            };
            return self.declare(*name, body.as_deref(), declared);
        }
        let is_typedef = has("typedef");
        let Some((at, mut function)) = declarator::function(words) else {
            for found in declarators(words) {
                match found.name {
                    Some(name) if has("static") => {
                        self.declare(name, body.as_deref(), Declared::Variable(found.declared))
                    }
                    Some(name) => self.value(name, found.declared, is_typedef, body.as_deref_mut()),
                    None => self.keep_opaque(words),
                }
            }
            return;
        };
        let name = words[at];
        if let Some(unwrapped) =
            declarator::unwrapped(words, at).filter(|_| self.depth < NESTING_LIMIT)
        {
            self.depth += 1;
            self.simple(&unwrapped, body, form);
            self.depth -= 1;
            return;
        }
        if name.is_capitals() && at == 0 {
            return self.keep_opaque(words);
        }
        if is_typedef {
            let signature = Some(Box::new(function.signature));
            return self.declare(
                name,
                body.as_deref(),
                Declared::Alias(Type { signature, ..Type::default() }),
            );
        }
        // The definition of a method outside its class declares nothing.
        if at == 0 || words[at - 1].text != "::" {
            function.has_body = form.has_body;
            function.is_template = form.template.is_some();
            self.declare(name, body.as_deref(), Declared::Function(function));
        }
    }

    fn using(&mut self, words: &[Word<'_>], body: Option<&Body<'_>>) {
        match words {
            [Word { text: "using", .. }, name, Word { text: "=", .. }, target @ ..] => {
                let mut found = declarators(target)
                    .into_iter()
                    .next()
                    .map(|it| it.declared)
                    .unwrap_or_default();
                if found.signature.is_none() {
                    found = declarator::type_of(target, 0);
                }
                self.declare(*name, body, Declared::Alias(found));
            }
            _ if words.iter().any(|word| word.text == "namespace") => {
                let names = words.iter().filter(|word| word.is_name());
                self.header.namespaces.extend(names.map(|word| word.text.to_owned()));
            }
            [.., name] if name.is_name() => self.declare(*name, body, Declared::Imported),
            _ => {}
        }
    }

    /// A variable, a field, or the name that a `typedef` gives.
    fn value(
        &mut self,
        name: Word<'_>,
        declared: Type,
        is_typedef: bool,
        body: Option<&mut Body<'_>>,
    ) {
        if is_typedef {
            return self.declare(name, body.as_deref(), Declared::Alias(declared));
        }
        self.declare(name, body.as_deref(), Declared::Variable(declared.clone()));
        if let Some(body) = body {
            body.fields.push((name.text.to_owned(), declared));
        }
    }
}

#[derive(Clone, Copy)]
struct Form {
    /// For a template, how many of its parameters have no default.
    template: Option<usize>,
    has_body: bool,
}

/// The parts of `typedef struct tag : base { inside } trailing;`.
#[derive(Clone, Copy)]
struct Defined<'w, 'a> {
    head: &'w [Word<'a>],
    /// The index of `struct` in `head`.
    keyword: usize,
    inside: &'w [Word<'a>],
    trailing: &'w [Word<'a>],
    template: Option<usize>,
}

/// Stands for a struct or a union with no name, so that a change in it is a change of type.
fn unnamed(fields: &[(String, Type)]) -> String {
    let describe = |(_, it): &(String, Type)| {
        format!("{}{}{}", it.base, "*".repeat(it.pointers), it.sizes.concat())
    };
    format!("{{{}}}", Vec::from_iter(fields.iter().map(describe)).join(", "))
}

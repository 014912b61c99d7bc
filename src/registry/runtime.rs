//! The GGUF architectures that a llama.cpp runtime accepts, from two of its C++ tables.

use std::collections::{BTreeMap, HashSet};

use crate::base::{Error, Result};
use crate::files::c_source::Token::{self, Literal, Mark, Name};
use crate::files::c_source::live_tokens;

pub const NAMES_FILE: &str = "src/llama-arch.cpp";
pub const MAPPING_FILE: &str = "src/llama-model.cpp";
const MAPPING: &str = "llama_model_mapping";

/// The architectures that one tree's C++ code names and can load.
pub struct Runtime {
    /// Each GGUF name, with its constant.
    named: BTreeMap<String, String>,
    /// The constants that have a `case`, in a tree that has the function.
    cases: Option<HashSet<String>>,
}

impl Runtime {
    pub fn read(names_source: &str, mapping_source: &str) -> Result<Runtime> {
        let entry = |window: &[Token<'_>]| match *window {
            [Name(constant), Mark(b','), Literal(name), Mark(b'}' | b',')]
                if constant.starts_with("LLM_ARCH_") =>
            {
                (!matches!(name, "clip" | "(unknown)") && !name.contains('\n'))
                    .then(|| (name.to_owned(), constant.to_owned()))
            }
            _ => None,
        };
        let table = body_of("LLM_ARCH_NAMES", names_source).unwrap_or_default();
        let named: BTreeMap<String, String> = table.windows(4).filter_map(entry).collect();
        if named.is_empty() {
            return Err(Error::invalid(format!(
                "{NAMES_FILE}: LLM_ARCH_NAMES is missing or empty"
            )));
        }
        let case = |window: &[Token<'_>]| match *window {
            [Name("case"), Name(constant)] => Some(constant.to_owned()),
            _ => None,
        };
        let cases =
            body_of(MAPPING, mapping_source).map(|body| body.windows(2).filter_map(case).collect());
        let runtime = Runtime { named, cases };
        if runtime.architectures().next().is_none() {
            return Err(Error::invalid(format!(
                "{MAPPING_FILE}: {MAPPING} has a case for no architecture"
            )));
        }
        Ok(runtime)
    }

    /// In order.
    pub fn architectures(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(|name| &**name).filter(|name| self.accepts(name))
    }

    pub fn accepts(&self, gguf: &str) -> bool {
        self.named.get(gguf).is_some_and(|constant| {
            self.cases.as_ref().is_none_or(|cases| cases.contains(constant))
        })
    }

    pub fn reason(&self, gguf: &str) -> String {
        let named = format!("{NAMES_FILE} names `{gguf}`");
        match (self.named.get(gguf), &self.cases) {
            (None, _) => format!("LLM_ARCH_NAMES in {NAMES_FILE} doesn't name `{gguf}`"),
            (Some(_), None) => named,
            (Some(constant), _) if self.accepts(gguf) => {
                format!("{named}, and {MAPPING} has a case for {constant}")
            }
            (Some(constant), _) => {
                format!("{named}, but {MAPPING} in {MAPPING_FILE} has no case for {constant}")
            }
        }
    }
}

/// The tokens between the braces that define `name`, a table or a function. A declaration or a
/// call of it is passed over.
fn body_of<'a>(name: &str, source: &'a str) -> Option<Vec<Token<'a>>> {
    let mut tokens = live_tokens(source, |_| None).map(|(_, token)| token);
    loop {
        tokens.find(|&token| token == Name(name))?;
        let mut parentheses = 0;
        let after_heading = tokens.find(|&token| {
            let is_heading = parentheses > 0 || matches!(token, Mark(b'(' | b'=') | Name(_));
            parentheses += i32::from(token == Mark(b'(')) - i32::from(token == Mark(b')'));
            !is_heading
        })?;
        if after_heading == Mark(b'{') {
            let mut depth = 1;
            let inside = |token: &Token<'_>| {
                depth += i32::from(*token == Mark(b'{')) - i32::from(*token == Mark(b'}'));
                depth > 0
            };
            let body = tokens.take_while(inside).collect();
            return Some(if depth == 0 { body } else { Vec::new() });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAMES: &str = r#"// LLM_ARCH_NAMES = { { LLM_ARCH_NO, "no" } };
        size_t size() { return LLM_ARCH_NAMES.size(); }
        static const std::map<llm_arch, const char *> LLM_ARCH_NAMES = {
            { LLM_ARCH_CLIP, "clip" }, { LLM_ARCH_A, "a" }, /* { LLM_ARCH_OLD, "old" }, }; */
            { LLM_ARCH_B,
              "b" }, { LLM_ARCH_UNKNOWN, "(unknown)" },
        };
        static const Other OTHER = { { LLM_ARCH_A, "other" } };"#;

    fn accepted(mapping: &str) -> Vec<String> {
        Runtime::read(NAMES, mapping).unwrap().architectures().map(String::from).collect()
    }

    #[test]
    fn only_names_in_the_architecture_table_count() {
        assert_eq!(accepted("// llama_model_mapping() { case LLM_ARCH_A: }"), ["a", "b"]);
    }

    #[test]
    fn only_cases_in_the_definition_count() {
        let source = "model * llama_model_mapping(llm_arch);
            void use() { if (llama_model_mapping(f(a))) { switch (a) { case LLM_ARCH_A: break; } } }
            model * llama_model_mapping(llm_arch arch) {
                switch (arch) { /* case LLM_ARCH_A: */ case LLM_ARCH_B: return new b{'}'}; }
            }
            void later() { switch (a) { case LLM_ARCH_A: break; } }";
        assert_eq!(accepted(source), ["b"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_damaged_table_is_an_error_or_not_empty(cut in 0..NAMES.len(), junk in "[{}()\"'/*#\n]{0,4}") {
            if let Ok(runtime) = Runtime::read(&[&NAMES[..cut], &junk, &NAMES[cut..]].concat(), "") {
                prop_assert!(runtime.architectures().next().is_some());
            }
        }
    }
}

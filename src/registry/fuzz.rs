//! What holds of the C++ tables and of the Python reader for any text.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::converter::{Converter, ENTRY_SCRIPT};
use super::python::{scan, scan_table};
use super::runtime::Runtime;
use crate::base::fuzz::reads_the_same_as_saved;

pub fn tables(text: &str) {
    const NAMES: &str = r#"auto LLM_ARCH_NAMES = {{LLM_ARCH_LLAMA, "llama"}, {LLM_ARCH_B, "b"}};"#;
    let accepted = |names: &str, mapping: &str| {
        let runtime = Runtime::read(names, mapping).ok()?;
        let accepted: Vec<String> = runtime.architectures().map(String::from).collect();
        assert!(!accepted.is_empty());
        Some(accepted)
    };
    reads_the_same_as_saved(text, |text| (accepted(text, ""), accepted(NAMES, text)));
}

pub fn converter(text: &str) {
    reads_the_same_as_saved(text, |text| {
        let table = scan_table("c.py", text, "MODEL_ARCH_NAMES").map(|it| it.arch_names);
        let module = scan("c.py", text).ok()?;
        assert_eq!(table.ok(), Some(module.arch_names.clone()), "the table alone: {text:?}");
        let mut names: HashMap<_, _> = module.arch_names.iter().flatten().cloned().collect();
        names.insert("QWEN3".to_owned(), "qwen3".to_owned());
        let modules = IndexMap::from([(ENTRY_SCRIPT.to_owned(), module)]);
        Some(format!("{:?}", Converter::read(&modules, &names).rows))
    });
}

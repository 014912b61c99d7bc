//! What llama.cpp's converter makes of each Hugging Face architecture.
//!
//! Rows follow the engine's own generator: every converter file counts, a class name means its
//! last definition, and the first registration of a name wins. Where the real converter would
//! do otherwise, the row says so and stays as it is.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::python::{Class, Module};

pub const ENTRY_SCRIPT: &str = "convert_hf_to_gguf.py";
pub const PACKAGE: &str = "conversion";
const PACKAGE_INIT: &str = "conversion/__init__.py";

/// How the converter handles one Hugging Face architecture.
#[derive(Clone, Debug, Serialize)]
pub struct Conversion {
    pub gguf: String,
    /// From the registered class to the one that declares the architecture.
    pub inheritance: Vec<ClassLine>,
    /// Why the converter can't get to this class.
    pub unreachable: Option<String>,
    pub chosen_at_run_time: Vec<Choice>,
}

/// A line in one of the converter's classes.
#[derive(Clone, Debug, Serialize)]
pub struct ClassLine {
    pub class: String,
    pub file: String,
    pub line: usize,
}

/// A place where a method picks the GGUF architecture at run time.
#[derive(Clone, Debug, Serialize)]
pub struct Choice {
    #[serde(flatten)]
    pub at: ClassLine,
    /// Empty when the code computes it.
    pub gguf: Vec<String>,
    pub always: bool,
}

/// The architectures that one tree's converter registers.
#[derive(Default)]
pub struct Converter {
    pub rows: BTreeMap<String, Conversion>,
    /// Registered names that give no row, each with the reason.
    pub without_row: BTreeMap<String, String>,
}

/// A class, and the file that defines it.
#[derive(Clone, Copy)]
struct Placed<'a> {
    file: &'a str,
    class: &'a Class,
}

/// A class that another inherits from, or that class itself.
struct Ancestor<'a> {
    placed: Placed<'a>,
    /// The index of the ancestor that names it as a base.
    child: Option<usize>,
}

type Classes<'a> = IndexMap<&'a str, Placed<'a>>;

impl Converter {
    /// `modules` are the entry script and then the package's files, by name.
    pub fn read(
        modules: &IndexMap<String, Module>,
        arch_names: &HashMap<String, String>,
    ) -> Converter {
        let placed = modules.iter().flat_map(|(file, module)| {
            module.classes.iter().map(move |class| Placed { file, class })
        });
        let classes: Classes<'_> = placed.map(|placed| (&*placed.class.name, placed)).collect();
        let reach = Reachability::new(modules);
        let mut converter = Converter::default();
        for &Placed { file, class } in classes.values().filter(|it| !it.class.registers.is_empty())
        {
            let ancestors = ancestors(&classes, Placed { file, class });
            let declaring = ancestors.iter().position(|it| it.placed.class.arch.is_some());
            let member = declaring.and_then(|index| ancestors[index].placed.class.arch.as_deref());
            let gguf = member
                .filter(|member| *member != "MMPROJ")
                .and_then(|member| arch_names.get(member));
            for name in &class.registers {
                let Some(gguf) = gguf else {
                    let why = match member {
                        None => "declares no model_arch".to_owned(),
                        Some("MMPROJ") => "is a projector (MMPROJ), not a text model".to_owned(),
                        Some(member) => {
                            format!("declares {member}, which MODEL_ARCH_NAMES doesn't list")
                        }
                    };
                    converter.without_row.insert(
                        name.clone(),
                        format!("{} ({file}:{}) {why}", class.name, class.line),
                    );
                    continue;
                };
                converter.rows.entry(name.clone()).or_insert_with(|| {
                    let path = std::iter::successors(declaring, |&index| ancestors[index].child);
                    let mut inheritance: Vec<_> = path
                        .map(|index| ancestors[index].placed)
                        .map(|at| locate(at, at.class.line))
                        .collect();
                    inheritance.reverse();
                    let chosen_at_run_time = choices(&ancestors, arch_names);
                    Conversion {
                        gguf: gguf.clone(),
                        inheritance,
                        unreachable: reach.why_unreachable(name, file),
                        chosen_at_run_time,
                    }
                });
            }
        }
        converter
    }
}

fn locate(Placed { file, class }: Placed<'_>, line: usize) -> ClassLine {
    ClassLine { class: class.name.clone(), file: file.to_owned(), line }
}

/// A class and its ancestors, depth first from the left.
fn ancestors<'a>(classes: &Classes<'a>, start: Placed<'a>) -> Vec<Ancestor<'a>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut stack = vec![Ancestor { placed: start, child: None }];
    while let Some(Ancestor { placed, child }) = stack.pop() {
        if seen.insert(&placed.class.name) {
            let bases = placed.class.bases.iter().rev().filter_map(|base| classes.get(&**base));
            stack.extend(bases.map(|&base| Ancestor { placed: base, child: Some(found.len()) }));
            found.push(Ancestor { placed, child });
        }
    }
    found
}

fn choices(ancestors: &[Ancestor<'_>], arch_names: &HashMap<String, String>) -> Vec<Choice> {
    let of_class = |&Ancestor { placed, .. }: &Ancestor<'_>| -> Vec<Choice> {
        let choice = |found: &super::python::Reassignment| Choice {
            at: locate(placed, found.line),
            gguf: found
                .members
                .iter()
                .filter_map(|member| arch_names.get(member).cloned())
                .collect(),
            always: found.always,
        };
        placed.class.reassigns.iter().map(choice).collect()
    };
    ancestors.iter().flat_map(of_class).collect()
}

/// Which classes the entry script can get to.
struct Reachability<'a> {
    modules: &'a IndexMap<String, Module>,
    /// The files that starting the script imports.
    loaded: HashSet<&'a str>,
    text_model_map: Option<HashMap<&'a str, &'a str>>,
}

impl<'a> Reachability<'a> {
    fn new(modules: &'a IndexMap<String, Module>) -> Reachability<'a> {
        let mut reach = Reachability { modules, loaded: HashSet::new(), text_model_map: None };
        reach.loaded = reach.imported_by(ENTRY_SCRIPT);
        let package = modules.get(PACKAGE_INIT).filter(|_| reach.loaded.contains(PACKAGE_INIT));
        let map = package.and_then(|package| package.text_model_map.as_ref());
        reach.text_model_map =
            map.map(|map| map.iter().map(|(name, module)| (&**name, &**module)).collect());
        reach
    }

    /// `start` and the converter files that importing it imports.
    fn imported_by(&self, start: &str) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        let mut pending = vec![start.to_owned()];
        while let Some(file) = pending.pop() {
            let Some((file, module)) = self.modules.get_key_value(&file) else { continue };
            if !found.insert(&**file) {
                continue;
            }
            for import in &module.imports {
                let absolute = import
                    .strip_prefix(PACKAGE)
                    .filter(|rest| rest.is_empty() || rest.starts_with('.'));
                let in_package = if import.starts_with('.') { Some(&**import) } else { absolute };
                if let Some(rest) = in_package {
                    pending.extend([
                        PACKAGE_INIT.to_owned(),
                        format!("{PACKAGE}/{}.py", rest.trim_start_matches('.')),
                    ]);
                }
            }
        }
        found
    }

    fn why_unreachable(&self, name: &str, file: &str) -> Option<String> {
        let registers_it = |file: &&str| {
            self.modules[*file]
                .classes
                .iter()
                .any(|class| class.registers.iter().any(|it| it == name))
        };
        let Some(map) = &self.text_model_map else {
            return (!self.loaded.iter().any(registers_it))
                .then(|| format!("{ENTRY_SCRIPT} never imports {file}"));
        };
        let Some(module) = map.get(name) else {
            return Some(format!("TEXT_MODEL_MAP in {PACKAGE_INIT} doesn't list it"));
        };
        let mapped = format!("{PACKAGE}/{module}.py");
        let is_found = mapped == file
            || self.imported_by(&mapped).iter().chain(&self.loaded).any(registers_it);
        (!is_found)
            .then(|| format!("TEXT_MODEL_MAP sends it to {mapped}, which doesn't register it"))
    }
}

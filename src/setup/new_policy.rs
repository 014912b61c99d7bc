//! A `pins.toml` that `init` and its presets are putting together.

use std::collections::{HashMap, HashSet};

use crate::pins::Pin;

/// The tables so far, and the submodules that are left.
#[derive(Default)]
pub(super) struct NewPolicy {
    pub tables: Vec<String>,
    /// The submodules that have no table yet.
    pub unlisted: Vec<Pin>,
    /// Lines for the tables of unlisted submodules, by path.
    pub more_keys: HashMap<String, String>,
    /// Lines for the table of each pin that is found in a file.
    pub file_keys: &'static str,
    pub names: HashSet<String>,
    pub notes: Vec<String>,
}

impl NewPolicy {
    /// Takes `wanted` as a pin's name, with `qualifier` or a number after it if it is in use.
    pub fn free_name(&mut self, wanted: &str, qualifier: Option<&str>) -> String {
        let plain = |text: &str| {
            let is_odd = |c: char| !c.is_alphanumeric() && !"._+".contains(c);
            text.split(is_odd).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-")
        };
        let qualified =
            qualifier.map(|it| format!("{wanted}-{}", it.strip_prefix(wanted).unwrap_or(it)));
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        let names = [wanted.to_owned()].into_iter().chain(qualified).chain(numbered);
        // Workflows are named after pins, and a file system may ignore case.
        let is_free = |name: &String| {
            !name.is_empty() && !self.names.iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        let name = names.map(|name| plain(&name)).find(is_free).unwrap_or_default();
        self.names.insert(name.clone());
        name
    }
}

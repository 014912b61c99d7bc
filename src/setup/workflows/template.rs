//! Fills in the `%NAME%` placeholders of the YAML files beside this one.

use regex::Captures;

use crate::base::text::own_regex;

/// A placeholder that is alone on its line stands for whole lines, or for none.
///
/// The values are not searched again, so a pin's name can't be taken for a placeholder.
pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let value = |found: &Captures<'_>| {
        let name = found[0].trim_matches(['%', '\n']);
        let known = values.iter().find(|(key, _)| *key == name);
        known.map_or(&found[0], |(_, value)| value).to_owned()
    };
    own_regex(r"(?m)^%[A-Z_]+%\n|%[A-Z_]+%").replace_all(template, value).into_owned()
}

pub(super) fn only_if(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

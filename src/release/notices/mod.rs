//! The third-party notices: each component's licence texts, NOTICE files and copyright lines.

mod check;

pub use self::check::{Checked, Lapse};
use super::inventory::{Component, Inventory, Role};
use crate::base::escape;
use crate::base::secrets::Secrets;

const RULE_WIDTH: usize = 79;

pub fn text(inventory: &Inventory) -> String {
    let root = &inventory.root;
    let title =
        format!("Third-party notices for {} {}", root.name, root.version().unwrap_or_default());
    let mut lines = vec![title, String::new()];
    lines.push(match inventory.components.is_empty() {
        true => "It pins no public components.".to_owned(),
        false => {
            "It is built with the components below. Each remains under its own licence.".to_owned()
        }
    });
    if std::iter::once(root).chain(&inventory.components).any(|it| !it.gaps.is_empty()) {
        lines.push(
            "The list may be incomplete, since not all that the build fetches is known.".to_owned(),
        );
    }
    for component in &inventory.components {
        lines.extend([String::new(), "=".repeat(RULE_WIDTH), String::new()]);
        lines.extend(heading(component));
        for (title, text) in texts(component) {
            lines.extend([String::new(), format!("--- {title} ---"), String::new()]);
            lines.extend(text.trim_end().lines().map(|line| line.replace('\u{c}', "")));
        }
    }
    // A tab is layout, but any other control character could rewrite a terminal.
    let safe = |line: &String| Vec::from_iter(line.split('\t').map(escape::line)).join("\t") + "\n";
    Secrets::ours().mask(&String::from_iter(lines.iter().map(safe))).into_owned()
}

fn heading(component: &Component) -> Vec<String> {
    let mut facts = Vec::from_iter(component.address());
    facts.extend(component.commit.map(|commit| format!("Commit: {commit}")));
    let upstream = component.ancestor.as_ref().and_then(|it| it.upstream.address());
    facts.extend(upstream.map(|address| format!("A fork of {address}")));
    facts.extend(component.patches.iter().map(|patch| format!("Changed by {}", patch.path)));
    if component.role == Role::Unused {
        facts.push("It needs an option that is off, so it is not in the build.".to_owned());
    }
    facts.push(format!("License: {}", component.terms.licence.describe()));
    facts.extend(component.terms.copyrights.iter().cloned());
    let version = component.tag.as_ref().map(|tag| format!(" {tag}")).unwrap_or_default();
    let name = format!("{}{version}", component.name);
    [name].into_iter().chain(facts.iter().map(|fact| format!("  {fact}"))).collect()
}

/// A component that names its licence and has no file of it gets the standard text.
fn texts(component: &Component) -> Vec<(String, &str)> {
    let terms = &component.terms;
    let mut texts = Vec::from_iter(terms.files.iter().map(|file| (file.path.clone(), &*file.text)));
    if !terms.has_licence_file() {
        let words = terms.licence.expression().unwrap_or_default().split([' ', '(', ')']);
        let ids = words.filter_map(spdx::license_id);
        texts.extend(ids.map(|id| (format!("the standard text of {}", id.name), id.text())));
    }
    texts
}

//! `sbom` and `notices`.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::{Page, Report, Tone};
use crate::base::text::count;
use crate::base::{Error, Exit};
use crate::git::Id;
use crate::release::inventory::{Component, Inventory, Role};
use crate::release::notices::{Checked, Lapse};

pub enum Document {
    Sbom(String),
    Notices(String),
}

/// What is said beside a document.
#[derive(Serialize)]
pub struct Written {
    out: Option<PathBuf>,
    /// Unless it went to `out`.
    document: Option<Value>,
    components: Vec<Row>,
    /// Why the build may fetch more.
    incomplete: Vec<String>,
    errors: Vec<Error>,
}

#[derive(Serialize)]
struct Row {
    pin: String,
    url: Option<String>,
    version: Option<String>,
    commit: Option<Id>,
    license: Option<String>,
    /// Why its licence is unclear or unknown.
    license_doubt: Option<String>,
    nested: bool,
    /// Whether it needs an option that is off.
    unused: bool,
}

impl Document {
    pub fn text(&self) -> &str {
        let (Document::Sbom(text) | Document::Notices(text)) = self;
        text
    }
}

impl Written {
    pub fn of(inventory: &Inventory, document: Document, out: Option<PathBuf>) -> Written {
        let document = match document {
            _ if out.is_some() => None,
            Document::Sbom(text) => serde_json::from_str(&text).ok(),
            Document::Notices(text) => Some(Value::String(text)),
        };
        let of_pin =
            |it: &Component| Vec::from_iter(it.gaps.iter().map(|gap| format!("{}: {gap}", it.id)));
        let of_pins = inventory.components.iter().flat_map(of_pin);
        Written {
            out,
            document,
            components: inventory.components.iter().map(Row::of).collect(),
            incomplete: inventory.root.gaps.iter().cloned().chain(of_pins).collect(),
            errors: inventory.errors.clone(),
        }
    }
}

impl Row {
    fn of(component: &Component) -> Row {
        let licence = &component.terms.licence;
        Row {
            pin: component.id.clone(),
            url: component.address(),
            version: component.version(),
            commit: component.commit,
            license: licence.expression().map(String::from),
            license_doubt: licence.expression().is_none().then(|| licence.describe()),
            nested: component.role != Role::Direct,
            unused: component.role == Role::Unused,
        }
    }
}

impl Report for Written {
    fn write(&self, page: &mut Page) {
        // A pin that couldn't be read has an error, which says more.
        let has_error = |row: &Row| {
            self.errors.iter().any(|it| it.message.starts_with(&format!("{}: ", row.pin)))
        };
        let mut can_be_settled = false;
        for row in self.components.iter().filter(|row| !row.unused && !has_error(row)) {
            if let Some(doubt) = &row.license_doubt {
                page.warning(format!("the licence of {} is {doubt}", row.pin));
                can_be_settled |= !row.nested && row.commit.is_some();
            }
        }
        if can_be_settled {
            page.hint("read its files, and give the pin a `license` in pins.toml");
        }
        for error in &self.errors {
            page.error(error);
        }
        if let Some(first) = self.incomplete.first().filter(|_| self.errors.is_empty()) {
            let places = count(self.incomplete.len(), "place");
            page.note(&format!("the list is marked incomplete for {places}, such as {first}"));
        }
        if let Some(out) = &self.out {
            page.line(format!(
                "wrote {} to {}",
                count(self.components.len(), "component"),
                out.display()
            ));
        }
    }

    fn exit(&self) -> Exit {
        Exit::worst(self.errors.iter().map(Error::exit))
    }
}

impl Report for Checked {
    fn write(&self, page: &mut Page) {
        let file = &self.file;
        let address = |lapse: &Lapse| lapse.url.clone().unwrap_or("its name".to_owned());
        for lapse in &self.missing {
            page.lead(Tone::Bad, &lapse.pin, format!("is not in {file}: add {}", address(lapse)));
        }
        for Lapse { pin, version, written, line, .. } in &self.outdated {
            let [version, written] = [version, written].map(|it| it.clone().unwrap_or_default());
            let line = line.unwrap_or_default();
            page.lead(Tone::Bad, pin, format!("is at {version}, but {file}:{line} says {written}"));
        }
        for lapse in &self.optional {
            let what = format!("is not in {file}: add {} if your build fetches it", address(lapse));
            page.lead(Tone::Quiet, &lapse.pin, what);
        }
        for error in &self.errors {
            page.error(error);
        }
        let right = self.checked.len() - self.missing.len() - self.outdated.len();
        let share = format!("is right about {right} of {}", count(self.checked.len(), "pin"));
        let doubt = if self.errors.is_empty() { "" } else { "; cannot tell if there are more" };
        page.lead(Tone::of(self.exit()), file, share + doubt);
    }

    fn exit(&self) -> Exit {
        Checked::exit(self)
    }
}

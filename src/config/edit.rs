//! Edits to `pins.toml` that keep its comments, its layout and its line ends.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{CommitNote, FILE_NAME};
use crate::base::text::{with_line_ends_of, without_bom};
use crate::base::{Error, Result};

/// `pin` has the keys of its table under `[pins]`.
pub fn set_hold(text: &str, pin: &[&str], hold: Option<&CommitNote>) -> Result<String> {
    edit_pin(text, pin, |table| match hold {
        Some(hold) => drop(table.insert("hold", toml_edit::value(to_table(hold)))),
        None => drop(table.remove("hold")),
    })
}

pub fn add_known_bad(text: &str, pin: &[&str], bad: &CommitNote) -> Result<String> {
    edit_pin(text, pin, |table| {
        match table.entry("known_bad").or_insert(toml_edit::value(Array::new())) {
            Item::ArrayOfTables(tables) => tables.push(to_table(bad).into_table()),
            Item::Value(Value::Array(list)) => list.push(to_table(bad)),
            _ => {}
        }
    })
}

/// Sets one key of a pin, or removes it.
pub fn set_key(text: &str, pin: &str, key: &str, value: Option<Value>) -> Result<String> {
    edit_pin(text, &[pin], |table| match (table.get_mut(key), value) {
        (Some(Item::Value(old)), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (_, Some(new)) => drop(table.insert(key, Item::Value(new))),
        (_, None) => drop(table.remove(key)),
    })
}

/// `text` as a TOML string.
pub fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// `name` as a TOML key.
pub fn key(name: &str) -> String {
    toml_edit::Key::new(name).to_string()
}

fn to_table(hold: &CommitNote) -> InlineTable {
    InlineTable::from_iter([("commit", hold.commit.to_string()), ("why", hold.why.clone())])
}

pub fn set_ci_key(text: &str, key: &str, value: &str) -> Result<String> {
    edit_table(text, &["ci"], |table| drop(table.insert(key, toml_edit::value(value))))
}

fn edit_pin(text: &str, pin: &[&str], change: impl FnOnce(&mut dyn TableLike)) -> Result<String> {
    edit_table(text, &[&["pins"], pin].concat(), change)
}

fn edit_table(
    text: &str,
    keys: &[&str],
    change: impl FnOnce(&mut dyn TableLike),
) -> Result<String> {
    let body = without_bom(text);
    let mut document: DocumentMut =
        body.parse().map_err(|cause| Error::invalid(format!("{FILE_NAME}: {cause}")))?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for (depth, key) in keys.iter().enumerate() {
        let mut new = Table::new();
        new.set_implicit(depth + 1 < keys.len());
        let inner = table.entry(key).or_insert(Item::Table(new)).as_table_like_mut();
        table = inner.ok_or_else(|| {
            Error::invalid(format!("{FILE_NAME}: [{}] is not a table", keys.join(".")))
        })?;
    }
    change(table);
    let bom = &text[..text.len() - body.len()];
    Ok(format!("{bom}{}", with_line_ends_of(text, &document.to_string())))
}

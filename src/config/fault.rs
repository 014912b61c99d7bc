//! A rule of `pins.toml` that is broken, and where.

use super::Config;

/// A value that breaks a rule.
pub struct Fault {
    /// The way to the offending value, which gives its line.
    pub keys: Vec<String>,
    pub message: String,
}

/// The result of validating one part of the policy.
pub type Checked = Result<(), Fault>;

pub fn ensure(condition: bool, keys: &[&str], message: impl Into<String>) -> Checked {
    match condition {
        true => Ok(()),
        false => Err(Fault {
            keys: keys.iter().map(|&key| key.into()).collect(),
            message: message.into(),
        }),
    }
}

/// For a name that may also be a table with `each`, or an entry, which only the files can confirm.
pub fn ensure_pins(config: &Config, name: &str, keys: &[&str]) -> Checked {
    if config.has_each() { Ok(()) } else { ensure_pin(config, name, keys) }
}

pub fn ensure_pin(config: &Config, name: &str, keys: &[&str]) -> Checked {
    if let Some(pin) = config.pins.get(name) {
        return ensure(
            pin.each.is_none(),
            keys,
            format!("expected one pin, and `{name}` has `each`"),
        );
    }
    let known = config.pins.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    ensure(false, keys, format!("`{name}` has no [pins] table; expected one of: {known}"))
}

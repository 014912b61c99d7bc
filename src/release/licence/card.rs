//! The licence in the front matter of a model card.

use serde_yaml_ng::Value;

use super::verdict::Licence;
use crate::base::text::{clip, without_bom};

/// `None` for a card that names none.
pub(super) fn licence_in(card: &str) -> Option<Licence> {
    let mut lines = without_bom(card).trim_start().lines().map(str::trim_end);
    lines.next().filter(|first| *first == "---")?;
    let matter = Vec::from_iter(lines.take_while(|line| *line != "---")).join("\n");
    let fields: Value = serde_yaml_ng::from_str(&matter).ok()?;
    let name = match fields.get("license")? {
        Value::Sequence(names) if names.len() > 1 => {
            return Some(Licence::Unclear("its model card names several licences".to_owned()));
        }
        Value::Sequence(names) => names.first()?.as_str()?,
        name => name.as_str()?,
    };
    let listed = spdx::identifiers::LICENSES.iter().find(|it| it.name.eq_ignore_ascii_case(name));
    Some(match listed.and_then(|it| spdx::license_id(it.name)) {
        Some(id) if !id.is_deprecated() => Licence::Detected(id.name.to_owned()),
        Some(id) if id.is_gnu() => Licence::UnclearVersion(id.name.to_owned()),
        _ => {
            let own = fields.get("license_name").and_then(Value::as_str).unwrap_or(name);
            Licence::Unclear(format!(
                "its model card names `{}`, which SPDX doesn't list",
                clip(own, 60)
            ))
        }
    })
}

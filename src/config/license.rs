//! The value of `license`.

use serde::{Deserialize, Serialize};

/// An SPDX expression, such as "MIT OR Apache-2.0".
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct LicenseExpression(String);

impl LicenseExpression {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for LicenseExpression {
    type Error = String;

    fn try_from(text: String) -> Result<LicenseExpression, String> {
        // The parser takes operators in small letters, which an SBOM may not have.
        let spell = |word: &str| match word {
            "and" | "or" | "with" => word.to_uppercase(),
            _ => word.to_owned(),
        };
        let text = Vec::from_iter(text.split_whitespace().map(spell)).join(" ");
        match spdx::Expression::parse(&text) {
            Ok(_) => Ok(LicenseExpression(text)),
            Err(fault) => Err(format!(
                "`{text}` is no SPDX expression ({}); write one like \"MIT OR Apache-2.0\", \
                 \"GPL-2.0-only\" or \"LicenseRef-Acme\"",
                fault.reason
            )),
        }
    }
}

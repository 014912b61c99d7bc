//! The `log` rules of any kind of check.

use std::io::{self, BufRead};

use crate::base::text::clip;
use crate::config::LogRules;
use crate::exec::output::each_line;

/// Says which rule `output` breaks, if it breaks one.
pub fn fault(output: impl BufRead, rules: &LogRules) -> io::Result<Option<String>> {
    let mut unmatched: Vec<_> = rules.must.iter().collect();
    let mut forbidden = None;
    each_line(output, |line| {
        unmatched.retain(|rule| !rule.0.is_match(line));
        if forbidden.is_none() && rules.must_not.iter().any(|rule| rule.0.is_match(line)) {
            forbidden =
                Some(format!("the log has a line that it must not: {}", clip(line.trim(), 160)));
        }
    })?;
    Ok(forbidden
        .or(unmatched.first().map(|rule| format!("no line of the log matches `{}`", rule.0))))
}

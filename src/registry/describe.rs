//! A change of the registry in words, for the terminal, a commit message and a review.

use super::{Diff, FromTo, Row};

/// What happens to one row or runtime.
#[derive(Clone, Copy)]
pub enum RowChange {
    Added,
    Removed,
    Changed,
}

impl Diff {
    /// "hrx 4 → 5, npu 1".
    pub fn describe_counts(&self) -> String {
        let count = |(name, FromTo { from, to }): (&String, &FromTo<usize>)| {
            if from == to { format!("{name} {to}") } else { format!("{name} {from} → {to}") }
        };
        let counts: Vec<String> = self.counts.iter().map(count).collect();
        format!("{}{}", if self.pin_line_only { "pin line only; " } else { "" }, counts.join(", "))
    }

    pub fn describe_rows(&self) -> impl Iterator<Item = (RowChange, String)> {
        let named = |(name, row): (&String, &Row)| format!("{name} → {}", describe(row));
        let runtime = |name: &String| format!("runtime of {name}");
        let changed = |(name, it): (&String, &FromTo<Row>)| {
            format!("{name} → {}, was {}", describe(&it.to), describe(&it.from))
        };
        (self.added.iter().map(named).map(|it| (RowChange::Added, it)))
            .chain(self.removed.iter().map(named).map(|it| (RowChange::Removed, it)))
            .chain(self.changed.iter().map(changed).map(|it| (RowChange::Changed, it)))
            .chain(self.runtime_added.iter().map(runtime).map(|it| (RowChange::Added, it)))
            .chain(self.runtime_removed.iter().map(runtime).map(|it| (RowChange::Removed, it)))
    }

    /// A heading, and an indented line for each row.
    pub fn lines(&self) -> Vec<String> {
        let rows = self.describe_rows().map(|(change, row)| match change {
            RowChange::Added => format!("  + {row}"),
            RowChange::Removed => format!("  - {row}"),
            RowChange::Changed => format!("  ~ {row}"),
        });
        std::iter::once(format!("registry: {}", self.describe_counts())).chain(rows).collect()
    }
}

fn describe(row: &Row) -> String {
    let types: String =
        row.model_types.iter().map(|(key, value)| format!(", {key} {value}")).collect();
    let gguf = if row.gguf.is_empty() { "no GGUF" } else { &row.gguf };
    format!("{gguf} [{}]{types}", row.backends.join(", "))
}

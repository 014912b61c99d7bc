//! `cache` and `cache prune`.

use std::collections::BTreeMap;

use indicatif::DecimalBytes;

use super::{Page, Report, Tone};
use crate::base::clock;
use crate::base::text::count;
use crate::git::gc::Cached;
use crate::storage::{Inventory, Item, ItemKind, Pruned};

impl Report for Inventory {
    fn write(&self, page: &mut Page) {
        if !self.remotes.is_empty() {
            let heading = ["REMOTE", "SIZE", "LAST USED"].map(|it| (Tone::Strong, it.to_owned()));
            let rows = std::iter::once(heading).chain(self.remotes.iter().map(cells));
            page.table(&rows.map(Vec::from).collect::<Vec<_>>());
        }
        let clones = count(self.remotes.len(), "clone");
        let bytes = DecimalBytes(self.remotes.iter().map(|remote| remote.bytes).sum());
        page.line(format!("{clones}, {bytes}, in {}", self.folder));
        if self.others.is_empty() {
            return;
        }
        let mut rows = vec![["ALSO KEPT", "SIZE"].map(|it| (Tone::Strong, it.to_owned())).to_vec()];
        for (kind, bytes) in bytes_by_kind(&self.others) {
            let texts = [kind.label().to_owned(), DecimalBytes(bytes).to_string()];
            rows.push(texts.map(|text| (Tone::Plain, text)).to_vec());
        }
        page.table(&rows);
        page.line(format!("{} in all", DecimalBytes(self.total_bytes)));
    }
}

fn bytes_by_kind(items: &[Item]) -> BTreeMap<ItemKind, u64> {
    let mut sums = BTreeMap::new();
    for item in items {
        *sums.entry(item.kind).or_default() += item.bytes;
    }
    sums
}

fn cells(remote: &Cached) -> [(Tone, String); 3] {
    let used = remote.idle_seconds.map_or("?".to_owned(), |idle| clock::rough(idle) + " ago");
    [remote.name().to_owned(), DecimalBytes(remote.bytes).to_string(), used]
        .map(|text| (Tone::Plain, text))
}

impl Report for Pruned {
    fn write(&self, page: &mut Page) {
        for remote in &self.removed {
            page.lead(Tone::Good, "removed", remote.name());
        }
        for (kind, bytes) in bytes_by_kind(&self.removed_others) {
            page.lead(Tone::Good, "removed", format!("{} ({})", kind.label(), DecimalBytes(bytes)));
        }
        for gate in &self.gates_in_use {
            page.line(format!("left {gate} and its tree alone: in use by another run"));
        }
        let freed = DecimalBytes(self.freed_bytes);
        let kept = count(self.kept, "clone");
        let mut line = format!("freed {freed}, kept {kept}");
        if self.in_use > 0 {
            line += &format!(", {} in use by another run", self.in_use);
        }
        page.line(line);
    }
}

//! `cache` and `cache prune`.

use indicatif::DecimalBytes;

use super::{Page, Report, Tone};
use crate::base::clock;
use crate::base::text::count;
use crate::git::gc::{Cached, Inventory, Pruned};

impl Report for Inventory {
    fn write(&self, page: &mut Page) {
        if !self.remotes.is_empty() {
            let heading = ["REMOTE", "SIZE", "LAST USED"].map(|it| (Tone::Strong, it.to_owned()));
            let rows = std::iter::once(heading).chain(self.remotes.iter().map(cells));
            page.table(&rows.map(Vec::from).collect::<Vec<_>>());
        }
        let (clones, total) = (count(self.remotes.len(), "clone"), DecimalBytes(self.total_bytes));
        page.line(format!("{clones}, {total}, in {}", self.folder));
    }
}

fn cells(remote: &Cached) -> [(Tone, String); 3] {
    let used = remote.idle_seconds.map_or("?".to_owned(), |idle| clock::rough(idle) + " ago");
    [remote.name().to_owned(), DecimalBytes(remote.bytes).to_string(), used]
        .map(|text| (Tone::Plain, text))
}

impl Report for Pruned {
    fn write(&self, page: &mut Page) {
        self.removed.iter().for_each(|remote| page.lead(Tone::Good, "removed", remote.name()));
        let (freed, kept) = (DecimalBytes(self.freed_bytes), count(self.kept, "clone"));
        let in_use = (self.in_use > 0).then(|| format!(", {} in use by another run", self.in_use));
        page.line(format!("freed {freed}, kept {kept}{}", in_use.unwrap_or_default()));
    }
}

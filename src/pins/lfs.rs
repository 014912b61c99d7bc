//! The files that a move changes in a repository of large files, such as a Hugging Face model.
//!
//! Git has only a small pointer for each large file, so no weights are downloaded.

use serde::Serialize;

use crate::base::Result;
use crate::base::text::size;
use crate::config::Globs;
pub use crate::git::is_on_hugging_face;
use crate::git::{Entry, Id, Pointer, Remote, TreeChange};

const WEIGHT_EXTENSIONS: [&str; 10] =
    ["bin", "ckpt", "ggml", "gguf", "h5", "msgpack", "onnx", "pt", "pth", "safetensors"];

/// Whether it has an extension that is usual for a model's weights.
pub(super) fn is_weights(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
    extension.is_some_and(|it| WEIGHT_EXTENSIONS.contains(&&*it))
}

/// One file that a move adds, changes or removes.
#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub path: String,
    pub change: &'static str,
    /// `None` where it is absent, or not in LFS.
    pub from: Option<Pointer>,
    pub to: Option<Pointer>,
    /// Whether our files list it. `None` for a pin that has no list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<bool>,
}

fn describe(pointer: &Pointer) -> String {
    format!("{} ({} bytes), sha256 {}", size(pointer.size), pointer.size, pointer.sha256)
}

impl FileChange {
    /// Nothing for a repository that isn't on Hugging Face and doesn't use LFS.
    pub(super) fn fetch_between(
        remote: &Remote,
        is_model: bool,
        from: Id,
        to: Id,
    ) -> Result<Vec<FileChange>> {
        remote.fetch_trees(&[from, to])?;
        let in_lfs = lfs_paths(remote, &[from, to])?;
        if in_lfs.is_empty() && !is_model {
            return Ok(Vec::new());
        }
        FileChange::fetch_for(remote, remote.objects()?.changes(Some(from), to)?, &in_lfs)
    }

    /// Only those at `paths`, in any repository.
    pub(super) fn fetch_among(
        remote: &Remote,
        paths: &[&str],
        from: Id,
        to: Id,
    ) -> Result<Vec<FileChange>> {
        remote.fetch_trees(&[from, to])?;
        let mut changes = remote.objects()?.changes(Some(from), to)?;
        changes.retain(|change| paths.contains(&&*change.path));
        FileChange::fetch_for(remote, changes, &Globs::default())
    }

    /// Where `in_lfs` is empty, any file may be a pointer.
    fn fetch_for(
        remote: &Remote,
        changes: Vec<TreeChange>,
        in_lfs: &Globs,
    ) -> Result<Vec<FileChange>> {
        let may_point = |it: &TreeChange| in_lfs.is_empty() || in_lfs.matches_file(&it.path);
        let pointers = changes.iter().filter(|it| may_point(it)).flat_map(TreeChange::blobs);
        remote.require_objects(&pointers.collect::<Vec<_>>())?;
        let objects = remote.objects()?;
        let pointer = |entry: Option<Entry>| {
            let blob = entry.filter(|it| it.mode.is_file())?.id;
            let bytes =
                (objects.size(blob).ok()? <= Pointer::SIZE_LIMIT).then(|| objects.blob(blob))?;
            Pointer::parse(&bytes.ok()?)
        };
        let describe = |it: TreeChange| {
            let change = match (it.old, it.new) {
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let from = pointer(it.old.filter(|_| may_point(&it)));
            let to = pointer(it.new.filter(|_| may_point(&it)));
            FileChange { path: it.path, change, from, to, listed: None }
        };
        Ok(changes.into_iter().map(describe).collect())
    }

    /// "changed m.gguf: 1.20 GiB (…), sha256 … → 1.30 GiB (…), sha256 …".
    pub fn describe(&self) -> String {
        let sides: Vec<String> = self.from.iter().chain(&self.to).map(describe).collect();
        let colon = if sides.is_empty() { "" } else { ": " };
        let remark = if self.is_new_and_unlisted() { " (not listed)" } else { "" };
        format!("{} {}{remark}{colon}{}", self.change, self.path, sides.join(" → "))
    }

    fn is_new_and_unlisted(&self) -> bool {
        self.listed == Some(false) && self.change == "added"
    }

    /// Their lines in the order of interest, under titles. Weights come first in each group.
    pub fn grouped(files: &[FileChange]) -> [(&'static str, Vec<String>); 3] {
        let mut sorted = Vec::from_iter(files);
        sorted.sort_by_key(|file| file.from.is_none() && file.to.is_none());
        let lines = |is_in: fn(&FileChange) -> bool| {
            Vec::from_iter(sorted.iter().filter(|it| is_in(it)).map(|it| it.describe()))
        };
        let has_list = files.iter().any(|file| file.listed.is_some());
        [
            ("Listed files that changed", lines(|it| it.listed == Some(true))),
            ("New files", lines(FileChange::is_new_and_unlisted)),
            (
                if has_list { "Its other files" } else { "Its files" },
                lines(|it| it.listed != Some(true) && !it.is_new_and_unlisted()),
            ),
        ]
    }
}

/// What the root `.gitattributes` of these commits puts in LFS.
pub(super) fn lfs_paths(remote: &Remote, commits: &[Id]) -> Result<Globs> {
    let mut blobs = Vec::new();
    for &commit in commits {
        let entry = remote.objects()?.entry(commit, ".gitattributes")?;
        blobs.extend(entry.filter(|it| it.mode.is_file()).map(|it| it.id));
    }
    remote.require_objects(&blobs)?;
    let mut globs = Vec::new();
    for blob in blobs {
        let text = String::from_utf8_lossy(&remote.objects()?.blob(blob)?).into_owned();
        let lines =
            text.lines().filter(|line| line.contains("filter=lfs") && !line.starts_with('#'));
        let patterns = lines.filter_map(|line| line.split_whitespace().next());
        globs.extend(patterns.map(|it| it.trim_start_matches('/').replace("[[:space:]]", " ")));
    }
    Ok(globs.try_into().unwrap_or_default())
}

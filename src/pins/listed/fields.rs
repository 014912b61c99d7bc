//! Named values that stand together, and how their names tie a digest to a file and a size.
//!
//! `MODEL_FILE`, `MODEL_SHA256` and `MODEL_SIZE` have one stem, and so are about one file.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{DigestKind, ListedFile, RecordedDigest};
use crate::base::text::own_regex;
use crate::files::{Digest, Document, Node, Spot, Traced};
use crate::git::Id;

const DIGEST_WORDS: [&str; 12] = [
    "sha256sum",
    "sha256",
    "sha512",
    "sha1",
    "md5sum",
    "md5",
    "blobid",
    "blob",
    "oid",
    "digest",
    "checksum",
    "hash",
];
/// A list or a record with more members is refused, or taken for data of another kind.
pub(super) const MEMBER_LIMIT: usize = 10_000;
const SIZE_WORDS: [&str; 4] = ["sizeinbytes", "sizebytes", "size", "bytes"];
const NAME_WORDS: [&str; 5] = ["rfilename", "filename", "file", "path", "name"];
const REVISION_WORDS: [&str; 8] =
    ["commithash", "revision", "commit", "version", "rev", "ref", "tag", "sha"];

/// An assignment in a settings file, a script, a Dockerfile or CMake.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(concat!(
        r#"(?m-u)^(?u:\x{FEFF})?[ \t]*(?:(?:(?i:set)[ \t]*\(|ENV |#define )[ \t]*(?<spaced>\w+)[ \t]+"#,
        r#"|(?:[\w-]+[ \t]+){0,2}["']?(?<key>[\w.-]+)["']?[ \t]*(?:[:?]?=|:)[ \t]*)"#,
        r#"["']?(?:\$\{\w+:?[-=])?(?<value>[\w./:=+@-]+)"#,
    ))
});

/// A value and its name.
#[derive(Clone)]
pub(super) struct Field {
    /// As it is written.
    pub key: String,
    /// In lower case, with only its letters and digits.
    pub plain_key: String,
    /// Without its quotes.
    pub value: Spot,
    pub node: Option<Node>,
}

/// The members of a JSON object, or a run of assignments.
#[derive(Clone, Default)]
pub(super) struct Record(pub Vec<Field>);

impl Field {
    fn new(key: &str, value: Spot, node: Option<Node>) -> Field {
        let plain_key = key.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        Field { key: key.to_owned(), plain_key, value, node }
    }

    /// `None` for a JSON value that is no string.
    pub fn text(&self) -> Option<String> {
        self.node.as_ref().map_or_else(|| Some(self.value.text().to_owned()), Node::string)
    }

    /// The stem of its key, and the word of `words` that follows it.
    fn split(&self, words: &[&'static str]) -> Option<(&str, &'static str)> {
        let split = |&word: &&'static str| Some((self.plain_key.strip_suffix(word)?, word));
        let (stem, word) = words.iter().find_map(split)?;
        let shorter =
            ["file", "lfs", "git", "expected"].iter().find_map(|it| stem.strip_suffix(it));
        Some((shorter.unwrap_or(stem), word))
    }

    fn has_stem(&self, stem: &str, words: &[&'static str]) -> bool {
        self.split(words).is_some_and(|(own, _)| own == stem)
    }

    /// The stem of a field that is named as a digest is.
    pub fn digest_stem(&self) -> Option<&str> {
        let (stem, _) = self.split(&DIGEST_WORDS).filter(|_| self.text().is_some())?;
        Some(stem).filter(|_| self.revision_stem().is_none())
    }

    pub fn revision_stem(&self) -> Option<&str> {
        Some(self.split(&REVISION_WORDS)?.0)
    }

    pub fn is_commit(&self) -> bool {
        self.revision_stem().is_some() && Id::parse(self.value.text()).is_some()
    }

    pub fn has_digest(&self) -> bool {
        Digest::parse(&Traced::written(self.value.clone())).is_ok()
    }

    /// The stem of a field that has a file's name, whatever it is called.
    pub fn name_stem(&self) -> &str {
        self.split(&NAME_WORDS).map_or(&self.plain_key, |(stem, _)| stem)
    }

    /// A chat template's digest is not that of its file.
    pub fn is_template(&self) -> bool {
        self.plain_key.ends_with("templatesha256")
    }
}

impl Record {
    pub fn of_object(object: &Node) -> Record {
        if object.member_count() > MEMBER_LIMIT {
            return Record::default();
        }
        let field = |(key, node): (String, Node)| Field::new(&key, node.inner(), Some(node));
        Record(object.members().into_iter().map(field).collect())
    }

    /// A new record starts wherever the name of a revision, a digest or a file comes again.
    pub fn all_in_text(document: &Arc<Document>) -> Vec<Record> {
        let mut records = Vec::new();
        let mut record = Record::default();
        for found in ASSIGNMENT.captures_iter(&document.text).take(MEMBER_LIMIT) {
            let key = found.name("key").or(found.name("spaced"));
            let (Some(key), Some(value)) = (key, found.name("value")) else { continue };
            let field = Field::new(key.as_str(), document.spot(value.range()), None);
            let kinds = [&DIGEST_WORDS[..], &REVISION_WORDS, &NAME_WORDS];
            let is_telling = kinds.iter().any(|words| field.split(words).is_some());
            if is_telling && record.0.iter().any(|it| it.key == field.key) {
                records.push(std::mem::take(&mut record));
            }
            record.0.push(field);
        }
        records.push(record);
        records
    }

    /// What its fields of this stem call a file, the likeliest first.
    pub fn names(&self, stem: &str) -> Vec<String> {
        let ending_in =
            |word| self.0.iter().filter(move |it| it.split(&NAME_WORDS) == Some((stem, word)));
        let bare = self.0.iter().filter(|it| it.plain_key == stem);
        NAME_WORDS.into_iter().flat_map(ending_in).chain(bare).filter_map(Field::text).collect()
    }

    /// What its fields of this stem say of a file.
    pub fn file(&self, stem: &str, name: &str, spot: &Spot) -> ListedFile {
        let mut file = ListedFile::named(name, spot);
        let field =
            |word: &str| self.0.iter().find(|it| it.plain_key.strip_prefix(stem) == Some(word));
        let lfs = field("lfs").or(field("islfs"));
        file.lfs =
            lfs.map(|it| it.value.clone()).filter(|it| matches!(it.text(), "true" | "false"));
        file.template = field("templatesha256").and_then(|it| Some(it.node.clone()?.spot));
        for field in &self.0 {
            if let Some((_, word)) = field.split(&DIGEST_WORDS)
                && field.digest_stem() == Some(stem)
            {
                file.digests.push(RecordedDigest::read(&field.value, word, file.lfs.as_ref()));
            }
            if field.has_stem(stem, &SIZE_WORDS) && field.value.text().parse::<u64>().is_ok() {
                file.sizes.push(field.value.clone());
            }
        }
        // The Hub's own listing has the pointer's blob id outside, and the content's digest inside.
        if let Some(inner) = lfs.and_then(|it| it.node.as_ref()).filter(|it| it.is_object()) {
            for digest in file.digests.iter_mut().filter(|it| it.kind == DigestKind::Oid) {
                digest.kind = DigestKind::BlobId;
            }
            let content = Record::of_object(inner).file("", name, spot);
            file.digests.extend(content.digests);
            file.sizes.extend(content.sizes);
        }
        file
    }
}

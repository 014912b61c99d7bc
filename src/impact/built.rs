//! Which findings a build of this repository could have run into.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::finding::Finding;
use super::interface::is_build_file;
use super::ours::OurFiles;
use crate::base::Result;
use crate::base::text::own_regex;

/// Any other file is included by these, or found by its language's own tools.
const UNITS: [&str; 8] = ["c", "cc", "cpp", "cxx", "cu", "hip", "m", "mm"];

/// What our build files and sources say of the files to compile.
pub(super) struct Built {
    words: HashSet<String>,
    has_wildcard: bool,
}

impl Built {
    pub fn of(ours: &OurFiles<'_>) -> Result<Built> {
        static WILDCARD: LazyLock<Regex> = LazyLock::new(|| {
            own_regex(r"(?i-u)\*\.(c|cc|cpp|cxx|cu|hip|m|mm)\b|\*\.[\[{]|glob|aux_source_directory")
        });
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| own_regex(r#"include\s*["<][^">\n]+"#));
        let mut built = Built { words: HashSet::new(), has_wildcard: false };
        for document in ours.documents(is_build_file)? {
            built.has_wildcard |= WILDCARD.is_match(&document.text);
            built.words.extend(words(&document.text));
        }
        for document in ours.documents(|path| stem_of_unit(path).is_some())? {
            let included = INCLUDE.find_iter(&document.text).map(|it| it.as_str());
            built.words.extend(included.filter_map(stem_of_unit).flat_map(words));
        }
        Ok(built)
    }

    /// Whether a passing build shows that it is no fault.
    pub fn clears(&self, finding: &Finding) -> bool {
        let is_reached = |place: &String| {
            let path = place.rsplit_once(':').map_or(&**place, |(path, _)| path);
            stem_of_unit(path).is_none_or(|stem| words(stem).all(|it| self.words.contains(&it)))
        };
        finding.is_compiled && (self.has_wildcard || finding.used_at.iter().all(is_reached))
    }
}

fn stem_of_unit(path: &str) -> Option<&str> {
    let (stem, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    UNITS.contains(&extension).then_some(stem)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned)
}

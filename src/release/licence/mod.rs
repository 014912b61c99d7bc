//! A component's licence, told from its files. What can't be told is said to be unclear.

mod align;
mod card;
mod statements;
#[cfg(test)]
mod tests;
mod texts;
mod verdict;
mod words;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use self::texts::Scan;
pub use self::verdict::Licence;
use self::verdict::Scanned;
use crate::base::Result;
use crate::base::text::{own_regex, without_bom};
use crate::impact::licence_paths;

/// How many sources are asked which version of a GNU licence applies, and how much of each.
const SOURCES_ASKED: usize = 20;
const HEADER_BYTES: usize = 2000;
/// A larger file is a collection, which would take long to go through.
const SCAN_LIMIT: usize = 512 << 10;

/// The regular files of a component.
pub trait Files {
    fn paths(&self) -> Vec<&str>;

    /// Those of `paths` that it has. One that is too large is empty.
    fn read(&self, paths: &[&str]) -> Result<BTreeMap<String, Vec<u8>>>;
}

/// What a component's files say of the rights in it.
#[derive(Clone, Default)]
pub struct Terms {
    pub licence: Licence,
    /// Its licence files, and then its NOTICE files.
    pub files: Vec<LegalFile>,
    pub copyrights: IndexSet<String>,
}

#[derive(Clone)]
pub struct LegalFile {
    pub path: String,
    pub text: String,
}

impl Terms {
    pub fn read(files: &dyn Files) -> Result<Terms> {
        let paths = files.paths();
        let mut own = licence_paths(&paths, |path| path);
        own.retain(|path| !is_notice(path));
        let licences = texts(files, &own)?;
        let notices =
            texts(files, &Vec::from_iter(paths.iter().copied().filter(|it| is_notice(it))))?;
        let mut scanned = Vec::new();
        for LegalFile { path, text } in licences.iter().filter(|it| it.text.len() <= SCAN_LIMIT) {
            scanned.push(Scanned { path, text, scan: Scan::of(text)? });
        }
        let licence = match licences.len() {
            0 => Licence::Unclear("it has no licence file".to_owned()),
            number if number > scanned.len() => {
                Licence::Unclear("a licence file is too long".to_owned())
            }
            _ => verdict::judge(&scanned, &remarks(files, &scanned)?),
        };
        let mut lines = Vec::new();
        for file in &scanned {
            let numbered = file.text.lines().zip(1..);
            lines
                .extend(numbered.filter(|(_, at)| file.scan.own_lines.contains(at)).map(|it| it.0));
        }
        lines.extend(notices.iter().flat_map(|file| file.text.lines()));
        let copyrights =
            lines.into_iter().filter_map(words::copyright_in).filter(|it| !is_blank_form(it));
        let copyrights = copyrights.map(String::from).collect();
        Ok(Terms { licence, files: [licences, notices].concat(), copyrights })
    }

    pub fn has_licence_file(&self) -> bool {
        self.files.iter().any(|file| !is_notice(&file.path))
    }

    /// A model's card settles its licence where it has no licence file, and must agree with one.
    pub fn consider_model_card(&mut self, files: &dyn Files) -> Result<()> {
        let cards = texts(files, &["README.md"])?;
        let Some(named) = cards.first().and_then(|card| card::licence_in(&card.text)) else {
            return Ok(());
        };
        if !self.has_licence_file() {
            self.licence = named;
        } else if let Some(detected) = self.licence.expression()
            && !named.expression().is_some_and(|id| detected.split(' ').any(|it| it == id))
            && !matches!(&named, Licence::UnclearVersion(id) if detected.contains(id))
        {
            self.licence =
                Licence::Unclear("its model card and its licence file differ".to_owned());
        }
        Ok(())
    }
}

fn is_source(path: &str) -> bool {
    const EXTENSIONS: &str = "c cc cpp cxx cu h hh hpp py rs go js java sh";
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    path.matches('/').count() < 3 && EXTENSIONS.split(' ').any(|it| Some(it) == extension)
}

/// Attributions, and the licences of what a component has copied from others.
fn is_notice(path: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let others = "(third|3rd)[-_]?party";
        own_regex(&format!(
            r"^licenses/[^/]+$|(?i)^(notices?|{others}[-_]?(notices?|licen[cs]es?|programs)|licen[cs]es?[-_.]{others})(\.(txt|md|rst))?$"
        ))
    });
    NAME.is_match(path)
}

fn is_introduction(path: &str) -> bool {
    let stem = path.split('.').next().unwrap_or(path);
    stem.eq_ignore_ascii_case("readme")
        || ["Cargo.toml", "package.json", "pyproject.toml"].contains(&path)
}

/// Such as `Copyright [yyyy] [name of copyright owner]`.
fn is_blank_form(line: &str) -> bool {
    let lower = line.to_lowercase();
    ["yyyy", "<year>", "[year]", "{year}", "name of author"]
        .iter()
        .any(|blank| lower.contains(blank))
}

fn remarks(files: &dyn Files, scanned: &[Scanned<'_>]) -> Result<Vec<String>> {
    let mut paths = files.paths();
    let introductions = Vec::from_iter(paths.iter().copied().filter(|it| is_introduction(it)));
    let mut remarks = Vec::from_iter(texts(files, &introductions)?.into_iter().map(|it| it.text));
    if scanned.iter().flat_map(|file| &file.scan.licences).any(|id| id.contains("GPL")) {
        paths.retain(|path| is_source(path));
        paths.sort_by_key(|path| path.matches('/').count());
        paths.truncate(SOURCES_ASKED);
        for LegalFile { text, .. } in texts(files, &paths)? {
            remarks.push(text[..text.floor_char_boundary(HEADER_BYTES)].to_owned());
        }
    }
    Ok(remarks)
}

fn texts(files: &dyn Files, paths: &[&str]) -> Result<Vec<LegalFile>> {
    let file = |(path, bytes): (String, Vec<u8>)| {
        let text = without_bom(&decode(&bytes)).replace("\r\n", "\n").replace('\r', "\n");
        LegalFile { path, text }
    };
    Ok(files.read(paths)?.into_iter().map(file).collect())
}

/// Old licence files are often in Latin-1, and some from Windows in UTF-16.
fn decode(bytes: &[u8]) -> String {
    let units =
        |unit: fn([u8; 2]) -> u16| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit));
    match (bytes, str::from_utf8(bytes)) {
        (_, Ok(text)) => text.to_owned(),
        ([0xff, 0xfe, ..], _) => String::from_utf16_lossy(&units(u16::from_le_bytes)),
        ([0xfe, 0xff, ..], _) => String::from_utf16_lossy(&units(u16::from_be_bytes)),
        _ => bytes.iter().copied().map(char::from).collect(),
    }
}

//! The probe for code that is compiled against a pin's headers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::api::Api;
use super::compiled::Comparison;
use super::declarations::Header;
use super::headers::{HeaderStore, Paths, folder_of, is_sample, is_source};
use super::lexemes::Include;
use super::uses::{self, Language, Use};
use super::{lexemes, parser, rust};
use crate::base::Result;
use crate::files::Document;
use crate::git::Id;
use crate::impact::finding::{Finding, Kind, Level};
use crate::impact::probe::{Probe, Subject};
use crate::impact::tree::Tree;

/// Our files that include the pin's, and what they use of them.
pub(super) struct Users {
    store: HeaderStore,
    /// Our includes that name no file of ours.
    includes: Vec<Included>,
    old: Api,
    /// The blobs of the headers behind `old`, and why one wasn't read whole.
    old_files: HashMap<String, (Option<Id>, Option<&'static str>)>,
    files: Vec<(Arc<Document>, Arc<Header>)>,
    ours: Api,
    uses: Vec<Use>,
    /// The texts of our files before the change, with no spaces.
    earlier: HashMap<String, String>,
    /// Whether other pins move with this one, and may take over what it declares.
    has_partners: bool,
    old_outside: BTreeSet<String>,
}

struct Included {
    include: Include,
    document: Arc<Document>,
    old_path: Option<String>,
}

impl Users {
    /// `None` if nothing of ours includes anything of the pin that changes.
    pub fn of(subject: &Subject<'_>) -> Result<Option<Users>> {
        let documents = subject.ours.documents(|path| is_source(path) && subject.is_user(path))?;
        let (mut documents, includes) = reaching(subject, documents);
        let store = HeaderStore::new(&subject.pin.rules.impact.headers);
        let old_headers = headers_in(&store, &includes, subject.old)?;
        if old_headers.keys().all(|path| subject.old.blob(path) == subject.new.blob(path)) {
            return Ok(None);
        }
        let old = Api::of(old_headers.values().cloned());
        let changed =
            old.changed_in(&Api::of(headers_in(&store, &includes, subject.new)?.into_values()));
        let mut files = Vec::new();
        let mut found = Vec::new();
        for document in &documents {
            let lexed = lexemes::read(&document.text, |_| None);
            found.extend(uses::find(document, &lexed, Language::C, &changed));
            files.push((
                Arc::clone(document),
                Arc::new(parser::parse_lexed(&document.text, &lexed)),
            ));
        }
        let sources =
            subject.ours.documents(|path| path.ends_with(".rs") && subject.is_user(path))?;
        if sources.iter().any(|it| it.text.contains("bindgen::")) {
            for document in sources {
                let text = rust::as_c(&document.text);
                found.extend(uses::find(
                    &document,
                    &lexemes::read(&text, |_| None),
                    Language::Rust,
                    &changed,
                ));
                documents.push(document);
            }
        }
        let used: HashSet<&str> = found.iter().map(|it| it.spot.path()).collect();
        let earlier =
            subject.earlier.map(|it| it.documents(|path| used.contains(path))).transpose()?;
        let state = |(path, header): (String, Arc<Header>)| {
            (path.clone(), (subject.old.blob(&path), header.fault))
        };
        let config = &subject.pins.config;
        let name = &subject.pin.name;
        Ok(Some(Users {
            old_outside: outside(&old_headers, subject.old),
            store,
            includes,
            old,
            old_files: old_headers.into_iter().map(state).collect(),
            ours: Api::of(files.iter().map(|(_, header)| Arc::clone(header))),
            files,
            earlier: earlier
                .into_iter()
                .flatten()
                .map(|it| (it.path.clone(), without_spaces(&it.text)))
                .collect(),
            has_partners: config.pairs.values().any(|it| it.pins.contains_key(name))
                || config.groups.values().any(|it| it.pins.contains(name)),
            uses: found,
        }))
    }

    fn lost_headers(&self, tree: &Tree) -> Vec<Finding> {
        let paths = Paths::of(tree.files.keys().map(String::as_str));
        let mut lost: BTreeMap<&str, Finding> = BTreeMap::new();
        for Included { include, document, old_path } in &self.includes {
            let Some(old_path) = old_path else { continue };
            let is_public = |path: &str| path.ends_with(&format!("include/{}", include.name));
            let (level, what) = match paths.resolve(include, None) {
                Some(path) if is_public(old_path) && !is_public(path) && !path.ends_with(".in") => {
                    (Level::Look, format!("has moved to {path}"))
                }
                Some(_) => continue,
                None => {
                    // In angle brackets it may be the system's, of which upstream only had a copy.
                    let is_theirs =
                        include.is_quoted || include.name.contains('/') || is_public(old_path);
                    let is_sure = is_theirs && !include.is_optional && !is_copy(old_path);
                    (Level::breaks_if(is_sure), "is gone".to_owned())
                }
            };
            let finding = Finding::new(Kind::Header, &include.name, level, what);
            let is_compiled = !include.is_optional;
            let known = lost.entry(&include.name).or_insert(Finding { is_compiled, ..finding });
            known.level = known.level.min(level);
            known.used_at.push(document.position(include.at));
        }
        lost.into_values().collect()
    }

    /// A header that wasn't read whole is never taken for one that hasn't changed.
    fn unread_headers(&self, tree: &Tree, headers: &BTreeMap<String, Arc<Header>>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (path, header) in headers {
            let Some(&(blob, old_fault)) = self.old_files.get(path) else { continue };
            if let Some(fault) = header.fault.or(old_fault).filter(|_| blob != tree.blob(path)) {
                let what = format!("has changed, and can't be compared, since {fault}");
                let mut finding = Finding::new(Kind::Header, path, Level::Look, what);
                let direct = self.includes.iter().filter(|it| path.ends_with(&it.include.name));
                finding.used_at = direct.map(|it| it.document.position(it.include.at)).collect();
                findings.push(Finding { is_compiled: true, ..finding });
            }
        }
        findings
    }
}

impl Probe for Users {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let headers = headers_in(&self.store, &self.includes, tree)?;
        let mut findings = self.lost_headers(tree);
        findings.extend(self.unread_headers(tree, &headers));
        let had_fault = |path: &String| self.old_files.get(path).is_some_and(|it| it.1.is_some());
        let is_unread = headers.iter().any(|(path, header)| {
            header.fault.is_some() && (header.declarations.is_empty() || !had_fault(path))
        });
        let is_elsewhere = |name: &String| self.has_partners || !self.old_outside.contains(name);
        let is_unread = is_unread || outside(&headers, tree).iter().any(is_elsewhere);
        let is_copy_lost = |it: &Included| {
            it.old_path.as_ref().is_some_and(|path| is_copy(path) && tree.blob(path).is_none())
        };
        let is_unread = is_unread || self.includes.iter().any(is_copy_lost);
        let new = Api::of(headers.into_values());
        let comparison = Comparison { old: &self.old, new: &new, ours: &self.ours };
        let is_revised = |used: &Use| {
            let lines = &used.spot.document.text[used.spot.document.lines_around(&used.spot.range)];
            let earlier = self.earlier.get(used.spot.path());
            earlier.is_some_and(|text| !text.contains(&without_spaces(lines)))
        };
        let mut of_code = comparison.findings(&self.uses, is_revised);
        for (document, header) in &self.files {
            for own in &header.declarations {
                for finding in
                    comparison.judge_override(own).into_iter().chain(comparison.judge_subclass(own))
                {
                    of_code.push(Finding { used_at: vec![document.position(own.at)], ..finding });
                }
            }
        }
        // What seems to be gone may be in a header that wasn't read.
        for finding in of_code.iter_mut().filter(|it| is_unread && it.what == "is gone") {
            finding.level = Level::Look;
        }
        findings.extend(of_code);
        Ok(findings)
    }
}

/// What these headers always include, and the pin doesn't have: the build makes it, or it is another pin's.
fn outside(headers: &BTreeMap<String, Arc<Header>>, tree: &Tree) -> BTreeSet<String> {
    let paths = Paths::of(tree.files.keys().map(String::as_str));
    let includes = headers.values().flat_map(|header| &header.includes);
    let sure = includes.filter(|it| it.is_quoted && !it.is_optional);
    sure.filter(|it| paths.resolve(it, None).is_none()).map(|it| it.name.clone()).collect()
}

/// Upstream's copy of another project, which we may have from elsewhere.
fn is_copy(path: &str) -> bool {
    let folders = ["vendor", "third_party", "thirdparty", "3rdparty", "external", "extern", "deps"];
    path.split('/').any(|it| folders.contains(&it))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn headers_in(
    store: &HeaderStore,
    includes: &[Included],
    tree: &Tree,
) -> Result<BTreeMap<String, Arc<Header>>> {
    let paths = Paths::of(tree.files.keys().map(String::as_str));
    store.closure(tree, includes.iter().filter_map(|it| paths.resolve(&it.include, None)).collect())
}

/// Those of our files that include a file of the pin, if only through another of ours, and those includes.
fn reaching(
    subject: &Subject<'_>,
    documents: Vec<Arc<Document>>,
) -> (Vec<Arc<Document>>, Vec<Included>) {
    let ours = Paths::of(subject.ours.paths());
    let old = Paths::of(subject.old.files.keys().map(String::as_str));
    let new = Paths::of(subject.new.files.keys().map(String::as_str));
    let folder = subject.pin.location.path().rsplit('/').next().unwrap_or_default();
    let mut includes = Vec::new();
    let mut includers: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut pending = Vec::new();
    for document in &documents {
        for mut include in includes_of(&document.text) {
            // A wrapper or a mock of ours may have the name of the pin's header.
            let is_meant = |own: &&str| {
                *own != document.path && (!is_sample(own) || is_sample(&document.path))
            };
            if let Some(own) =
                ours.resolve(&include, Some(folder_of(&document.path))).filter(is_meant)
            {
                includers.entry(own).or_default().push(&document.path);
                continue;
            }
            // The path may go through the folder that the pin is checked out in.
            for start in [folder, subject.pin.project()] {
                let inside =
                    include.name.split_once(&format!("{start}/")).map(|(_, rest)| rest.to_owned());
                let is_known =
                    |it: &Include| old.resolve(it, None).or(new.resolve(it, None)).is_some();
                if let Some(name) = inside.filter(|_| !is_known(&include)) {
                    include.name = name;
                }
            }
            let old_path = old.resolve(&include, None).map(str::to_owned);
            if old_path.is_some() || new.resolve(&include, None).is_some() {
                pending.push(&*document.path);
                includes.push(Included { include, document: Arc::clone(document), old_path });
            }
        }
    }
    let mut reached = HashSet::new();
    while let Some(path) = pending.pop() {
        if reached.insert(path) {
            pending.extend(includers.get(path).into_iter().flatten());
        }
    }
    // What those include of ours may declare the same names, and use the pin's.
    let is_included =
        |path: &str| includers.get(path).is_some_and(|it| it.iter().any(|it| reached.contains(it)));
    let users = documents.iter().filter(|it| reached.contains(&*it.path) || is_included(&it.path));
    (users.cloned().collect(), includes)
}

/// Most files use no pin, so this spares them the lexer.
fn includes_of(text: &str) -> Vec<Include> {
    let Some(last) = text.rfind("include") else { return Vec::new() };
    let end = text[last..].find('\n').map_or(text.len(), |at| last + at);
    lexemes::read(&text[..end], |_| None).includes
}

//! One expression for all of a component's licence files.

use std::collections::BTreeSet;

use super::statements::{self, expressions_in, first_unexplained, gnu_versions_in, licences_of};
use super::texts::{Scan, plain_id};
use super::words::joined;

/// What is known of a component's licence.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Licence {
    /// An SPDX expression, from the pinned files.
    Detected(String),
    /// One from the policy.
    Declared(String),
    /// A GNU licence, of which nothing says whether later versions apply.
    UnclearVersion(String),
    /// With the reason.
    Unclear(String),
    #[default]
    Unread,
}

impl Licence {
    pub fn expression(&self) -> Option<&str> {
        match self {
            Licence::Detected(expression) | Licence::Declared(expression) => Some(expression),
            Licence::UnclearVersion(_) | Licence::Unclear(_) | Licence::Unread => None,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Licence::Detected(expression) | Licence::Declared(expression) => expression.clone(),
            Licence::UnclearVersion(ids) => {
                format!("unclear: {ids}, but nothing says whether later versions apply")
            }
            Licence::Unclear(why) => format!("unclear: {why}"),
            Licence::Unread => "unknown: its files were not read".to_owned(),
        }
    }
}

/// A licence file, and what it is made of.
pub(super) struct Scanned<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub scan: Scan,
}

impl Scanned<'_> {
    /// What its authors have written around the texts. The advice at a text's end is an example.
    fn own_prose(&self) -> String {
        let prose = joined(&self.scan.rest);
        prose.split("how to apply").next().unwrap_or_default().to_owned()
    }
}

/// `remarks` has the component's README, its manifest, and the first lines of some sources.
pub(super) fn judge(files: &[Scanned<'_>], remarks: &[String]) -> Licence {
    let own_prose = Vec::from_iter(files.iter().map(Scanned::own_prose));
    let tagged = Vec::from_iter(files.iter().flat_map(|file| expressions_in(file.text)));
    let mut ids = BTreeSet::new();
    for (file, prose) in files.iter().zip(&own_prose) {
        ids.extend(file.scan.licences.iter().map(|id| (*id).to_owned()));
        ids.extend(gnu_versions_in(prose).iter().map(|id| plain_id(id).to_owned()));
        ids.extend(statements::has_apache_notice(prose).then(|| "Apache-2.0".to_owned()));
    }
    ids.extend(tagged.iter().flat_map(|it| licences_of(it)).map(String::from));
    if let Some(why) = files.iter().find_map(|file| doubt_about(file, &ids)) {
        return Licence::Unclear(why);
    }
    // The third LGPL is written as an addition to the third GPL, and comes with a copy of it.
    if ids.contains("LGPL-3.0") {
        ids.remove("GPL-3.0");
    }
    let names = files.iter().map(|file| file.path.replace(".txt", ""));
    let said = Vec::from_iter(own_prose.into_iter().chain(names).chain(remarks.iter().cloned()));
    let versions =
        BTreeSet::from_iter(said.iter().chain(&tagged).flat_map(|it| gnu_versions_in(it)));
    let mut terms = Vec::new();
    for id in &ids {
        let Some(exact) = with_version(id, &versions) else {
            return Licence::UnclearVersion(Vec::from_iter(ids.clone()).join(" and "));
        };
        match exception_to(id, files, &ids) {
            Ok(Some(exception)) => terms.push(format!("{exact} WITH {exception}")),
            Ok(None) => terms.push(exact),
            Err(why) => return Licence::Unclear(why),
        }
    }
    let stated = tagged.into_iter().chain(remarks.iter().flat_map(|it| expressions_in(it)));
    join(&terms, &ids, &Vec::from_iter(stated), &said)
}

fn doubt_about(file: &Scanned<'_>, ids: &BTreeSet<String>) -> Option<String> {
    let Scanned { path, scan, .. } = file;
    if let Some(id) = scan.altered {
        return Some(format!("{path} is like {id}, but its terms are changed"));
    }
    let line = first_unexplained(&scan.rest, ids);
    if ids.is_empty() || line.is_some() && scan.licences.is_empty() {
        return Some(format!("{path} has no text that we know"));
    }
    Some(format!("{path} has other terms or remarks beside a known text, from line {}", line?))
}

/// `None` for a GNU licence of which the authors say nothing, or two things.
fn with_version(id: &str, versions: &BTreeSet<String>) -> Option<String> {
    if !spdx::license_id(id).is_some_and(|it| it.is_gnu()) {
        return Some(id.to_owned());
    }
    let mut own = versions.iter().filter(|it| plain_id(it) == id);
    own.next().filter(|_| own.next().is_none()).cloned()
}

fn exception_to(
    id: &str,
    files: &[Scanned<'_>],
    ids: &BTreeSet<String>,
) -> Result<Option<&'static str>, String> {
    let mut found = BTreeSet::new();
    for Scanned { path, scan, .. } in files {
        for &exception in &scan.exceptions {
            let owners =
                Vec::from_iter(ids.iter().filter(|it| ids.len() == 1 || takes(it, exception)));
            let [owner] = owners[..] else {
                return Err(format!("nothing says which licence the exception in {path} is to"));
            };
            found.extend((owner == id).then_some(exception));
        }
    }
    match found.len() {
        0 | 1 => Ok(found.pop_first()),
        _ => Err(format!("it has several exceptions to {id}")),
    }
}

/// LLVM's is to the Apache licence, and nearly every other to a GNU one.
fn takes(id: &str, exception: &str) -> bool {
    let text = spdx::exception_id(exception).map_or("", |it| it.text());
    if text.contains("Apache") { id.starts_with("Apache") } else { id.contains("GPL") }
}

/// All of them apply, unless the authors offer a choice.
fn join(terms: &[String], ids: &BTreeSet<String>, stated: &[String], said: &[String]) -> Licence {
    if let [only] = terms {
        return Licence::Detected(only.clone());
    }
    let has_same_terms = |expression: &&String| {
        licences_of(expression).into_iter().eq(ids.iter().map(String::as_str))
            && terms.iter().all(|term| expression.contains(term))
            && spdx::Expression::parse(expression).is_ok()
    };
    if let Some(expression) = stated.iter().find(has_same_terms) {
        return Licence::Detected(expression.clone());
    }
    let is_choice =
        |some: &BTreeSet<String>| said.iter().any(|it| statements::offers_choice(it, some));
    if is_choice(ids) && ids.len() == 2 {
        return Licence::Detected(terms.join(" OR "));
    }
    let pairs = ids
        .iter()
        .flat_map(|a| ids.iter().filter(move |b| a < *b).map(move |b| [a.clone(), b.clone()]));
    if pairs.map(BTreeSet::from).any(|pair| is_choice(&pair)) {
        return Licence::Unclear("it offers a choice among some of its licences".to_owned());
    }
    Licence::Detected(terms.join(" AND "))
}

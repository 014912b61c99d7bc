//! SPDX 2.3, in JSON.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{TOOL, TOOL_VERSION, purl, uri};
use crate::base::escape;
use crate::release::inventory::{Component, Hash, Inventory, ModelFile};

const UNKNOWN: &str = "NOASSERTION";
const DOCUMENT: &str = "SPDXRef-DOCUMENT";

pub(super) fn document(inventory: &Inventory, uuid: &str) -> Value {
    let root = &inventory.root;
    let all = Vec::from_iter(std::iter::once(root).chain(&inventory.components));
    let numbered =
        all.iter().enumerate().map(|(number, it)| (&*it.id, identifier(number, &it.name)));
    let ids: HashMap<&str, String> = numbered.collect();
    let mut packages = Vec::new();
    let mut relationships = vec![relationship(DOCUMENT, "DESCRIBES", &ids[&*root.id])];
    for component in &all {
        let id = &ids[&*component.id];
        packages.push(package(component, id));
        for dependency in &component.dependencies {
            relationships.push(relationship(id, "DEPENDS_ON", &ids[&**dependency]));
        }
        if !component.gaps.is_empty() {
            relationships.push(relationship(id, "DEPENDS_ON", UNKNOWN));
        }
        if let Some(ancestor) = &component.ancestor {
            let upstream = format!("{id}-upstream");
            packages.push(package(&ancestor.upstream, &upstream));
            relationships.push(relationship(id, "DESCENDANT_OF", &upstream));
        }
        for (number, file) in component.files.iter().enumerate() {
            let part = format!("{id}-file-{number}");
            packages.push(model_file(component, file, &part));
            relationships.push(relationship(id, "CONTAINS", &part));
        }
    }
    packages[0]["primaryPackagePurpose"] = json!("APPLICATION");
    let is_incomplete = all.iter().any(|component| !component.gaps.is_empty());
    let comment = "This SBOM is incomplete. The comments of its packages say where.";
    json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": DOCUMENT,
        "name": format!("{} {}", root.name, root.version().unwrap_or_default()),
        "documentNamespace": format!("https://spdx.org/spdxdocs/{}-{uuid}", plain(&root.name)),
        "creationInfo": {
            "created": inventory.time.to_string(),
            "creators": [organization(root), format!("Tool: {TOOL}-{TOOL_VERSION}")],
        },
        "comment": is_incomplete.then_some(comment),
        "packages": packages,
        "hasExtractedLicensingInfos": unlisted_licences(&all),
        "relationships": relationships,
    })
}

fn identifier(number: usize, name: &str) -> String {
    format!("SPDXRef-Package-{number}-{}", plain(name))
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
}

fn organization(component: &Component) -> String {
    format!("Organization: {}", escape::line(&component.supplier()))
}

fn relationship(from: &str, kind: &str, to: &str) -> Value {
    json!({ "spdxElementId": from, "relationshipType": kind, "relatedSpdxElement": to })
}

fn package(component: &Component, id: &str) -> Value {
    let licence = &component.terms.licence;
    let copyrights = Vec::from_iter(component.terms.copyrights.clone()).join("\n");
    let reference = |purl| json!({ "referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl });
    let gaps = Vec::from_iter(component.gaps.iter().map(|gap| format!("Incomplete: {gap}")));
    json!({
        "SPDXID": id,
        "name": component.name,
        "versionInfo": component.version(),
        "supplier": organization(component),
        "downloadLocation": download_location(component).unwrap_or(UNKNOWN.to_owned()),
        "filesAnalyzed": false,
        "checksums": Vec::from_iter(component.hashes().iter().map(checksum)),
        "sourceInfo": lines(&provenance(component)),
        "licenseConcluded": licence.expression().unwrap_or(UNKNOWN),
        "licenseDeclared": licence.expression().unwrap_or(UNKNOWN),
        "licenseComments": licence.expression().is_none().then(|| licence.describe()),
        "copyrightText": if copyrights.is_empty() { UNKNOWN } else { &copyrights },
        "comment": lines(&gaps),
        "externalRefs": Vec::from_iter(purl::of(component).map(reference)),
        "primaryPackagePurpose": if component.is_model { "OTHER" } else { "LIBRARY" },
    })
}

fn lines(lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// SPDX takes only an address with a domain's name. [`provenance`] has any other.
fn download_location(component: &Component) -> Option<String> {
    let location = match &component.downloads[..] {
        [only] => only.address.clone(),
        _ => purl::vcs_location(component)?,
    };
    let url: crate::git::Url = location.trim_start_matches("git+").parse().ok()?;
    let (_, domain) = url.host()?.rsplit_once('.')?;
    let is_domain = (2..=5).contains(&domain.len()) && domain.chars().all(char::is_alphabetic);
    is_domain.then(|| uri(&location.replace("://git@", "://")))
}

/// SPDX has no fields for these.
fn provenance(component: &Component) -> Vec<String> {
    let mut lines = Vec::from_iter(purl::vcs_location(component).map(|it| format!("Source: {it}")));
    for download in &component.downloads {
        let hash = download.hashes.first().map(|it| format!(" {}={}", it.algorithm.name(), it.hex));
        lines.push(format!("Download: {}{}", download.address, hash.unwrap_or_default()));
    }
    for commit in component.ancestor.iter().flat_map(|ancestor| &ancestor.commits) {
        lines.push(format!("Commit of the fork: {} {}", commit.id, commit.subject));
    }
    lines.extend(component.patches.iter().map(|patch| format!("Patch: {}", patch.path)));
    lines
}

fn checksum(hash: &Hash) -> Value {
    json!({ "algorithm": hash.algorithm.name().replace('_', "-"), "checksumValue": hash.hex })
}

/// It is a package, since an SPDX file needs a SHA-1, which only the weights themselves would give.
fn model_file(model: &Component, file: &ModelFile, id: &str) -> Value {
    json!({
        "SPDXID": id,
        "name": file.path,
        "versionInfo": model.version(),
        "supplier": organization(model),
        "downloadLocation": UNKNOWN,
        "filesAnalyzed": false,
        "checksums": [{ "algorithm": "SHA256", "checksumValue": file.sha256 }],
        "primaryPackagePurpose": "FILE",
    })
}

/// Each `LicenseRef-` needs a text in the document.
fn unlisted_licences(all: &[&Component]) -> Vec<Value> {
    let mut seen = BTreeSet::new();
    let mut licences = Vec::new();
    for component in all {
        let expression = component.terms.licence.expression().unwrap_or_default();
        let ids = expression.split([' ', '(', ')']).filter(|word| word.starts_with("LicenseRef-"));
        for id in ids.filter(|id| seen.insert(*id)) {
            let texts = Vec::from_iter(component.terms.files.iter().map(|file| file.text.clone()));
            let text = lines(&texts).unwrap_or("The pinned files have no text for it.".to_owned());
            licences.push(json!({ "licenseId": id, "name": id, "extractedText": text }));
        }
    }
    licences
}

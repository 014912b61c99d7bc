//! CycloneDX 1.6, the newest version that the usual scanners read.

use serde_json::{Value, json};

use super::{TOOL, TOOL_VERSION, purl, uri};
use crate::release::inventory::{Component, Hash, Inventory, ModelFile, Role};
use crate::release::licence::Licence;

pub(super) fn document(inventory: &Inventory, uuid: &str) -> Value {
    let Inventory { root, components, time, .. } = inventory;
    let all = || std::iter::once(root).chain(components);
    let dependency = |it: &Component| {
        let ids = Vec::from_iter(it.dependencies.iter().map(|id| reference(id)));
        json!({ "ref": reference(&it.id), "dependsOn": ids })
    };
    let mut application = component(root);
    application["type"] = json!("application");
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": format!("urn:uuid:{uuid}"),
        "version": 1,
        "metadata": {
            "timestamp": time.to_string(),
            "lifecycles": [{ "phase": "pre-build" }],
            "tools": {
                "components": [{ "type": "application", "name": TOOL, "version": TOOL_VERSION }],
            },
            "authors": [{ "name": root.supplier() }],
            "supplier": { "name": root.supplier() },
            "component": application,
        },
        "components": Vec::from_iter(components.iter().map(component)),
        "dependencies": Vec::from_iter(all().map(dependency)),
        "compositions": composition(inventory),
    })
}

/// Nothing is ever called complete, since a build can fetch in ways that no file shows.
fn composition(inventory: &Inventory) -> Vec<Value> {
    let all = std::iter::once(&inventory.root).chain(&inventory.components);
    let open = Vec::from_iter(all.filter(|it| !it.gaps.is_empty()).map(|it| reference(&it.id)));
    let whole = reference(&inventory.root.id);
    let composition =
        json!({ "aggregate": "incomplete", "assemblies": [whole], "dependencies": open });
    Vec::from_iter((!open.is_empty()).then_some(composition))
}

/// The project has an empty id.
fn reference(id: &str) -> String {
    if id.is_empty() { "project".to_owned() } else { format!("pin:{id}") }
}

fn component(component: &Component) -> Value {
    let mut fields = identity(component);
    let copyrights = Vec::from_iter(component.terms.copyrights.clone()).join("\n");
    fields["bom-ref"] = json!(reference(&component.id));
    fields["scope"] = json!((component.role == Role::Unused).then_some("optional"));
    fields["licenses"] = licences(&component.terms.licence);
    fields["copyright"] = json!(Some(copyrights).filter(|it| !it.is_empty()));
    fields["pedigree"] = pedigree(component);
    fields["components"] = component.files.iter().map(file).collect();
    fields["properties"] = properties(component);
    fields
}

/// The fields that an ancestor has too.
fn identity(component: &Component) -> Value {
    let repository = purl::repository_url(component);
    let mut references =
        Vec::from_iter(repository.map(|url| json!({ "type": "vcs", "url": uri(&url) })));
    for download in &component.downloads {
        let url = uri(&download.address);
        references.push(
            json!({ "type": "distribution", "url": url, "hashes": hashes(&download.hashes) }),
        );
    }
    json!({
        "type": if component.is_model { "machine-learning-model" } else { "library" },
        "name": component.name,
        "version": component.version(),
        "supplier": { "name": component.supplier() },
        "purl": purl::of(component),
        "hashes": hashes(&component.hashes()),
        "externalReferences": references,
    })
}

fn hashes(hashes: &[Hash]) -> Value {
    let entry = |hash: &Hash| {
        let name = match hash.algorithm.name() {
            // CycloneDX has no name for these.
            "SHA224" | "SHA3_224" => return None,
            name if name.contains('_') => name.replace('_', "-"),
            name => name.replace("SHA", "SHA-"),
        };
        Some(json!({ "alg": name, "content": hash.hex }))
    };
    hashes.iter().filter_map(entry).collect()
}

fn licences(licence: &Licence) -> Value {
    let acknowledgement =
        if matches!(licence, Licence::Declared(_)) { "concluded" } else { "declared" };
    match (licence, licence.expression()) {
        (_, Some(id)) if ::spdx::license_id(id).is_some_and(|known| known.name == id) => {
            json!([{ "license": { "id": id, "acknowledgement": acknowledgement } }])
        }
        (_, Some(text)) => json!([{ "expression": text, "acknowledgement": acknowledgement }]),
        (Licence::UnclearVersion(_), None) => {
            json!([{ "license": { "name": licence.describe() } }])
        }
        _ => Value::Null,
    }
}

fn pedigree(component: &Component) -> Value {
    let page = component.repository.as_ref().and_then(|url| url.web_page());
    let mut commits = Vec::new();
    let mut patches = Vec::new();
    for commit in component.ancestor.iter().flat_map(|ancestor| &ancestor.commits) {
        let url = page.as_ref().map(|page| uri(&format!("{page}/commit/{}", commit.id)));
        commits.push(json!({ "uid": commit.id, "url": url, "message": commit.subject }));
        patches
            .push(json!({ "type": "unofficial", "diff": { "url": url.map(|it| it + ".patch") } }));
    }
    for patch in &component.patches {
        let text = json!({ "contentType": "text/x-diff", "content": patch.text });
        patches.push(
            json!({ "type": "unofficial", "diff": { "url": uri(&patch.path), "text": text } }),
        );
    }
    let ancestors = Vec::from_iter(component.ancestor.iter().map(|it| identity(&it.upstream)));
    json!({ "ancestors": ancestors, "commits": commits, "patches": patches })
}

fn file(file: &ModelFile) -> Value {
    json!({ "type": "file", "name": file.path, "hashes": [{ "alg": "SHA-256", "content": file.sha256 }] })
}

fn properties(component: &Component) -> Value {
    let licence = &component.terms.licence;
    let mut properties = Vec::from_iter(component.commit.map(|it| ("commit", it.to_string())));
    if licence.expression().is_none() {
        properties.push(("license", licence.describe()));
    }
    properties.extend(component.gaps.iter().map(|gap| ("incomplete", gap.clone())));
    let property = |(name, value)| json!({ "name": format!("{TOOL}:{name}"), "value": value });
    properties.into_iter().map(property).collect()
}

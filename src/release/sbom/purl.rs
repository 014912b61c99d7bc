//! A component's package URL, and its other addresses.

use packageurl::PackageUrl;

use crate::pins::lfs;
use crate::release::inventory::Component;

pub(super) fn of(component: &Component) -> Option<String> {
    let repository = component.repository.as_ref();
    let host = repository.and_then(|url| url.host()).map(str::to_lowercase);
    let revision = component.commit.map(String::from).or_else(|| component.tag.clone());
    let slug = repository.map(|url| url.slug()).unwrap_or_default();
    let mut purl = match (host.as_deref(), slug.split_once('/')) {
        (Some("github.com"), Some((owner, name))) => {
            named("github", &owner.to_lowercase(), &name.to_lowercase())?
        }
        // Datasets and spaces have a third part, and no type of their own.
        (_, Some((owner, name)))
            if repository.is_some_and(lfs::is_on_hugging_face) && !name.contains('/') =>
        {
            named("huggingface", owner, name)?
        }
        _ => return generic(component),
    };
    if let Some(revision) = revision {
        purl.with_version(revision).ok()?;
    }
    Some(purl.to_string())
}

fn named(kind: &'static str, owner: &str, name: &str) -> Option<PackageUrl<'static>> {
    let mut purl = PackageUrl::new(kind, name.to_owned()).ok()?;
    purl.with_namespace(owner.to_owned()).ok()?;
    Some(purl)
}

fn generic(component: &Component) -> Option<String> {
    let name = component.name.rsplit('/').next().filter(|it| !it.is_empty()).unwrap_or("download");
    let mut purl = PackageUrl::new("generic", name).ok()?;
    if let Some(version) = component.version() {
        purl.with_version(version).ok()?;
    }
    if let [download] = &component.downloads[..] {
        purl.add_qualifier("download_url", &*download.address).ok()?;
        if let Some(hash) = download.hashes.first() {
            let algorithm = hash.algorithm.name().to_lowercase().replace('_', "-");
            purl.add_qualifier("checksum", format!("{algorithm}:{}", hash.hex)).ok()?;
        }
    }
    if let Some(location) = vcs_location(component) {
        purl.add_qualifier("vcs_url", location).ok()?;
    }
    Some(purl.to_string())
}

/// Its repository as a URL with a scheme, which `git@host:path` and a plain path lack.
pub(super) fn repository_url(component: &Component) -> Option<String> {
    let url = component.repository.as_ref()?;
    let written = url.to_string();
    Some(match url.host() {
        _ if written.contains("://") => written,
        Some(host) => format!("ssh://{host}/{}", url.slug()),
        None => format!("file://{written}"),
    })
}

/// `git+URL@COMMIT`, as SPDX and purls write it.
pub(super) fn vcs_location(component: &Component) -> Option<String> {
    let url = repository_url(component)?;
    let revision = component.commit.map(String::from).or_else(|| component.tag.clone());
    Some(format!("git+{url}{}", revision.map(|it| format!("@{it}")).unwrap_or_default()))
}

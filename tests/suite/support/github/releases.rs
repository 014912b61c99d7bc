//! Releases and their files, with GitHub's habits: drafts that no tag finds, and renamed files.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::operations::{Call, Reply, error, invalid};
use super::state::{State, user};

pub const UPLOAD: &str = "repos/upload-release-asset";
pub const DOWNLOAD: &str = "repos/get-release-asset";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Release {
    pub id: usize,
    pub tag: String,
    pub body: String,
    pub author: String,
    pub draft: bool,
    pub prerelease: bool,
    pub assets: Vec<Asset>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asset {
    pub id: usize,
    pub name: String,
    pub content: Vec<u8>,
    pub uploader: String,
    /// What a failed upload leaves.
    pub is_starter: bool,
}

#[derive(Default)]
pub struct Releases {
    /// Oldest first.
    pub all: Vec<Release>,
    /// The host that takes uploads.
    pub upload_origin: String,
    /// How many of the next uploads are stored with a wrong byte.
    pub corruptions: usize,
    pub has_digests: bool,
    last_id: usize,
}

impl Releases {
    fn next_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    pub fn add(&mut self, mut release: Release) -> usize {
        release.id = self.next_id();
        for asset in &mut release.assets {
            asset.id = self.next_id();
        }
        self.all.push(release);
        self.all.len() - 1
    }

    pub fn asset(&self, id: usize) -> Option<&Asset> {
        self.all.iter().flat_map(|release| &release.assets).find(|asset| asset.id == id)
    }

    fn asset_json(&self, asset: &Asset) -> Value {
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&asset.content)));
        json!({
            "id": asset.id, "name": asset.name, "size": asset.content.len(),
            "state": if asset.is_starter { "open" } else { "uploaded" },
            "digest": self.has_digests.then_some(digest), "uploader": user(&asset.uploader),
        })
    }
}

fn release_json(state: &State, release: &Release) -> Value {
    let path = format!("/repos/{}/releases/{}", state.repository, release.id);
    let name = if release.draft { "untagged-0123" } else { &release.tag };
    json!({
        "id": release.id, "tag_name": release.tag, "target_commitish": "main",
        "body": release.body, "draft": release.draft, "prerelease": release.prerelease,
        "author": user(&release.author),
        "html_url": format!("{}/{}/releases/tag/{name}", state.server_url, state.repository),
        "upload_url": format!("{}{path}/assets{{?name,label}}", state.own_releases.upload_origin),
    })
}

pub fn perform(state: &mut State, call: &Call<'_>) -> Result<Reply, Reply> {
    let not_found = || error(404, "Not Found");
    let id = call.values.get(2).and_then(|text| text.parse().ok()).unwrap_or(0);
    let all = &state.own_releases.all;
    let index = all.iter().position(|release| release.id == id).ok_or_else(not_found);
    Ok(match call.operation {
        "repos/list-releases" => {
            (200, all.iter().rev().map(|it| release_json(state, it)).collect())
        }
        "repos/get-release-by-tag" => {
            let found = all.iter().find(|it| !it.draft && it.tag == call.values[2]);
            (200, release_json(state, found.ok_or_else(not_found)?))
        }
        "repos/create-release" => {
            let release = Release { author: call.login.into(), ..Release::default() };
            let index = state.own_releases.add(release);
            (201, update(state, index, call))
        }
        "repos/update-release" => (200, update(state, index?, call)),
        "repos/delete-release" => {
            state.own_releases.all.remove(index?);
            (204, Value::Null)
        }
        "repos/list-release-assets" => {
            (200, all[index?].assets.iter().map(|it| state.own_releases.asset_json(it)).collect())
        }
        UPLOAD => (201, upload(&mut state.own_releases, index?, call)?),
        DOWNLOAD => {
            let asset = state.own_releases.asset(id).ok_or_else(not_found)?;
            (200, state.own_releases.asset_json(asset))
        }
        "repos/delete-release-asset" => {
            state.own_releases.asset(id).ok_or_else(not_found)?;
            for release in &mut state.own_releases.all {
                release.assets.retain(|asset| asset.id != id);
            }
            (204, Value::Null)
        }
        other => unreachable!("{other}"),
    })
}

/// Publishing makes a missing tag.
fn update(state: &mut State, index: usize, call: &Call<'_>) -> Value {
    let mut release = state.own_releases.all[index].clone();
    release.tag = call.text("tag_name");
    release.body = call.body["body"].as_str().map_or(release.body, String::from);
    release.draft = call.body["draft"].as_bool().unwrap_or(release.draft);
    release.prerelease = call.body["prerelease"].as_bool().unwrap_or(release.prerelease);
    if !release.draft {
        let target = call.body["target_commitish"].as_str().unwrap_or("main");
        state.git(&state.repository, &["tag", &release.tag, target]);
    }
    state.own_releases.all[index] = release.clone();
    release_json(state, &release)
}

fn upload(releases: &mut Releases, index: usize, call: &Call<'_>) -> Result<Value, Reply> {
    let special = regex::Regex::new("[^A-Za-z0-9_+-]+").unwrap();
    let name = special.replace_all(&call.query["name"], ".").trim_matches('.').to_owned();
    let release = &releases.all[index];
    if !release.draft {
        return Err(invalid("Cannot upload assets to an immutable release"));
    }
    if call.bytes.is_empty() || release.assets.iter().any(|asset| asset.name == name) {
        return Err(invalid("the name is taken, or the file is empty"));
    }
    let mut content = call.bytes.to_vec();
    if releases.corruptions > 0 {
        releases.corruptions -= 1;
        content[0] ^= 1;
    }
    let id = releases.next_id();
    let asset = Asset { id, name, content, uploader: call.login.into(), is_starter: false };
    releases.all[index].assets.push(asset.clone());
    Ok(releases.asset_json(&asset))
}

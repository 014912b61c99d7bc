//! The requests for releases and their files.

use std::path::Path;

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::encode;
use super::transfer::Transfer;
use super::{RestForge, User};
use crate::base::{Error, Kind, Result};
use crate::forge::releases::{Asset, Maker, Release, ReleaseText, Releases, Upload};
use crate::git::{Id, RefName, Url};

/// GitHub lists no more than a thousand releases.
const GITHUB_PAGES: usize = 10;

#[derive(Deserialize)]
struct ListedRelease {
    id: u64,
    tag_name: String,
    draft: bool,
    html_url: Option<String>,
    target_commitish: Option<String>,
    upload_url: Option<String>,
    author: Option<User>,
}

#[derive(Deserialize)]
struct ListedAsset {
    id: u64,
    name: String,
    size: u64,
    state: Option<String>,
    digest: Option<String>,
    uuid: Option<String>,
    uploader: Option<User>,
}

impl From<ListedRelease> for Release {
    fn from(listed: ListedRelease) -> Release {
        Release {
            id: listed.id,
            tag: listed.tag_name,
            is_draft: listed.draft,
            url: listed.html_url.unwrap_or_default(),
            target: listed.target_commitish.as_deref().and_then(Id::parse),
            maker: Maker(listed.author),
            upload_url: listed.upload_url,
        }
    }
}

impl ListedAsset {
    fn of(self, release: &Release) -> Asset {
        Asset {
            id: self.id,
            name: self.name,
            size: self.size,
            is_complete: self.state.is_none_or(|state| state == "uploaded"),
            sha256: self.digest.and_then(|it| Some(it.strip_prefix("sha256:")?.to_owned())),
            // Gitea doesn't say who uploaded a file.
            maker: Maker(self.uploader.or(release.maker.0.clone())),
            uuid: self.uuid,
        }
    }
}

fn fields_of(text: &ReleaseText<'_>) -> Value {
    let mut fields = json!({
        "tag_name": &**text.tag,
        "name": &**text.tag,
        "body": text.notes,
        "prerelease": text.is_prerelease,
    });
    if let Some(commit) = text.target {
        fields["target_commitish"] = commit.to_string().into();
    }
    fields
}

impl RestForge {
    fn release_path(&self, release: &Release, rest: &str) -> String {
        self.path(&format!("/releases/{}{rest}", release.id))
    }

    /// The releases, and whether those are all.
    fn list_releases(&self) -> Result<(Vec<ListedRelease>, bool)> {
        let path = self.path("/releases");
        match self.is_gitea() {
            true => Ok((self.client.list_unlinked(&path)?, true)),
            false => self.client.first_pages(&path, GITHUB_PAGES),
        }
    }

    fn find_releases(&self, tag: &RefName) -> Result<Vec<ListedRelease>> {
        // GitHub finds no draft by its tag.
        let (mut found, is_whole) = self.list_releases()?;
        found.retain(|release| release.tag_name == **tag);
        if !is_whole && found.iter().all(|release| release.draft) {
            let path = self.path(&format!("/releases/tags/{}", encode(tag)));
            found.extend(self.client.get_unless::<ListedRelease>(&path, &[StatusCode::NOT_FOUND])?);
        }
        found.sort_by_key(|release| release.id);
        found.dedup_by_key(|release| release.id);
        Ok(found)
    }

    fn upload_address(&self, draft: &Release) -> Result<String> {
        if self.is_gitea() {
            return Ok(format!("{}{}", self.server.api, self.release_path(draft, "/assets")));
        }
        // What follows the brace lists the query's parameters.
        let address = draft.upload_url.as_deref().and_then(|url| url.split('{').next());
        let address = address.unwrap_or_default();
        match self.server.takes_uploads_at(address) {
            true => Ok(address.to_owned()),
            false => Err(Error::invalid(format!(
                "the forge wants uploads at `{address}`, which is no address of {}, so it doesn't \
                 get the token",
                self.server.web
            ))
            .hint("check GITHUB_SERVER_URL and GITHUB_API_URL")),
        }
    }
}

impl Releases for RestForge {
    fn address(&self) -> Result<Url> {
        format!("{}/{}.git", self.server.web, self.slug).parse().map_err(Error::invalid)
    }

    fn ensure_may_release(&self) -> Result<()> {
        let repository: Value = self.client.get(&self.path(""))?;
        if repository["has_releases"] == false {
            return Err(Error::invalid(format!("{} has its releases turned off", self.slug))
                .hint("turn them on in the repository's settings"));
        }
        // GitHub denies every permission to an app's token here, whatever that may do.
        if repository["permissions"]["push"] == false && self.own_login()?.is_some() {
            let fault = format!("{} may not write to {}", self.server.token_name, self.slug);
            return Err(Error::new(Kind::Unreachable, fault)
                .hint("use a token with write access to the repository's contents"));
        }
        Ok(())
    }

    fn releases(&self) -> Result<Vec<Release>> {
        Ok(self.list_releases()?.0.into_iter().map(Release::from).collect())
    }

    fn releases_of(&self, tag: &RefName) -> Result<Vec<Release>> {
        Ok(self.find_releases(tag)?.into_iter().map(Release::from).collect())
    }

    fn create_draft(&self, text: &ReleaseText<'_>) -> Result<Release> {
        let mut fields = fields_of(text);
        fields["draft"] = true.into();
        let find = || Ok(self.find_releases(text.tag)?.into_iter().next());
        self.client.create(&self.path("/releases"), &fields, find).map(Release::from)
    }

    fn edit_draft(&self, draft: &Release, text: &ReleaseText<'_>) -> Result<()> {
        self.send(Method::PATCH, &format!("/releases/{}", draft.id), &fields_of(text))
    }

    fn delete_draft(&self, draft: &Release) -> Result<()> {
        self.client.delete(&self.release_path(draft, ""))
    }

    fn publish_draft(&self, draft: &Release, text: &ReleaseText<'_>) -> Result<Release> {
        let mut fields = fields_of(text);
        fields["draft"] = false.into();
        if !self.is_gitea() {
            // By its version, so that a fix for an old release doesn't become the latest.
            fields["make_latest"] = "legacy".into();
        }
        let path = self.release_path(draft, "");
        let published: ListedRelease =
            self.client.repeatable(Method::PATCH, &path, Some(&fields))?;
        Ok(published.into())
    }

    fn assets(&self, release: &Release) -> Result<Vec<Asset>> {
        let mut listed: Vec<ListedAsset> =
            self.client.list(&self.release_path(release, "/assets"))?;
        listed.sort_by_key(|asset| asset.id);
        Ok(listed.into_iter().map(|asset| asset.of(release)).collect())
    }

    fn upload(&self, draft: &Release, name: &str, file: &Path) -> Result<Upload> {
        let address = format!("{}?name={}", self.upload_address(draft)?, encode(name));
        let reply = match Transfer(&self.server).upload(&address, file) {
            Ok(reply) => reply,
            Err(error) if error.kind == Kind::Unreachable => return Ok(Upload::Unclear(error)),
            Err(error) => return Err(error),
        };
        let path = self.release_path(draft, "/assets");
        if reply.status.is_success() {
            return Ok(Upload::Stored(reply.decode::<ListedAsset>(&path)?.of(draft)));
        }
        let error = reply.refusal(&self.server, &Method::POST, &path).about(name);
        // GitHub answers 422 if a file of that name has turned up meanwhile.
        let may_pass = reply.status.is_server_error()
            || reply.status == StatusCode::UNPROCESSABLE_ENTITY
            || reply.wait_out_limit(&self.server);
        if may_pass { Ok(Upload::Unclear(error)) } else { Err(error) }
    }

    fn read_back(&self, asset: &Asset) -> Result<String> {
        let api = &self.server.api;
        let address = match asset.uuid.as_deref().filter(|_| self.is_gitea()) {
            Some(uuid) => {
                format!("{}/attachments/{}", api.trim_end_matches("/api/v1"), encode(uuid))
            }
            None => format!("{api}{}", self.path(&format!("/releases/assets/{}", asset.id))),
        };
        Transfer(&self.server).sha256_of(&address).map_err(|error| error.about(&asset.name))
    }

    fn delete_asset(&self, draft: &Release, asset: &Asset) -> Result<()> {
        self.client.delete(&match self.is_gitea() {
            true => self.release_path(draft, &format!("/assets/{}", asset.id)),
            false => self.path(&format!("/releases/assets/{}", asset.id)),
        })
    }

    fn is_by_another(&self, maker: &Maker) -> Result<bool> {
        Ok(maker.0.is_some() && !self.is_us(maker.0.as_ref())?)
    }
}

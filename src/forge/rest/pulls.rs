//! Pull requests and their labels.

use http::Method;
use serde_json::json;

use super::client::encode;
use super::{RestForge, models};
use crate::base::Result;
use crate::base::text::clip;
use crate::forge::{NewPull, Pull};
use crate::git::RefName;

/// In characters. Lists are cut to fit well before it; this is the last resort.
const BODY_LIMIT: usize = 65_536;
/// How many pages of the newest pull requests are listed, open or not.
const NEWEST_PAGES: usize = 5;
/// Gitea can't be asked for the pull requests of one branch, and its pages are half the size.
const NEWEST_PAGES_ON_GITEA: usize = 20;

/// Every open pull request, and some of the closed ones.
pub struct Listing {
    pulls: Vec<Pull>,
    closed: Closed,
}

#[derive(Clone, Copy, PartialEq)]
enum Closed {
    NotListed,
    Newest,
    All,
}

impl RestForge {
    fn convert(&self, pull: models::Pull) -> Pull {
        pull.in_repository(&self.slug, self.is_gitea())
    }

    fn list_pulls(&self, query: &str) -> Result<Vec<Pull>> {
        let pulls = self.client.list(&self.path(&format!("/pulls?{query}")))?;
        Ok(pulls.into_iter().map(|it| self.convert(it)).collect())
    }

    pub(super) fn list_newest(&self) -> Result<()> {
        let pages = if self.is_gitea() { NEWEST_PAGES_ON_GITEA } else { NEWEST_PAGES };
        let (newest, has_all) = self.client.first_pages(&self.path("/pulls?state=all"), pages)?;
        let mut pulls: Vec<Pull> = newest.into_iter().map(|it| self.convert(it)).collect();
        if !has_all {
            pulls.retain(|pull| !pull.is_open);
            pulls.extend(self.list_open_pulls()?);
        }
        let closed = if has_all { Closed::All } else { Closed::Newest };
        self.pulls.replace(Some(Listing { pulls, closed }));
        Ok(())
    }

    /// Keeps the listing in step with a write.
    fn remember(&self, pull: models::Pull) -> Pull {
        let pull = self.convert(pull);
        if let Some(listing) = &mut *self.pulls.borrow_mut() {
            listing.pulls.retain(|it| it.number != pull.number);
            listing.pulls.push(pull.clone());
        }
        pull
    }

    pub(super) fn get_pull(&self, number: u64) -> Result<Pull> {
        Ok(self.convert(self.client.get(&self.path(&format!("/pulls/{number}")))?))
    }

    pub(super) fn list_open_pulls(&self) -> Result<Vec<Pull>> {
        let list = || {
            self.list_pulls("state=open").map(|pulls| Listing { pulls, closed: Closed::NotListed })
        };
        let listing = self.pulls.take().map_or_else(list, Ok)?;
        let open = listing.pulls.iter().filter(|pull| pull.is_open).cloned().collect();
        self.pulls.replace(Some(listing));
        Ok(open)
    }

    pub(super) fn find_pull(&self, branch: &RefName) -> Result<Option<Pull>> {
        let best = |pulls: &[Pull]| {
            let own = pulls.iter().filter(|it| !it.is_from_fork && it.head_branch == **branch);
            own.max_by_key(|it| (it.is_open, it.number)).cloned()
        };
        let answers = |it: &Listing| it.closed != Closed::NotListed || best(&it.pulls).is_some();
        if !self.pulls.borrow().as_ref().is_some_and(answers) {
            self.list_newest()?;
        }
        let read = |it: &Listing| (best(&it.pulls), it.closed == Closed::All);
        let (found, has_all) = self.pulls.borrow().as_ref().map(read).unwrap_or_default();
        if found.is_some() || has_all || self.is_gitea() {
            return Ok(found);
        }
        let head = encode(&format!("{}:{branch}", self.slug.split('/').next().unwrap_or_default()));
        Ok(best(&self.list_pulls(&format!("state=all&head={head}"))?))
    }

    pub(super) fn post_pull(&self, new: &NewPull<'_>) -> Result<Pull> {
        let NewPull { title, body, head, base, draft } = *new;
        // Gitea knows a draft by its title, of which it keeps 255 characters.
        let mark = if draft && self.is_gitea() { "WIP: " } else { "" };
        let title = clip(&format!("{mark}{title}"), 255);
        let body = clip(body, BODY_LIMIT);
        let request =
            json!({ "title": title, "body": body, "head": head, "base": base, "draft": draft });
        let find = || {
            self.pulls.take();
            let open = self.find_pull(head)?.filter(|pull| pull.is_open);
            open.map(|it| self.client.get(&self.path(&format!("/pulls/{}", it.number)))).transpose()
        };
        Ok(self.remember(self.client.create(&self.path("/pulls"), &request, find)?))
    }

    pub(super) fn find_last_merged(&self, base: &str) -> Result<Option<Pull>> {
        let (closed, _) = self.client.first_pages(&self.path("/pulls?state=closed"), 1)?;
        let closed = closed.into_iter().map(|it| self.convert(it));
        let merged = closed.filter(|it| it.merge_commit.is_some() && it.base_branch == base);
        Ok(merged.max_by_key(|it| it.number))
    }

    /// Without a `state`, it stays open or closed as it is.
    pub(super) fn patch_pull(&self, number: u64, body: &str, state: Option<&str>) -> Result<()> {
        let mut change = json!({ "body": clip(body, BODY_LIMIT) });
        if let Some(state) = state {
            change["state"] = state.into();
        }
        let path = self.path(&format!("/pulls/{number}"));
        self.remember(self.client.repeatable(Method::PATCH, &path, Some(&change))?);
        Ok(())
    }

    pub(super) fn list_labels(&self) -> Result<Vec<String>> {
        let labels: Vec<models::Label> = self.client.list(&self.path("/labels"))?;
        Ok(labels.into_iter().map(|label| label.name).collect())
    }

    /// GitHub knows a label by its name, and Gitea by its id.
    pub(super) fn delete_label(&self, pull: &Pull, label: &str) -> Result<()> {
        if !pull.has_label(label) {
            return Ok(());
        }
        let path = self.path(&format!("/issues/{}/labels", pull.number));
        if !self.is_gitea() {
            return self.client.delete(&format!("{path}/{}", super::client::encode(label)));
        }
        let labels: Vec<serde_json::Value> = self.client.get(&path)?;
        for listed in labels {
            if listed["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(label)) {
                self.client.delete(&format!("{path}/{}", listed["id"]))?;
            }
        }
        Ok(())
    }

    pub(super) fn post_labels(&self, pull: &Pull, labels: &[&str]) -> Result<()> {
        let missing: Vec<&str> = labels.iter().copied().filter(|it| !pull.has_label(it)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        // GitHub creates a label that it doesn't know. Gitea ignores it.
        for &name in missing.iter().filter(|_| self.is_gitea()) {
            let find = || {
                Ok(self
                    .list_labels()?
                    .into_iter()
                    .find(|it| it == name)
                    .map(|name| models::Label { name }))
            };
            if find()?.is_none() {
                self.client.create(
                    &self.path("/labels"),
                    &json!({ "name": name, "color": "#ededed" }),
                    find,
                )?;
            }
        }
        self.send(
            Method::POST,
            &format!("/issues/{}/labels", pull.number),
            &json!({ "labels": missing }),
        )
    }
}

//! The requests behind each method of [`Forge`].

use http::{Method, StatusCode};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::GitHub;
use super::client::encode;
use super::models::{self, Post, Status, User};
use crate::base::Result;
use crate::base::text::clip;
use crate::forge::{CiEnvironment, Forge, Issue, NewPull, Pull, State};
use crate::git::{Id, RefName};

/// In characters. Lists are cut to fit well before it; this is the last resort.
const BODY_LIMIT: usize = 65_536;

impl GitHub {
    fn path(&self, rest: &str) -> String {
        format!("/repos/{}{rest}", self.slug)
    }

    fn send(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.client.repeatable::<IgnoredAny>(method, &self.path(path), Some(body)).map(drop)
    }

    /// The pull requests of `query` that are from this repository's own branches.
    fn own_pulls(&self, query: &str) -> Result<Vec<Pull>> {
        let pulls: Vec<models::Pull> = self.client.list(&self.path(&format!("/pulls?{query}")))?;
        Ok(pulls
            .into_iter()
            .map(|it| it.in_repository(&self.slug))
            .filter(|it| !it.is_from_fork)
            .collect())
    }

    /// The first post at `path` that starts with `marker`. Anyone can copy that, so it must be ours.
    fn our_post(&self, path: &str, marker: &str) -> Result<Option<Post>> {
        for post in self.client.list::<Post>(&self.path(path))? {
            if post.pull_request.is_none()
                && post.body.as_ref().is_some_and(|body| body.starts_with(marker))
                && self.is_us(post.user.as_ref())?
            {
                return Ok(Some(post));
            }
        }
        Ok(None)
    }

    fn is_us(&self, author: Option<&User>) -> Result<bool> {
        if self.login.get().is_none() {
            let user: Option<User> = self.client.get_unless("/user", StatusCode::FORBIDDEN)?;
            self.login.get_or_init(|| user.map(|user| user.login));
        }
        Ok(author.is_some_and(|author| match self.login.get() {
            Some(Some(login)) => author.login == *login,
            _ => author.kind == "Bot",
        }))
    }
}

impl Forge for GitHub {
    fn git_settings(&self) -> Vec<(String, String)> {
        self.server.git_settings()
    }

    fn default_branch(&self) -> Result<RefName> {
        Ok(self.client.get::<models::Repository>(&self.path(""))?.default_branch)
    }

    fn run_page(&self) -> Option<String> {
        let run = CiEnvironment::get().run_id?;
        Some(format!("{}/{}/actions/runs/{run}", self.server.web, self.slug))
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        let pull: models::Pull = self.client.get(&self.path(&format!("/pulls/{number}")))?;
        Ok(pull.in_repository(&self.slug))
    }

    fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.own_pulls("state=open")
    }

    fn pull_from(&self, branch: &RefName) -> Result<Option<Pull>> {
        let head = encode(&format!("{}:{branch}", self.slug.split('/').next().unwrap_or_default()));
        let pulls = self.own_pulls(&format!("state=all&head={head}"))?.into_iter();
        Ok(pulls.filter(|it| it.head_branch == **branch).max_by_key(|it| (it.is_open, it.number)))
    }

    fn create_pull(&self, new: &NewPull<'_>) -> Result<Pull> {
        let NewPull { title, body, head, base, draft } = *new;
        let body = clip(body, BODY_LIMIT);
        let request =
            json!({ "title": title, "body": body, "head": head, "base": base, "draft": draft });
        let find = || {
            let Some(open) = self.pull_from(head)?.filter(|pull| pull.is_open) else {
                return Ok(None);
            };
            self.client.get(&self.path(&format!("/pulls/{}", open.number))).map(Some)
        };
        let made: models::Pull = self.client.create(&self.path("/pulls"), &request, find)?;
        Ok(made.in_repository(&self.slug))
    }

    fn edit_pull(&self, number: u64, body: &str, close: bool) -> Result<()> {
        let mut change = json!({ "body": clip(body, BODY_LIMIT) });
        if close {
            change["state"] = "closed".into();
        }
        self.send(Method::PATCH, &format!("/pulls/{number}"), &change)
    }

    fn add_labels(&self, pull: &Pull, labels: &[&str]) -> Result<()> {
        let missing: Vec<&&str> = labels.iter().filter(|label| !pull.has_label(label)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        self.send(
            Method::POST,
            &format!("/issues/{}/labels", pull.number),
            &json!({ "labels": missing }),
        )
    }

    fn upsert_comment(
        &self,
        number: u64,
        marker: &str,
        write: &dyn Fn(&str) -> String,
    ) -> Result<()> {
        let path = format!("/issues/{number}/comments");
        let path_of = |comment: &Post| format!("/issues/comments/{}", comment.id);
        let oldest = || self.our_post(&path, marker);
        let after =
            |before: &str| format!("{marker}\n{}", write(before[marker.len()..].trim_start()));
        let comment = match oldest()? {
            Some(comment) => comment,
            None => {
                let request = json!({ "body": after(marker) });
                let made = self.client.create(&self.path(&path), &request, oldest)?;
                // One event starts several workflows, and another may have been quicker.
                let Some(earlier) = oldest()?.filter(|it| it.id < made.id) else { return Ok(()) };
                self.client.delete(&self.path(&path_of(&made)))?;
                earlier
            }
        };
        let before = comment.body.as_deref().unwrap_or(marker);
        let text = after(before);
        if text.trim_end() == before.trim_end() {
            return Ok(());
        }
        self.send(Method::PATCH, &path_of(&comment), &json!({ "body": text }))
    }

    fn find_issue(&self, marker: &str) -> Result<Option<Issue>> {
        Ok(self.our_post("/issues?state=open", marker)?.map(Issue::from))
    }

    fn create_issue(&self, marker: &str, title: &str, text: &str) -> Result<Issue> {
        let request = json!({ "title": title, "body": format!("{marker}\n{text}") });
        let find = || self.our_post("/issues?state=open", marker);
        self.client.create(&self.path("/issues"), &request, find).map(Issue::from)
    }

    fn edit_issue(&self, number: u64, marker: &str, text: &str, close: bool) -> Result<Issue> {
        let state = if close { "closed" } else { "open" };
        let change = json!({ "body": format!("{marker}\n{text}"), "state": state });
        let path = self.path(&format!("/issues/{number}"));
        self.client.repeatable::<Post>(Method::PATCH, &path, Some(&change)).map(Issue::from)
    }

    fn set_status(&self, commit: Id, name: &str, state: State, description: &str) -> Result<()> {
        // GitHub refuses characters of four bytes here.
        let description =
            clip(&description.replace(|c: char| c.len_utf8() > 3 || c.is_control(), "?"), 140);
        let find = || {
            let newest_first: Vec<Status> =
                self.client.list(&self.path(&format!("/commits/{commit}/statuses")))?;
            let current = newest_first.into_iter().find(|status| status.context == name);
            Ok(current.filter(|status| {
                status.state == state && status.description.as_ref() == Some(&description)
            }))
        };
        let mut body = json!({ "state": state, "context": name, "description": description });
        if let Some(page) = self.run_page() {
            body["target_url"] = page.into();
        }
        self.client.create(&self.path(&format!("/statuses/{commit}")), &body, find).map(drop)
    }
}

//! Our own comments and issues, each known by the marker that it starts with.

use http::Method;
use serde_json::json;

use super::RestForge;
use super::models::Post;
use crate::base::Result;

impl RestForge {
    /// The first that starts with `marker`. Anyone can copy that, so it must be ours.
    fn our_post(&self, posts: &[Post], marker: &str) -> Result<Option<Post>> {
        for post in posts {
            if post.pull_request.is_none()
                && post.body.as_ref().is_some_and(|body| body.starts_with(marker))
                && self.is_us(post.user.as_ref())?
            {
                return Ok(Some(post.clone()));
            }
        }
        Ok(None)
    }

    pub(super) fn write_comment(
        &self,
        number: u64,
        marker: &str,
        write: &dyn Fn(&str) -> String,
    ) -> Result<()> {
        let path = format!("/issues/{number}/comments");
        let path_of = |comment: &Post| format!("/issues/comments/{}", comment.id);
        let oldest = || self.our_post(&self.client.list(&self.path(&path))?, marker);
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

    /// A run lists the issues once, and again only after it has written one.
    pub(super) fn our_issue(&self, marker: &str) -> Result<Option<Post>> {
        let list = || self.client.list(&self.path("/issues?state=open"));
        let issues = self.open_issues.take().map_or_else(list, Ok)?;
        let found = self.our_post(&issues, marker);
        self.open_issues.replace(Some(issues));
        found
    }

    pub(super) fn post_issue(&self, marker: &str, title: &str, text: &str) -> Result<Post> {
        let request = json!({ "title": title, "body": format!("{marker}\n{text}") });
        let find = || {
            self.open_issues.take();
            self.our_issue(marker)
        };
        let made = self.client.create(&self.path("/issues"), &request, find);
        self.open_issues.take();
        made
    }

    pub(super) fn patch_issue(&self, number: u64, body: &str, state: &str) -> Result<Post> {
        self.open_issues.take();
        let change = json!({ "body": body, "state": state });
        self.client.repeatable(
            Method::PATCH,
            &self.path(&format!("/issues/{number}")),
            Some(&change),
        )
    }
}

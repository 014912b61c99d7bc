//! Comments and issues that we keep one of, found again by a marker at the start of their text.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Repository;
use super::repository::User;
use crate::base::Result;

#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub html_url: String,
    pub body: Option<String>,
    user: Option<User>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

impl Repository {
    fn our<T>(
        &self,
        items: Vec<T>,
        marker: &str,
        parts: impl Fn(&T) -> (&Option<String>, &Option<User>),
    ) -> Result<Option<T>> {
        for item in items {
            let (body, author) = parts(&item);
            if body.as_ref().is_some_and(|body| body.starts_with(marker))
                && self.is_ours(author.as_ref())?
            {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    /// Makes or edits the one comment with `marker`. `write` gets its text so far.
    pub fn keep_comment(
        &self,
        number: u64,
        marker: &str,
        write: impl Fn(&str) -> String,
    ) -> Result<()> {
        let path = self.path(&format!("/issues/{number}/comments"));
        let path_of = |comment: &Comment| self.path(&format!("/issues/comments/{}", comment.id));
        let oldest =
            || self.our(self.client.list::<Comment>(&path)?, marker, |it| (&it.body, &it.user));
        let after =
            |before: &str| format!("{marker}\n{}", write(before[marker.len()..].trim_start()));
        let comment = match oldest()? {
            Some(comment) => comment,
            None => {
                let made = self.client.create(&path, &json!({ "body": after(marker) }), oldest)?;
                // One event starts several workflows, and another may have been quicker.
                let Some(earlier) = oldest()?.filter(|it| it.id < made.id) else { return Ok(()) };
                self.client.delete(&path_of(&made))?;
                earlier
            }
        };
        let before = comment.body.as_deref().unwrap_or(marker);
        let text = after(before);
        if text.trim_end() == before.trim_end() {
            return Ok(());
        }
        let body = json!({ "body": text });
        self.client.repeatable::<IgnoredAny>(Method::PATCH, &path_of(&comment), Some(&body))?;
        Ok(())
    }

    pub fn our_open_issue(&self, marker: &str) -> Result<Option<Issue>> {
        let mut issues: Vec<Issue> = self.client.list(&self.path("/issues?state=open"))?;
        issues.retain(|issue| issue.pull_request.is_none());
        self.our(issues, marker, |it| (&it.body, &it.user))
    }

    pub fn open_issue(&self, marker: &str, title: &str, text: &str) -> Result<Issue> {
        let body = json!({ "title": title, "body": format!("{marker}\n{text}") });
        self.client.create(&self.path("/issues"), &body, || self.our_open_issue(marker))
    }

    pub fn edit_issue(&self, number: u64, marker: &str, text: &str, close: bool) -> Result<Issue> {
        let state = if close { "closed" } else { "open" };
        let change = json!({ "body": format!("{marker}\n{text}"), "state": state });
        self.client.repeatable(
            Method::PATCH,
            &self.path(&format!("/issues/{number}")),
            Some(&change),
        )
    }
}

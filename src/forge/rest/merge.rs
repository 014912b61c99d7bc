//! Commits that the forge makes: merges, and signed copies.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::RestForge;
use super::client::{GRAPHQL, back_off};
use crate::base::{Error, Result};
use crate::forge::{Merging, Pull};
use crate::git::Id;

/// The first that the repository allows is used. The first keeps the tested commit itself.
const METHODS: [&str; 3] = ["merge", "squash", "rebase"];
const ENQUEUE: &str = "mutation($pull: ID!, $head: GitObjectID!) { \
    enqueuePullRequest(input: { pullRequestId: $pull, expectedHeadOid: $head }) { clientMutationId } }";

impl RestForge {
    /// Only the merge state tells of check runs, and an administrator's token would merge regardless.
    pub(super) fn merge_pull(&self, pull: &Pull) -> Result<Merging> {
        let mut state = pull.merge_state.clone();
        for attempt in 1..=4 {
            if state.as_deref() == Some("unknown") {
                back_off(attempt);
                state = self.get_pull(pull.number)?.merge_state;
            }
        }
        let refused = |reason: &str| Ok(Merging::Refused(reason.to_owned()));
        match state.as_deref() {
            None | Some("clean" | "has_hooks") => self.merge_now(pull),
            Some("behind") => Ok(Merging::Behind),
            Some("unstable") => refused("one of its checks has not passed"),
            // A merge queue applies the rules itself.
            Some("blocked") => match self.enqueue(pull)? {
                Merging::Refused(_) => refused("a rule of the branch wants a review or a check"),
                queued => Ok(queued),
            },
            Some(other) => refused(&format!("GitHub gives its merge state as {other}")),
        }
    }

    fn merge_now(&self, pull: &Pull) -> Result<Merging> {
        let (path, mut reasons) = (self.path(&format!("/pulls/{}/merge", pull.number)), Vec::new());
        for method in METHODS {
            let (verb, body) = match self.is_gitea() {
                true => (Method::POST, json!({ "Do": method, "head_commit_id": pull.head })),
                false => (Method::PUT, json!({ "merge_method": method, "sha": pull.head })),
            };
            let refusals = [StatusCode::METHOD_NOT_ALLOWED, StatusCode::CONFLICT];
            let reply = self.client.attempt(&verb, &path, &body, &refusals)?;
            if reply.status.is_success() {
                return Ok(Merging::Merged);
            }
            let reason = reply.message(&self.server);
            if reason.contains("merge queue") {
                return self.enqueue(pull);
            }
            if reason.contains("behind the base branch") {
                return Ok(Merging::Behind);
            }
            // The same answer for two methods is not about the method.
            let is_repeated = reasons.contains(&reason);
            reasons.extend((!is_repeated).then_some(reason));
            if is_repeated || reply.status == StatusCode::CONFLICT {
                break;
            }
        }
        Ok(Merging::Refused(reasons.join("; ")))
    }

    /// The REST API has no request for this.
    fn enqueue(&self, pull: &Pull) -> Result<Merging> {
        let body =
            json!({ "query": ENQUEUE, "variables": { "pull": pull.node, "head": pull.head } });
        let reply = self.client.attempt(&Method::POST, GRAPHQL, &body, &[])?;
        Ok(match reply.decode::<Value>(GRAPHQL)?["errors"].is_null() {
            true => Merging::Queued,
            false => Merging::Refused(reply.message(&self.server)),
        })
    }

    /// GitHub signs what an app commits with no author or committer given.
    pub(super) fn signed_copy(&self, tree: Id, parent: Id, message: &str) -> Result<String> {
        let unsigned = || {
            Error::invalid("the forge signs only what a GitHub App commits").hint(
                "use an app's token, or leave out --sign and let git sign, with commit.gpgSign",
            )
        };
        if self.is_gitea() {
            return Err(unsigned());
        }
        let body = json!({ "message": message, "tree": tree, "parents": [parent] });
        let made: Value =
            self.client.repeatable(Method::POST, &self.path("/git/commits"), Some(&body))?;
        let id = made["sha"].as_str().and_then(Id::parse);
        let id = id.filter(|_| made["verification"]["verified"] == true).ok_or_else(unsigned)?;
        let name = format!("refs/onebit-pins/signed/{id}");
        // The name has the id, so a ref that exists already is right.
        let exists = [StatusCode::UNPROCESSABLE_ENTITY];
        self.client.attempt(
            &Method::POST,
            &self.path("/git/refs"),
            &json!({ "ref": name, "sha": id }),
            &exists,
        )?;
        Ok(name)
    }
}

//! Commits that the forge makes: merges, and signed copies.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::RestForge;
use super::client::{GRAPHQL, back_off};
use crate::base::{Error, Result};
use crate::forge::{Merging, Position, Pull};
use crate::git::Id;

/// The first that the repository allows is used. The first keeps the tested commit itself.
const METHODS: [&str; 3] = ["merge", "squash", "rebase"];
/// Gitea refuses it if the base has moved, so it can land no other tree than the head's.
const FAST_FORWARD: &str = "fast-forward-only";
const REMOVAL: &str = "query($pull: ID!) { node(id: $pull) { ... on PullRequest { isInMergeQueue \
    timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) { \
    nodes { ... on RemovedFromMergeQueueEvent { reason } } } } } }";
const ENQUEUE: &str = "mutation($pull: ID!, $head: GitObjectID!) { \
    enqueuePullRequest(input: { pullRequestId: $pull, expectedHeadOid: $head }) { clientMutationId } }";

/// What a refused merge was refused for.
#[derive(Debug, PartialEq)]
enum Objection {
    Method,
    Queue,
    Behind,
    Moment,
    Other,
}

impl Objection {
    /// Both forges answer 405 to all of these, so only their words tell them apart.
    fn of(message: &str) -> Objection {
        let message = message.to_lowercase();
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if has(&["merge queue"]) {
            Objection::Queue
        } else if has(&["behind the base branch", "head branch is out of date"]) {
            Objection::Behind
        } else if has(&["base branch was modified", "try again", "in progress", "push out of date"])
        {
            Objection::Moment
        } else if has(&["merge style", "merge method", "merge commits", "merges are not allowed"]) {
            Objection::Method
        } else {
            Objection::Other
        }
    }
}

impl RestForge {
    /// It goes by the merge state, since an administrator's token would merge regardless.
    pub(super) fn merge_pull(&self, pull: &Pull, position: Position) -> Result<Merging> {
        let mut state = pull.merge_state.clone();
        for attempt in 1..=4 {
            if state.as_deref() == Some("unknown") {
                back_off(attempt);
                state = self.get_pull(pull.number)?.merge_state;
            }
        }
        let refused = |reason: &str| Ok(Merging::Refused(reason.to_owned()));
        match state.as_deref() {
            None | Some("clean" | "has_hooks") => self.merge_now(pull, position),
            Some("behind") => Ok(Merging::Behind),
            Some("unstable") => refused("one of its checks has not passed"),
            // A merge queue applies the rules itself.
            Some("blocked") => match self.add_to_queue(pull)? {
                Merging::Refused(reason) => refused(&format!(
                    "a rule of the branch wants a review or a check, and no merge queue takes it: {reason}"
                )),
                queued => Ok(queued),
            },
            Some(other) => refused(&format!("GitHub gives its merge state as {other}")),
        }
    }

    fn merge_now(&self, pull: &Pull, position: Position) -> Result<Merging> {
        let path = self.path(&format!("/pulls/{}/merge", pull.number));
        let exact = (self.is_gitea() && position == Position::OnTop).then_some(FAST_FORWARD);
        let mut reasons = Vec::new();
        for method in exact.into_iter().chain(METHODS) {
            let (verb, body) = match self.is_gitea() {
                true => (Method::POST, json!({ "Do": method, "head_commit_id": pull.head })),
                false => (Method::PUT, json!({ "merge_method": method, "sha": pull.head })),
            };
            let mut refusals = vec![StatusCode::METHOD_NOT_ALLOWED, StatusCode::CONFLICT];
            if method == FAST_FORWARD {
                // An older Gitea doesn't know this method.
                refusals.push(StatusCode::UNPROCESSABLE_ENTITY);
            }
            let reply = self.client.attempt(&verb, &path, &body, &refusals)?;
            if reply.status.is_success() {
                return Ok(Merging::Merged);
            }
            let reason = reply.message(&self.server);
            match Objection::of(&reason) {
                _ if reply.status == StatusCode::UNPROCESSABLE_ENTITY => {}
                Objection::Method => reasons.push(reason),
                Objection::Queue => return self.add_to_queue(pull),
                Objection::Behind => return Ok(Merging::Behind),
                Objection::Moment => return Ok(Merging::Busy(reason)),
                Objection::Other => return Ok(Merging::Refused(reason)),
            }
        }
        Ok(Merging::Refused(reasons.join("; ")))
    }

    pub(super) fn removal_from_queue(&self, pull: &Pull) -> Result<Option<String>> {
        let body = json!({ "query": REMOVAL, "variables": { "pull": pull.node } });
        let reply = self.client.attempt(&Method::POST, GRAPHQL, &body, &[])?;
        let answer: Value = reply.decode(GRAPHQL)?;
        if !answer["errors"].is_null() {
            let said = reply.message(&self.server);
            return Err(Error::invalid(format!(
                "GitHub doesn't say if it is still queued: {said}"
            )));
        }
        let node = &answer["data"]["node"];
        let reason = node["timelineItems"]["nodes"][0]["reason"].as_str();
        let reason = reason.unwrap_or("no reason is given").to_owned();
        Ok((node["isInMergeQueue"] != true).then_some(reason))
    }

    /// The REST API has no request for this.
    pub(super) fn add_to_queue(&self, pull: &Pull) -> Result<Merging> {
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

#[cfg(test)]
mod tests {
    use super::Objection;

    #[test]
    fn only_an_objection_to_the_method_leads_to_another_method() {
        for (message, objection) in [
            ("Merge commits are not allowed on this repository.", Objection::Method),
            ("Squash merges are not allowed on this repository.", Objection::Method),
            ("merge is not allowed an allowed merge style for this repository", Objection::Method),
            ("Base branch was modified. Review and try the merge again.", Objection::Moment),
            ("Please try again later", Objection::Moment),
            ("Head branch was modified. Review and try the merge again.", Objection::Other),
            ("User not allowed to merge PR", Objection::Other),
            ("Changes must be made through the merge queue", Objection::Queue),
            ("The head branch is behind the base branch", Objection::Behind),
        ] {
            assert_eq!(Objection::of(message), objection, "{message}");
        }
    }
}

//! The commits that the stand-in makes itself: merges, and those of an app.

use serde_json::{Value, json};

use super::operations::{Call, Reply, error};
use super::state::State;

/// Who commits for the stand-in. It takes the place of a signature.
pub const SIGNER: &str = "web-flow";

fn commit(state: &State, tree: &str, parents: &[&str], message: &str) -> Option<String> {
    let name = format!("user.name={SIGNER}");
    let mut arguments =
        vec!["-c", &name, "-c", "user.email=a@example.test", "commit-tree", tree, "-m", message];
    arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
    state.git(&state.repository, &arguments)
}

pub fn create(state: &State, call: &Call<'_>) -> Result<Value, Reply> {
    let parents = [call.body["parents"][0].as_str().unwrap()];
    let sha = commit(state, &call.text("tree"), &parents, &call.text("message"));
    let is_signed = call.login.ends_with("[bot]") && call.body["author"].is_null();
    let sha = sha.ok_or_else(|| error(422, "Tree SHA does not exist"))?;
    Ok(json!({ "sha": sha, "verification": { "verified": is_signed } }))
}

pub fn merge(state: &mut State, index: usize, call: &Call<'_>) -> Result<Value, Reply> {
    let (pull, is_squash) =
        (state.issues[index].branches().clone(), call.text("merge_method") == "squash");
    if call.text("sha") != pull.head_sha {
        return Err(error(409, "Head branch was modified. Review and try the merge again."));
    }
    if state.queue.is_some() {
        return Err(error(405, "Changes must be made through the merge queue"));
    }
    if state.allows_only_squash && !is_squash {
        return Err(error(405, "Merge commits are not allowed on this repository."));
    }
    let tree =
        state.git(&state.repository, &["merge-tree", "--write-tree", &pull.base, &pull.head_sha]);
    let tree = tree.ok_or_else(|| error(405, "Pull Request is not mergeable"))?;
    let parents = [&*pull.base, &pull.head_sha];
    let sha = commit(state, &tree, &parents[..if is_squash { 1 } else { 2 }], "Merge").unwrap();
    state
        .git(&state.repository, &["update-ref", &format!("refs/heads/{}", pull.base), &sha])
        .unwrap();
    state.issues[index].open = false;
    state.issues[index].pull.as_mut().unwrap().merged = true;
    state.issues[index].pull.as_mut().unwrap().merge_commit = Some(sha.clone());
    Ok(json!({ "sha": sha, "merged": true }))
}

/// The merge queue's requests, which the OpenAPI description doesn't cover.
pub fn graphql(state: &mut State, body: &Value) -> Reply {
    let number: usize = body["variables"]["pull"].as_str().unwrap()[3..].parse().unwrap();
    let query = body["query"].as_str().unwrap();
    if query.contains("RemovedFromMergeQueueEvent") {
        let is_queued = state.queue.as_ref().is_some_and(|queue| queue.contains(&number));
        let items = json!({ "nodes": [{ "reason": state.queue_removal }] });
        let node = json!({ "isInMergeQueue": is_queued, "timelineItems": items });
        return (200, json!({ "data": { "node": node } }));
    }
    assert!(query.contains("enqueuePullRequest"));
    assert_eq!(body["variables"]["head"], state.issues[number - 1].branches().head_sha);
    let Some(queue) = &mut state.queue else {
        return (200, json!({ "errors": [{ "message": "No merge queue is configured" }] }));
    };
    queue.push(number);
    (200, json!({ "data": { "enqueuePullRequest": {} } }))
}

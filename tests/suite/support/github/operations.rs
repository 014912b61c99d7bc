//! What each operation does to the state, and what it refuses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::state::{Branches, Issue, State, Status, labels_json, status_json, user};

/// In characters.
const LIMITS: [(&str, usize); 3] = [("body", 65_536), ("title", 256), ("description", 140)];

pub struct Call<'a> {
    pub operation: &'a str,
    /// The path's parameters: the owner, the repository, and then a number or a commit.
    pub values: &'a [String],
    pub query: &'a BTreeMap<String, String>,
    pub body: &'a Value,
    /// The body of an upload.
    pub bytes: &'a [u8],
    pub login: &'a str,
}

pub type Reply = (u16, Value);

pub fn error(status: u16, message: &str) -> Reply {
    (status, json!({ "message": message, "documentation_url": "https://example.test/rest" }))
}

pub fn invalid(message: &str) -> Reply {
    let (status, mut body) = error(422, "Validation Failed");
    body["errors"] = json!([{ "code": "custom", "message": message }]);
    (status, body)
}

impl Call<'_> {
    pub fn text(&self, field: &str) -> String {
        self.body[field].as_str().unwrap_or_default().to_owned()
    }

    fn labels(&self) -> Vec<String> {
        let names = self.body["labels"].as_array().or(self.body.as_array());
        names.into_iter().flatten().map(|name| name.as_str().unwrap().to_owned()).collect()
    }

    fn new_issue(&self) -> Issue {
        let (title, body) = (self.text("title"), self.text("body"));
        Issue { title, body, author: self.login.into(), labels: self.labels(), ..Issue::default() }
    }

    fn selects(&self, issue: &Issue) -> bool {
        let pull = issue.pull.clone().unwrap_or_default();
        let owner = pull.head_repo.split('/').next().unwrap();
        let wanted = |name: &str| self.query.get(name).map(String::as_str);
        let state = wanted("state").unwrap_or("open");
        (state == "all" || issue.open == (state == "open"))
            // GitHub ignores a `head` that has no owner.
            && (wanted("head").and_then(|head| head.split_once(':')))
                .is_none_or(|(who, branch)| who.eq_ignore_ascii_case(owner) && branch == pull.head)
            && wanted("base").is_none_or(|base| base == pull.base)
            && wanted("creator").is_none_or(|login| login == issue.author)
            && wanted("labels")
                .is_none_or(|all| all.split(',').all(|name| issue.labels.contains(&name.into())))
    }
}

pub fn perform(state: &mut State, call: &Call<'_>) -> Result<Reply, Reply> {
    let not_found = || error(404, "Not Found");
    if call.operation == "users/get-authenticated" {
        return match call.login {
            "" => Err(error(401, "Requires authentication")),
            bot if bot.ends_with("[bot]") => {
                Err(error(403, "Resource not accessible by integration"))
            }
            login => Ok((200, user(login))),
        };
    }
    let repository = call.values[..2].join("/");
    if call.operation == "repos/get-latest-release" {
        let tag = state.releases.get(&repository).ok_or_else(not_found)?;
        return Ok((200, json!({ "tag_name": tag, "target_commitish": "main" })));
    }
    if !repository.eq_ignore_ascii_case(&state.repository) {
        return Err(not_found());
    }
    if let Some(answer) = state.answers.get(call.operation) {
        return Ok((200, answer.clone()));
    }
    for (field, most) in LIMITS {
        if call.text(field).chars().count() > most {
            return Err(invalid(&format!("{field} is too long (maximum is {most} characters)")));
        }
    }
    if call.operation.contains("-release") {
        return super::releases::perform(state, call);
    }
    state.follow_branches();
    let number = call.values.get(2).and_then(|text| text.parse().ok()).unwrap_or(0);
    let is_pull = call.operation.starts_with("pulls/");
    let index = (state.issues.iter())
        .position(|issue| issue.number == number && (!is_pull || issue.pull.is_some()))
        .ok_or_else(not_found);
    let comment = state.comments.iter().position(|it| it.id == number).ok_or_else(not_found);
    let selected = || state.issues.iter().rev().filter(|issue| call.selects(issue));
    Ok(match call.operation {
        "repos/get" => (200, state.repository_json(&state.repository)),
        "pulls/list" => {
            let pulls = selected().filter(|issue| issue.pull.is_some());
            (200, pulls.map(|issue| state.listed_pull_json(issue)).collect())
        }
        "issues/list-for-repo" => (200, selected().map(|it| state.issue_json(it)).collect()),
        "pulls/get" => (200, state.pull_json(&state.issues[index?])),
        "pulls/create" => (201, create_pull(state, call)?),
        "issues/create" => {
            let number = state.open(call.new_issue());
            (201, state.issue_json(&state.issues[number - 1]))
        }
        "pulls/update" | "issues/update" => {
            let issue = update(state, index?, call)?;
            (200, if is_pull { state.pull_json(&issue) } else { state.issue_json(&issue) })
        }
        "issues/add-labels" => {
            let index = index?;
            call.labels().iter().for_each(|label| state.add_label(number, label));
            (200, labels_json(&state.issues[index]))
        }
        "issues/remove-label" => {
            let issue = &mut state.issues[index?];
            issue.labels.retain(|label| *label != call.values[3]);
            (200, labels_json(issue))
        }
        "issues/list-events-for-timeline" => (200, state.history.timeline_json(number)),
        "repos/list-activities" => (200, state.history.activity_json(&call.query["ref"])),
        "pulls/list-reviews" => (200, state.history.reviews_json(number)),
        "pulls/request-reviewers" => {
            let index = index?;
            let team = call.body["team_reviewers"][0].as_str().map(|team| format!("team {team}"));
            let reviewer = team.or(call.body["reviewers"][0].as_str().map(String::from)).unwrap();
            if reviewer == "stranger" || reviewer == state.issues[index].author {
                return Err(error(422, "Reviews may only be requested from collaborators."));
            }
            state.issues[index].reviewers.push(reviewer);
            (201, state.listed_pull_json(&state.issues[index]))
        }
        "checks/list-for-ref" => (200, state.history.runs_json("check_runs", &call.values[2])),
        "actions/list-workflow-runs-for-repo" => {
            (200, state.history.runs_json("workflow_runs", &call.query["head_sha"]))
        }
        "issues/delete-comment" => {
            state.comments.remove(comment?);
            (204, Value::Null)
        }
        "issues/list-comments" => {
            index?;
            let comments = state.comments.iter().filter(|comment| comment.issue == number);
            (200, comments.map(|comment| state.comment_json(comment)).collect())
        }
        "issues/create-comment" => {
            index?;
            let comment = state.comment(number, call.login, &call.text("body")).clone();
            (201, state.comment_json(&comment))
        }
        // With write access, one may edit anybody's comment.
        "issues/update-comment" => {
            let place = comment?;
            state.comments[place].body = call.text("body");
            (200, state.comment_json(&state.comments[place]))
        }
        "repos/create-commit-status" => (201, create_status(state, call)?),
        "repos/list-commit-statuses-for-ref" => {
            let statuses = state.statuses.iter().enumerate().rev();
            (200, statuses.filter(|(_, it)| it.sha == call.values[2]).map(status_json).collect())
        }
        "pulls/merge" => (200, super::commits::merge(state, index?, call)?),
        "git/create-commit" => (201, super::commits::create(state, call)?),
        "git/create-ref" => {
            let (name, sha) = (call.text("ref"), call.text("sha"));
            let made = state.git(&state.repository, &["update-ref", &name, &sha, ""]);
            made.ok_or_else(|| invalid("Reference already exists"))?;
            (201, json!({ "ref": name, "object": { "sha": sha } }))
        }
        "issues/list-labels-for-repo" => {
            (200, state.labels.iter().map(|it| json!({ "name": it })).collect())
        }
        "repos/get-branch" => (200, json!({ "name": call.values[2] })),
        "repos/get-branch-rules" => {
            let checks: Value = state.required.iter().map(|it| json!({ "context": it })).collect();
            let parameters = json!({ "required_status_checks": checks, "strict_required_status_checks_policy": false });
            let mut rules =
                vec![json!({ "type": "required_status_checks", "parameters": parameters })];
            rules.extend(state.queue.as_ref().map(|_| json!({ "type": "merge_queue" })));
            (200, rules.into())
        }
        other => unreachable!("{other}"),
    })
}

fn create_pull(state: &mut State, call: &Call<'_>) -> Result<Value, Reply> {
    let (head, base) = (call.text("head"), call.text("base"));
    let head = head.rsplit(':').next().unwrap().to_owned();
    let head_repo = state.repository.clone();
    let tip = |branch: &str| {
        state.tip(&head_repo, branch).ok_or_else(|| invalid(&format!("no branch {branch}")))
    };
    let range = format!("{}..{}", tip(&base)?, tip(&head)?);
    if state.git(&head_repo, &["rev-list", &range]).unwrap().is_empty() {
        return Err(invalid(&format!("No commits between {base} and {head}")));
    }
    let mut open = state.issues.iter().filter(|it| it.open).filter_map(|it| it.pull.as_ref());
    if open.any(|it| (&it.head_repo, &it.head, &it.base) == (&head_repo, &head, &base)) {
        return Err(invalid(&format!("A pull request already exists for {head}.")));
    }
    let draft = call.body["draft"] == true;
    let pull = Some(Branches { head, base, head_repo, draft, ..Branches::default() });
    let number = state.open(Issue { pull, ..call.new_issue() });
    Ok(state.pull_json(&state.issues[number - 1]))
}

fn update(state: &mut State, index: usize, call: &Call<'_>) -> Result<Issue, Reply> {
    let mut issue = state.issues[index].clone();
    for (field, text) in [("title", &mut issue.title), ("body", &mut issue.body)] {
        if call.body[field].is_string() {
            *text = call.text(field);
        }
    }
    if let Some(wanted) = call.body["state"].as_str() {
        let moved = |pull: &Branches| {
            pull.merged || state.tip(&pull.head_repo, &pull.head).as_ref() != Some(&pull.head_sha)
        };
        if wanted == "open" && !issue.open && issue.pull.as_ref().is_some_and(moved) {
            return Err(invalid("state cannot be changed. The branch was force-pushed"));
        }
        issue.open = wanted == "open";
        issue.closed_by = (!issue.open).then(|| call.login.to_owned());
    }
    state.issues[index] = issue.clone();
    Ok(issue)
}

fn create_status(state: &mut State, call: &Call<'_>) -> Result<Value, Reply> {
    let sha = call.values[2].clone();
    if state.git(&state.repository, &["cat-file", "-t", &sha]).as_deref() != Some("commit") {
        return Err(error(422, &format!("No commit found for SHA: {sha}")));
    }
    state.statuses.push(Status {
        sha,
        author: call.login.into(),
        context: call.body["context"].as_str().unwrap_or("default").into(),
        state: call.text("state"),
        description: call.text("description"),
        target_url: call.body["target_url"].as_str().map(String::from),
    });
    Ok(status_json(state.statuses.iter().enumerate().next_back().unwrap()))
}

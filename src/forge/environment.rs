//! What a CI system says of the job that we are running in.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;

use crate::base::disk;
use crate::git::{Id, RefName};

/// Most systems set `CI`. The others are those that don't, or don't always.
pub const CI_VARIABLES: [&str; 8] = [
    "CI",
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "JENKINS_URL",
    "BUILDKITE",
    "TF_BUILD",
    "TEAMCITY_VERSION",
    "CODEBUILD_BUILD_ID",
];

/// Read once, from the environment's variables.
pub struct CiEnvironment {
    /// In any CI system. Output is then logged, and a job's own files prove nothing.
    pub is_ci: bool,
    pub is_github_actions: bool,
    /// Whether a person started the job.
    pub is_manual: bool,
    /// Whether a person started the job, or started it again.
    pub wants_fresh_run: bool,
    /// The branch that the job's pull request is to land on.
    pub base_branch: Option<RefName>,
    /// `owner/name`.
    pub repository: Option<String>,
    pub run_id: Option<u64>,
    /// The files that take a step's outputs and its summary.
    pub output_file: Option<PathBuf>,
    pub summary_file: Option<PathBuf>,
}

/// What a workflow was started for.
pub enum Trigger {
    Pull(u64),
    /// Another workflow has run for a pull request with this head. A fork's is not named.
    PullAt(Id),
    /// A merge queue has put a pull request on top of `base`, in a branch of its own.
    Queued {
        number: u64,
        branch: RefName,
        base: Id,
        head: Id,
    },
}

impl Trigger {
    /// From the event of the job that we are in.
    pub fn read() -> Option<Trigger> {
        let event: Value = disk::read_json(variable("GITHUB_EVENT_PATH")?.as_ref()).ok()??;
        let head = |part: &Value| Id::parse(part["head_sha"].as_str()?);
        let queued = |part: &Value, key: &str| {
            let branch = part[key].as_str()?.trim_start_matches("refs/heads/");
            let (number, base) = branch
                .strip_prefix("gh-readonly-queue/")?
                .rsplit_once("/pr-")?
                .1
                .split_once('-')?;
            Some(Trigger::Queued {
                number: number.parse().ok()?,
                branch: branch.parse().ok()?,
                base: Id::parse(base)?,
                head: head(part)?,
            })
        };
        match (event.get("workflow_run"), event.get("merge_group")) {
            (Some(run), _) if run["event"] == "merge_group" => queued(run, "head_branch"),
            (Some(run), _) => head(run).map(Trigger::PullAt),
            (_, Some(group)) => queued(group, "head_ref"),
            _ => event["pull_request"]["number"].as_u64().map(Trigger::Pull),
        }
    }
}

impl CiEnvironment {
    pub fn get() -> &'static CiEnvironment {
        static CURRENT: LazyLock<CiEnvironment> = LazyLock::new(CiEnvironment::read);
        &CURRENT
    }

    fn read() -> CiEnvironment {
        let is_on =
            |name| variable(name).is_some_and(|it| !["false", "0"].contains(&&*it.to_lowercase()));
        let path = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let is_manual = variable("GITHUB_EVENT_NAME").is_some_and(|it| it == "workflow_dispatch");
        CiEnvironment {
            is_ci: CI_VARIABLES.into_iter().any(is_on),
            is_github_actions: variable("GITHUB_ACTIONS").is_some_and(|it| it == "true"),
            is_manual,
            wants_fresh_run: is_manual
                || variable("GITHUB_RUN_ATTEMPT").is_some_and(|it| it != "1"),
            base_branch: variable("GITHUB_BASE_REF").and_then(|name| name.parse().ok()),
            repository: variable("GITHUB_REPOSITORY"),
            run_id: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
            output_file: path("GITHUB_OUTPUT"),
            summary_file: path("GITHUB_STEP_SUMMARY"),
        }
    }
}

/// A variable's value, unless it is blank.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

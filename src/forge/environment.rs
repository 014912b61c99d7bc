//! What a CI system says of the job that we are running in.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::git::RefName;

/// Most systems set `CI`. The others are those that don't, or don't always.
const CI_VARIABLES: [&str; 8] = [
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

//! The steps that several workflows have in common.

use super::template::{fill, only_if};
use super::{ACTION_FOLDER, GITHUB_FOLDER};
use crate::config::{CiConfig, ForgeKind, GateConfig};
use crate::git::is_on_hugging_face;
use crate::pins::Pins;

/// The variable that makes the bot act as a GitHub App.
pub const APP_VARIABLE: &str = "ONEBIT_PINS_APP_CLIENT_ID";

const CHECKOUT: &str =
    "      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
";
const APP: &str = "      - id: app
        if: vars.%VARIABLE% != ''
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.%VARIABLE% }}
          private-key: ${{ secrets.ONEBIT_PINS_APP_KEY }}
          repositories: ${{ vars.ONEBIT_PINS_APP_REPOSITORIES }}
          permission-contents: write
          permission-issues: write
          permission-pull-requests: write
%RIGHTS%
%WORKFLOWS%
";
const BUMP_RIGHTS: &str = "          permission-statuses: read\n";
/// A merge waits for the project's own checks, and makes the statuses of other bumps stale.
const MERGE_RIGHTS: &str =
    "          permission-statuses: write\n          permission-checks: read\n";
const HUB_TOKEN: &str = "          HF_TOKEN: ${{ secrets.HF_TOKEN }}\n";
/// GitHub's own form for a local action, `$/`, is unknown to act and Gitea.
const INSTALL: &str = "      - uses: ./%FOLDER% # zizmor: ignore[self-repository]
        with:
%INPUTS%
";

/// Lines of YAML, as one policy calls for them.
pub(super) struct Steps {
    install: String,
    app: String,
    merging_app: String,
    /// Gitea counts the history of a pull request's labels as an issue's.
    issues: &'static str,
    /// The `env` of a step that acts as the bot.
    token: String,
    /// A line of `env`, for a step that reads the pins.
    hub_token: &'static str,
}

impl Steps {
    pub fn of(pins: &Pins) -> Steps {
        let ci = &pins.config.ci;
        let is_gitea = ci.forge == Some(ForgeKind::Gitea);
        let has_apps = !is_gitea;
        let more = only_if(may_push_workflows(pins), "          permission-workflows: write\n");
        let app = |rights| {
            let values = [("VARIABLE", APP_VARIABLE), ("RIGHTS", rights), ("WORKFLOWS", more)];
            fill(only_if(has_apps, APP), &values)
        };
        let has_models = pins.pins.iter().any(|pin| is_on_hugging_face(&pin.source.url));
        let hub_token = only_if(has_models, HUB_TOKEN);
        Steps {
            install: install(ci),
            app: app(BUMP_RIGHTS),
            merging_app: app(MERGE_RIGHTS),
            issues: only_if(is_gitea, "      issues: read\n"),
            token: token(ci, has_apps) + hub_token,
            hub_token,
        }
    }

    /// Fills in these steps, and the template's `own` placeholders.
    pub fn fill(&self, template: &str, own: &[(&str, &str)]) -> String {
        let common = [
            ("CHECKOUT", CHECKOUT),
            ("INSTALL", &self.install),
            ("APP", &self.app),
            ("MERGING_APP", &self.merging_app),
            ("ISSUES", self.issues),
            ("TOKEN", &self.token),
            ("HUB_TOKEN", self.hub_token),
        ];
        fill(template, &[&common, own].concat())
    }
}

/// The value of `runs-on` for a job on the gate's machine.
pub(super) fn gate_runners(pins: &Pins, gate: &GateConfig) -> String {
    let labels: Vec<String> =
        gate.runs_on.iter().map(|label| serde_json::json!(label).to_string()).collect();
    match labels.is_empty() {
        true => crate::setup::engine::runners(pins).to_owned(),
        false => format!("[{}]", labels.join(", ")),
    }
}

/// Whether the repository has the tool's source, and with it the action that builds that.
pub(super) fn installs_own_source(ci: &CiConfig) -> bool {
    ci.install_from.as_deref() == Some(".")
}

fn install(ci: &CiConfig) -> String {
    if installs_own_source(ci) {
        let inputs = "          repository: \"\"\n          source: .\n";
        return fill(INSTALL, &[("FOLDER", ""), ("INPUTS", inputs)]);
    }
    let repository = ci.install_from.as_deref().unwrap_or(env!("CARGO_PKG_REPOSITORY"));
    let version = env!("CARGO_PKG_VERSION");
    let inputs = format!("          repository: {repository}\n          version: v{version}\n");
    fill(INSTALL, &[("FOLDER", ACTION_FOLDER), ("INPUTS", &inputs)])
}

/// Asking for a permission that the app lacks makes no token at all, so this one is asked for only
/// where it is needed. A fork takes upstream's workflows with the rest.
fn may_push_workflows(pins: &Pins) -> bool {
    let config = &pins.config;
    let commands = config.after_commands(|_| true).into_iter();
    let mut written = (pins.pins.iter().flat_map(|pin| &pin.files).map(String::as_str))
        .chain(config.companions.iter().map(|it| &*it.path))
        .chain(commands.flat_map(|it| it.writes.written()).map(String::as_str));
    config.pins.values().any(|pin| pin.fork.is_some())
        || written.any(|path| path.starts_with(GITHUB_FOLDER))
}

fn token(ci: &CiConfig, has_apps: bool) -> String {
    let usual = CiConfig::DEFAULT_SECRET;
    let (variable, secrets) = match ci.secret_name() {
        name if name == usual => (usual, format!("secrets.{usual}")),
        name => ("ONEBIT_PINS_TOKEN", format!("secrets.{name} || secrets.{usual}")),
    };
    let app = only_if(has_apps, "steps.app.outputs.token || ");
    let signs =
        only_if(has_apps, "          ONEBIT_PINS_SIGN: ${{ steps.app.outputs.token != '' }}\n");
    format!("        env:\n          {variable}: ${{{{ {app}{secrets} }}}}\n{signs}")
}

//! The text of each workflow that a policy calls for. This repository's own come from here too.

use indexmap::IndexMap;

use crate::config::edit::quoted;
use crate::config::{CiConfig, ForgeKind, Place, Schedule};
use crate::git::Snapshot;
use crate::pins::{Pins, Unit};

const DAILY: &str = "17 6 * * *";
const WEEKLY: &str = "41 6 * * 1";
/// A copy of our own action, which then needs no access to another repository's code.
pub(super) const ACTION_FOLDER: &str = ".github/actions/onebit-pins";
pub(super) const WORKFLOW_FOLDER: &str = ".github/workflows";

const CHECKOUT: &str =
    "      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
";
const APP: &str = "      - id: app
        if: vars.ONEBIT_PINS_APP_CLIENT_ID != ''
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.ONEBIT_PINS_APP_CLIENT_ID }}
          private-key: ${{ secrets.ONEBIT_PINS_APP_KEY }}
          repositories: ${{ vars.ONEBIT_PINS_APP_REPOSITORIES }}
          permission-contents: write
          permission-issues: write
          permission-pull-requests: write
          permission-statuses: read
";
/// GitHub's own form for a local action, `$/`, is unknown to act and Gitea.
const LOCAL_ACTION_NOTE: &str = "# zizmor: ignore[self-repository]";
/// The actions that upload and download an artifact. Only GitHub's own service takes version 4 and later.
const ARTIFACTS: [&str; 2] = [
    "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0",
    "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1",
];
const OLD_ARTIFACTS: [&str; 2] = [
    "actions/upload-artifact@c24449f33cd45d4826c6702db7e49f7cdb9b551d # v3.2.1-node20",
    "actions/download-artifact@ad191675b41f6a5b46da9a048cb6893812da158b # v3.1.0-node20",
];

/// Each file's path and text.
pub(super) fn files(index: &Snapshot, pins: &Pins) -> Vec<(String, String)> {
    // The tool's own repository runs its own code, and has no engine to bump or to build.
    let is_own = index.read("Cargo.toml").ok().flatten().is_some_and(|text| {
        text.contains(concat!("[package]\nname = \"", env!("CARGO_PKG_NAME"), "\""))
    });
    let gate = include_str!("hw-gate.yml")
        .replace("%PROPOSE%\n", only_if(pins.config.ci.bisect, include_str!("propose-job.yml")));
    let merges = pins.units().into_iter().any(|unit| pins.is_automerged(unit));
    let fixed = [
        ("pins-trigger", true, include_str!("pins-trigger.yml")),
        ("pins", true, include_str!("pins.yml")),
        ("hw-gate", pins.config.gate.is_some(), &gate),
        ("pins-automerge", merges, include_str!("automerge.yml")),
    ];
    let fixed = fixed.into_iter().filter(|it| it.1).map(|it| (it.0.to_owned(), it.2.to_owned()));
    let values = placeholders(pins, is_own);
    let fill =
        |text| values.iter().fold(text, |text: String, (name, value)| text.replace(name, value));
    let workflows = fixed
        .chain(bumps(pins))
        .map(|(name, text)| (format!("{WORKFLOW_FOLDER}/{name}.yml"), fill(text)));
    let action = [
        ("action.yml", include_str!("../../../action.yml")),
        ("install.sh", include_str!("../../../install.sh")),
    ];
    let action = action.into_iter().filter(|_| !is_own);
    workflows
        .chain(action.map(|(name, text)| (format!("{ACTION_FOLDER}/{name}"), text.to_owned())))
        .collect()
}

fn only_if(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

fn placeholders(pins: &Pins, is_own: bool) -> Vec<(&'static str, String)> {
    let (ci, forge) = (&pins.config.ci, pins.config.ci.forge.unwrap_or_default());
    let install = match is_own {
        true => format!(
            "      - uses: ./ {LOCAL_ACTION_NOTE}\n        with:\n          repository: \"\"\n          source: .\n"
        ),
        false => format!(
            "      - uses: ./{ACTION_FOLDER} {LOCAL_ACTION_NOTE}\n        with:\n          repository: {}\n          version: v{}\n",
            ci.install_from.as_deref().unwrap_or(env!("CARGO_PKG_REPOSITORY")),
            env!("CARGO_PKG_VERSION")
        ),
    };
    let labels = pins.config.gate.iter().flat_map(|gate| &gate.runs_on);
    let runners = match labels.map(|label| quoted(label)).collect::<Vec<_>>().join(", ") {
        _ if is_own => "ubuntu-latest".to_owned(),
        labels if labels.is_empty() => crate::setup::engine::runners(pins).to_owned(),
        labels => format!("[{labels}]"),
    };
    let (is_cloud, is_github) = (forge == ForgeKind::Github, forge != ForgeKind::Gitea);
    let [upload, download] = if is_cloud { ARTIFACTS } else { OLD_ARTIFACTS };
    let only_if_asked =
        "    if: github.event_name != 'schedule' || vars.ONEBIT_PINS_BUMPS == 'on'\n";
    let app = APP.to_owned()
        + only_if(may_push_workflows(pins), "          permission-workflows: write\n");
    let values = [
        ("%CHECKOUT%\n", CHECKOUT),
        ("%INSTALL%\n", &install),
        ("%APP%\n", only_if(is_github, &app)),
        ("%TOKEN%\n", &token(ci, is_github)),
        ("%MERGE_GROUP%\n", only_if(is_github, "  merge_group:\n")),
        ("%UPLOAD%", upload),
        ("%OVERWRITE%\n", only_if(is_cloud, "          overwrite: true\n")),
        ("%DOWNLOAD%", download),
        ("%CONDITION%\n", only_if(is_own, only_if_asked)),
        ("%RUNNERS%", &runners),
    ];
    values.map(|(name, value)| (name, value.to_owned())).into()
}

/// Asking for a permission that the app lacks makes no token at all, so this one is asked for only
/// where it is needed. A fork takes upstream's workflows with the rest.
fn may_push_workflows(pins: &Pins) -> bool {
    let config = &pins.config;
    let commands = config.after_commands(|_| true).into_iter();
    let mut written = (pins.pins.iter().map(|pin| &**pin.location.path()))
        .chain(config.companions.iter().map(|it| &*it.path))
        .chain(commands.flat_map(|it| it.writes.written()).map(String::as_str));
    config.pins.values().any(|pin| pin.fork.is_some())
        || written.any(|path| path.starts_with(WORKFLOW_FOLDER))
}

/// The `env` of a step that acts as the bot.
fn token(ci: &CiConfig, has_app: bool) -> String {
    let (app, old) = (only_if(has_app, "steps.app.outputs.token || "), CiConfig::DEFAULT_SECRET);
    let (variable, secrets) = match ci.secret_name() {
        name if name == old => (old, format!("secrets.{old}")),
        name => ("ONEBIT_PINS_TOKEN", format!("secrets.{name} || secrets.{old}")),
    };
    let signs =
        only_if(has_app, "          ONEBIT_PINS_SIGN: ${{ steps.app.outputs.token != '' }}\n");
    format!("        env:\n          {variable}: ${{{{ {app}{secrets} }}}}\n{signs}")
}

/// A workflow for each pin, pair or group. Those that fall due together are scheduled in one more,
/// so that they share a listing and a fetch.
fn bumps(pins: &Pins) -> Vec<(String, String)> {
    // A pair's bump syncs its forks itself.
    let is_lone_fork =
        |name: &str| pins.config.pins.get(name).is_some_and(|pin| pin.fork.is_some());
    let units: Vec<Unit<'_>> = pins.units().into_iter().filter(|&it| has_workflow(it)).collect();
    let mut shared: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for &unit in units.iter().filter(|unit| !is_lone_fork(unit.name())) {
        cron_of(pins, unit)
            .into_iter()
            .for_each(|it| shared.entry(it).or_default().push(unit.name()));
    }
    shared.retain(|_, names| names.len() > 1);
    let mut workflows = Vec::new();
    for unit in units {
        let name = unit.name();
        let cron = cron_of(pins, unit).filter(|_| !shared.values().any(|it| it.contains(&name)));
        let sync = format!("      - run: onebit-pins fork sync {name}\n%TOKEN%\n");
        let steps = format!(
            "{}      - run: onebit-pins bump {name} --pr\n%TOKEN%\n",
            only_if(is_lone_fork(name), &sync)
        );
        workflows.push(bump(
            &format!("bump-{}", name.replace('/', "-")),
            name,
            cron.into_iter(),
            &steps,
        ));
    }
    let step = |(cron, names): (&&str, &Vec<&str>)| {
        format!(
            "      - if: ${{{{ !cancelled() && (github.event_name != 'schedule' || github.event.schedule == '{cron}') }}}}\n        \
             run: onebit-pins bump {} --pr\n%TOKEN%\n",
            names.join(" ")
        )
    };
    let steps: String = shared.iter().map(step).collect();
    workflows.extend(
        (!shared.is_empty())
            .then(|| bump("bumps", "one of these pins", shared.keys().copied(), &steps)),
    );
    workflows
}

fn bump<'a>(
    name: &str,
    about: &str,
    crons: impl Iterator<Item = &'a str>,
    steps: &str,
) -> (String, String) {
    let crons: String = crons.map(|cron| format!("    - cron: \"{cron}\"\n")).collect();
    let text = include_str!("bump.yml")
        .replace("%SCHEDULE%\n", only_if(!crons.is_empty(), &format!("  schedule:\n{crons}")))
        .replace("%STEPS%\n", steps)
        .replace("%ABOUT%", about)
        .replace("%NAME%", name);
    (name.to_owned(), text)
}

fn has_workflow(unit: Unit<'_>) -> bool {
    let is_plain = unit.name().chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    // A private pin is moved by hand, on a machine that can read it. One JSON file may have hundreds.
    is_plain
        && !matches!(unit, Unit::Pin(pin) if pin.is_private()
        || pin.rules.manual && matches!(pin.location.place(), Some(Place::Json(_))))
}

fn cron_of<'a>(pins: &'a Pins, unit: Unit<'a>) -> Option<&'a str> {
    let (chosen, default) = match unit {
        Unit::Pair(_) => (pins.config.pairs.get(unit.name()).map(|it| &it.schedule), DAILY),
        Unit::Group(_, group) => (Some(&group.schedule), WEEKLY),
        Unit::Pin(pin) => (Some(&pin.rules.schedule), WEEKLY),
    };
    let cron = chosen.and_then(Option::as_ref).map_or(Some(default), Schedule::cron);
    cron.filter(|_| !pins.is_manual(unit))
}

//! The rules of one `[gate.checks.NAME]`, and of the words in any of the gate's commands.

use indexmap::IndexMap;

use super::fault::{Checked, Fault, ensure};
use super::{ChatRules, CheckKind, GateCheck, GateConfig, Words, template};

const CHECK_PLACEHOLDERS: [&str; 7] =
    ["source", "build", "private", "models", "cell", "port", "junit"];

pub fn ensure_failures(codes: &[u8], keys: &[&str]) -> Checked {
    ensure(!codes.contains(&0), keys, "expected exit codes from 1 to 255")
}

pub fn ensure_name(name: &str, keys: &[&str]) -> Checked {
    let fits = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure(fits, keys, "expected a name of letters, digits, `.`, `_` and `-`")
}

pub fn ensure_known<'a>(
    words: impl IntoIterator<Item = &'a String>,
    known: &[&str],
    keys: &[&str],
) -> Checked {
    words.into_iter().flat_map(|word| template::placeholders(word)).try_for_each(|name| {
        let expected =
            known.iter().map(|name| format!("{{{name}}}")).collect::<Vec<_>>().join(", ");
        ensure(
            known.contains(&&*name),
            keys,
            format!("unknown placeholder {{{name}}}; expected one of {expected}"),
        )
    })
}

pub fn validate_check(gate: &GateConfig, name: &str, check: &GateCheck) -> Checked {
    let at = |key| ["gate", "checks", name, key];
    let builds = gate.all_builds();
    ensure_name(name, &at(""))?;
    ensure(!check.run.is_empty(), &at("run"), "expected a program")?;
    ensure_failures(&check.incomplete_exits, &at("incomplete_exits"))?;
    let known_builds = builds.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    for build in check.builds.iter().flatten() {
        ensure(
            builds.contains_key(build),
            &at("builds"),
            format!("there is no build `{build}`; expected one of: {known_builds}"),
        )?;
    }
    for pin in check.pins.iter().flatten() {
        ensure(gate.gates(pin), &at("pins"), format!("`{pin}` is not among the gate's `pins`"))?;
    }
    ensure(
        check.pins.as_ref().is_none_or(|it| !it.is_empty()),
        &at("pins"),
        "expected at least one pin",
    )?;
    let mut known = CHECK_PLACEHOLDERS.to_vec();
    known.retain(|&name| match name {
        "port" => matches!(check.kind, CheckKind::Chat(_) | CheckKind::Served { .. }),
        "junit" => matches!(check.kind, CheckKind::Ctest(_)),
        _ => true,
    });
    if known.contains(&"port") {
        known.push("url");
    }
    let values = values_by_axis(name, check)?;
    let axes: Vec<&str> = values.keys().copied().collect();
    ensure_known(&check.device, &axes, &at("device"))?;
    known.extend(&axes);
    if check.device.is_some() {
        known.push("device");
    }
    ensure_known(&check.run, &known, &at("run"))?;
    ensure_known(check.kind.serve(), &known, &at("serve"))?;
    validate_record(name, check, &known, &axes)?;
    ensure_known(check.env.values(), &known, &at("env"))?;
    ensure_known(check.wrapper.as_ref().unwrap_or(&gate.wrapper), &known, &at("wrapper"))?;

    let recording = check.record.iter().flat_map(|record| &record.run);
    let words =
        check.words().chain(recording).chain(check.wrapper.as_ref().unwrap_or(&gate.wrapper));
    let on_public = builds.iter().any(|(name, build)| {
        !build.is_private() && check.builds.as_ref().is_none_or(|it| it.contains(name))
    });
    let reads_private = words.chain(gate.env.values()).any(|word| word.contains("{private}"));
    ensure(
        !(on_public && reads_private),
        &at("run"),
        "{private} is for private builds only; name them in `builds`",
    )?;

    let ensure_selects = |selector: &IndexMap<String, Words>, key| {
        selector.iter().try_for_each(|(axis, value)| {
            let on_axis = values
                .get(&**axis)
                .is_some_and(|all| all.iter().any(|it| it.joined() == value.joined()));
            let exists = on_axis || axis == "build" && builds.contains_key(&value.joined());
            ensure(exists, &at(key), format!("no cell has {axis} = `{}`", value.joined()))
        })
    };
    check.exclude.iter().try_for_each(|selector| ensure_selects(selector, "exclude"))?;
    for expect in &check.expect {
        ensure_selects(&expect.when, "expect")?;
        let has_words =
            |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
        let is_whole = match (&expect.refused, &expect.fails_with) {
            (Some(_), None) => has_words(&expect.refused),
            (None, Some(_)) => has_words(&expect.fails_with) && has_words(&expect.why),
            _ => false,
        };
        ensure(is_whole, &at("expect"), "expected `refused`, or `fails_with` and `why`")?;
    }
    validate_kind(name, check, &axes)
}

/// The values of each key of the rows, and of each axis of the matrix.
fn values_by_axis<'a>(
    name: &str,
    check: &'a GateCheck,
) -> Result<IndexMap<&'a str, Vec<&'a Words>>, Fault> {
    let at = |key| ["gate", "checks", name, key];
    let mut by_axis: IndexMap<&str, Vec<&Words>> = IndexMap::new();
    for (index, row) in check.rows.iter().enumerate() {
        let number = index + 1;
        let first = &check.rows[0];
        let at = ["gate", "checks", name, "rows", &index.to_string()];
        let is_named = matches!(row.get("name"), Some(Words::One(name)) if !name.is_empty());
        ensure(is_named, &at, format!("row {number} needs a `name`, which is a string"))?;
        let is_new = check.rows[..index].iter().all(|earlier| earlier["name"] != row["name"]);
        ensure(is_new, &at, format!("two rows are named `{}`", row["name"].joined()))?;
        if let Some(odd) = first
            .keys()
            .chain(row.keys())
            .find(|it| !first.contains_key(*it) || !row.contains_key(*it))
        {
            ensure(
                false,
                &at,
                format!(
                    "only one of rows 1 and {number} has `{odd}`; expected the same keys in all"
                ),
            )?;
        }
        row.iter().for_each(|(axis, value)| by_axis.entry(axis).or_default().push(value));
    }
    for (axis, values) in &check.matrix {
        let distinct: std::collections::HashSet<String> =
            values.iter().map(Words::joined).collect();
        let are_distinct = !values.is_empty() && distinct.len() == values.len();
        ensure(are_distinct, &at("matrix"), format!("expected distinct values for `{axis}`"))?;
        let is_new = by_axis.insert(axis, values.iter().collect()).is_none();
        ensure(is_new, &at("matrix"), format!("`{axis}` is a key of the rows too"))?;
    }
    for (&axis, values) in &by_axis {
        let (key, what) = if check.matrix.contains_key(axis) {
            ("matrix", "a matrix value")
        } else {
            ("rows", "a row")
        };
        let is_taken = CHECK_PLACEHOLDERS.contains(&axis)
            || axis == "url" && matches!(check.kind, CheckKind::Served { .. });
        ensure(
            template::is_name(axis) && !is_taken,
            &at(key),
            format!("`{axis}` can't name an axis"),
        )?;
        let is_plain = values
            .iter()
            .flat_map(|it| it.as_slice())
            .all(|it| template::placeholders(it).is_empty());
        ensure(is_plain, &at(key), format!("{what} can't contain a placeholder"))?;
    }
    Ok(by_axis)
}

fn validate_record(name: &str, check: &GateCheck, known: &[&str], axes: &[&str]) -> Checked {
    let Some(record) = &check.record else { return Ok(()) };
    let at = ["gate", "checks", name, "record"];
    ensure(
        !record.run.is_empty() && !record.writes.is_empty(),
        &at,
        "expected a program, and a file that it writes",
    )?;
    ensure_known(&record.run, known, &at)?;
    ensure_known(&record.writes, &[axes, &["models", "source"]].concat(), &at)?;
    for path in &record.writes {
        let is_inside =
            !path.starts_with('/') && !path.split('/').any(|part| part == ".." || part == ".git");
        ensure(is_inside, &at, format!("`{path}` is not in the repository or under {{models}}"))?;
        let is_named =
            !path.starts_with("{models}/") || record.run.iter().any(|word| word.contains(path));
        ensure(
            is_named,
            &at,
            format!("a file under {{models}} must be named in `run` too, and `{path}` isn't"),
        )?;
    }
    record.globs(|_| Some("*".to_owned())).map(drop).or_else(|fault| ensure(false, &at, fault))
}

fn validate_kind(name: &str, check: &GateCheck, axes: &[&str]) -> Checked {
    let at = |key| ["gate", "checks", name, key];
    let has_device = check.device.is_some() || axes.contains(&"device");
    let needs_device = "this kind needs the `device` that must do the work";
    ensure(has_device || !check.kind.names_its_device(), &at("kind"), needs_device)?;
    if let Some(rules) = check.kind.case_rules() {
        ensure(rules.retries.is_none_or(|it| it <= 20), &at("retries"), "expected at most 20")?;
    }
    let is_told = |words: &[String], placeholder: &str| {
        words.iter().chain(check.env.values()).any(|word| word.contains(placeholder))
    };
    match &check.kind {
        CheckKind::Script {} => Ok(()),
        CheckKind::Ops(rules) => ensure(
            rules.known_failures.is_empty(),
            &at("known_failures"),
            foreign("known_failures"),
        ),
        CheckKind::Ctest(_) => ensure(
            is_told(&check.run, "{junit}"),
            &at("run"),
            "expected `--output-junit`, `{junit}`",
        ),
        CheckKind::Served { serve } => ensure(
            !serve.is_empty() && (is_told(serve, "{port}") || is_told(serve, "{url}")),
            &at("serve"),
            "expected a server in `serve`, which is told its {port}",
        ),
        CheckKind::Chat(rules) => {
            validate_chat(name, rules)?;
            ensure(
                is_told(&check.run, "{port}"),
                &at("run"),
                "a chat server must be told its {port}",
            )
        }
        CheckKind::Bench(rules) => {
            ensure_limits(rules.floor.values().copied().chain(rules.max_slowdown), &at(""))
        }
        CheckKind::Kld(limits) => {
            let limits = [limits.max_mean_kld, limits.max_p99_kld, limits.min_same_top];
            ensure_limits(limits.into_iter().flatten(), &at(""))
        }
    }
}

fn validate_chat(name: &str, rules: &ChatRules) -> Checked {
    let at = |key| ["gate", "checks", name, key];
    let drift_limits = [rules.max_logprob_change, rules.near_tie];
    ensure_limits(drift_limits.into_iter().flatten(), &at(""))?;
    ensure(
        rules.repeats.is_none_or(|it| (1..=100).contains(&it)),
        &at("repeats"),
        "expected 1 to 100",
    )?;
    ensure(
        rules.long_prompt_tokens.is_none_or(|it| it <= 1 << 20),
        &at("long_prompt_tokens"),
        "expected at most 1048576",
    )?;
    ensure(
        rules.prompts.len() <= 100 && rules.prompts.iter().all(|it| !it.trim().is_empty()),
        &at("prompts"),
        "expected at most 100 prompts, and no empty one",
    )?;
    let has_drift_limit =
        rules.min_same_tokens.is_some() || drift_limits.iter().any(Option::is_some);
    ensure(
        !has_drift_limit || !rules.prompts.is_empty(),
        &at(""),
        "limits for drift need `prompts`",
    )
}

fn ensure_limits(mut limits: impl Iterator<Item = f64>, keys: &[&str]) -> Checked {
    let are_numbers = limits.all(|limit| limit.is_finite() && limit >= 0.0);
    ensure(are_numbers, keys, "expected limits that are finite and not negative")
}

fn foreign(key: &str) -> String {
    format!("unknown field: `{key}` means nothing to a check of this kind")
}

/// The parser blames a whole check for a fault in a key of its kind, so each key is tried alone.
pub fn faulty_key(text: &str) -> Option<Fault> {
    let document: toml::Table = text.parse().ok()?;
    for (name, check) in document.get("gate")?.get("checks")?.as_table()? {
        let mut least = toml::Table::new();
        least.insert("kind".to_owned(), check.get("kind")?.clone());
        least.insert("run".to_owned(), toml::Value::Array(Vec::new()));
        // The kind comes first, since no other key can be read without it.
        let kind = check.as_table()?.get_key_value("kind");
        for (key, value) in kind.into_iter().chain(check.as_table()?) {
            let mut alone = least.clone();
            alone.insert(key.clone(), value.clone());
            let Err(cause) = alone.try_into::<GateCheck>() else { continue };
            let is_foreign = cause.message().starts_with(&format!("unknown field `{key}`"));
            // Within a table, or a list of them, the parser knows the line better.
            if !is_foreign && (value.is_table() || value.get(0).is_some_and(toml::Value::is_table))
            {
                return None;
            }
            let message = if is_foreign { foreign(key) } else { cause.message().to_owned() };
            return ensure(false, &["gate", "checks", name, key], message).err();
        }
    }
    None
}

//! The rules of one `[gate.checks.NAME]`, and of the words in any of the gate's commands.

use indexmap::IndexMap;

use super::fault::{Checked, Fault, ensure};
use super::{CheckKind, GateCheck, GateConfig, Words, template};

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
        "port" => matches!(check.kind, CheckKind::Chat | CheckKind::Served),
        "junit" => check.kind == CheckKind::Ctest,
        _ => true,
    });
    known.extend(known.contains(&"port").then_some("url"));
    let values = values_by_axis(name, check)?;
    let axes: Vec<&str> = values.keys().copied().collect();
    ensure_known(&check.device, &axes, &at("device"))?;
    known.extend(axes.iter().chain(check.device.as_ref().map(|_| &"device")));
    ensure_known(&check.run, &known, &at("run"))?;
    ensure_known(&check.serve, &known, &at("serve"))?;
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
    validate_kind(name, check, axes.contains(&"device"))
}

/// The values of each key of the rows, and of each axis of the matrix.
fn values_by_axis<'a>(
    name: &str,
    check: &'a GateCheck,
) -> Result<IndexMap<&'a str, Vec<&'a Words>>, Fault> {
    let at = |key| ["gate", "checks", name, key];
    let mut by_axis: IndexMap<&str, Vec<&Words>> = IndexMap::new();
    for (index, row) in check.rows.iter().enumerate() {
        let (number, first) = (index + 1, &check.rows[0]);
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
        let is_taken =
            CHECK_PLACEHOLDERS.contains(&axis) || axis == "url" && check.kind == CheckKind::Served;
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

fn validate_kind(name: &str, check: &GateCheck, has_device_axis: bool) -> Checked {
    use CheckKind::{Bench, Chat, Ctest, Kld, Ops, Served};
    let at = |key| ["gate", "checks", name, key];
    let keys: [(&str, bool, &[CheckKind]); 16] = [
        ("serve", !check.serve.is_empty(), &[Served]),
        ("prompts", !check.prompts.is_empty(), &[Chat]),
        ("min_same_tokens", check.min_same_tokens.is_some(), &[Chat]),
        ("max_logprob_change", check.max_logprob_change.is_some(), &[Chat]),
        ("near_tie", check.near_tie.is_some(), &[Chat]),
        ("min_tests", check.min_tests.is_some(), &[Ops, Ctest]),
        ("flaky", !check.flaky.is_empty(), &[Ops, Ctest]),
        ("retries", check.retries.is_some(), &[Ops, Ctest]),
        ("known_failures", !check.known_failures.is_empty(), &[Ctest]),
        ("repeats", check.repeats.is_some(), &[Chat]),
        ("long_prompt_tokens", check.long_prompt_tokens.is_some(), &[Chat]),
        ("floor", !check.floor.is_empty(), &[Bench]),
        ("max_slowdown", check.max_slowdown.is_some(), &[Bench]),
        ("max_mean_kld", check.max_mean_kld.is_some(), &[Kld]),
        ("max_p99_kld", check.max_p99_kld.is_some(), &[Kld]),
        ("min_same_top", check.min_same_top.is_some(), &[Kld]),
    ];
    for (key, is_set, kinds) in keys {
        ensure(
            !is_set || kinds.contains(&check.kind),
            &at(key),
            format!("`{key}` means nothing to a check of this kind"),
        )?;
    }
    let limits = [
        check.max_slowdown,
        check.max_mean_kld,
        check.max_p99_kld,
        check.min_same_top,
        check.max_logprob_change,
        check.near_tie,
    ];
    let are_numbers = limits
        .iter()
        .flatten()
        .chain(check.floor.values())
        .all(|limit| limit.is_finite() && *limit >= 0.0);
    ensure(are_numbers, &at(""), "expected limits that are finite and not negative")?;
    ensure(
        check.repeats.is_none_or(|it| (1..=100).contains(&it)),
        &at("repeats"),
        "expected 1 to 100",
    )?;
    ensure(check.retries.is_none_or(|it| it <= 20), &at("retries"), "expected at most 20")?;
    ensure(
        check.long_prompt_tokens.is_none_or(|it| it <= 1 << 20),
        &at("long_prompt_tokens"),
        "expected at most 1048576",
    )?;
    let has_device = check.device.is_some() || has_device_axis;
    ensure(
        has_device || !matches!(check.kind, Ops | Bench),
        &at("kind"),
        "this kind needs the `device` that must do the work",
    )?;
    ensure(
        check.prompts.len() <= 100 && check.prompts.iter().all(|it| !it.trim().is_empty()),
        &at("prompts"),
        "expected at most 100 prompts, and no empty one",
    )?;
    let drift_limits = [check.max_logprob_change, check.near_tie];
    let has_drift_limit =
        check.min_same_tokens.is_some() || drift_limits.iter().any(Option::is_some);
    ensure(
        !has_drift_limit || !check.prompts.is_empty(),
        &at(""),
        "limits for drift need `prompts`",
    )?;
    let is_told = check
        .serve
        .iter()
        .chain(check.env.values())
        .any(|it| it.contains("{port}") || it.contains("{url}"));
    ensure(
        check.kind != Served || is_told && !check.serve.is_empty(),
        &at("serve"),
        "expected a server in `serve`, which is told its {port}",
    )?;
    let uses = |placeholder: &str| {
        check.run.iter().chain(check.env.values()).any(|word| word.contains(placeholder))
    };
    ensure(
        check.kind != Chat || uses("{port}"),
        &at("run"),
        "a chat server must be told its {port}",
    )?;
    ensure(
        check.kind != Ctest || uses("{junit}"),
        &at("run"),
        "expected `--output-junit`, `{junit}`",
    )
}

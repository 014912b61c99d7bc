//! Every command, flag and choice, as `-h` lists them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Facts, assert_nothing_lost, use_release_if_recording};
use crate::support::Sandbox;

/// The line that starts a flag or a positional argument. Its description may go on below.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:  (-\w)(?:, (--[\w-]+))?|      (--[\w-]+)|  ([<\[]))(?:\.\.\.)?( \[?<)?")
        .unwrap()
});
static CHOICES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[possible\s+values:([^\]]*)\]").unwrap());

/// `--flag`, `--flag=` if it takes a value, and `--flag=choice`. Positional arguments are `$1`, `$2`.
fn arguments(help: &str) -> BTreeSet<String> {
    let entries: Vec<_> = ENTRY.captures_iter(help).collect();
    let ends = entries.iter().skip(1).map(|next| next.get(0).unwrap().start()).chain([help.len()]);
    let (mut words, mut position) = (BTreeSet::new(), 0);
    for (entry, end) in entries.iter().zip(ends) {
        let mut names: Vec<String> =
            (1..=3).filter_map(|group| Some(entry.get(group)?.as_str().to_owned())).collect();
        if names.is_empty() {
            position += 1;
            names.push(format!("${position}"));
        }
        let value = entry.get(5).map(|it| it.as_str());
        let choices = CHOICES.captures(&help[entry.get(0).unwrap().end()..end]);
        for name in names {
            words.extend(value.map(|_| format!("{name}=")));
            let choices = choices.iter().flat_map(|list| list[1].split(','));
            words.extend(choices.map(|choice| format!("{name}={}", choice.trim())));
            if value != Some(" <") {
                words.insert(name);
            }
        }
    }
    words
}

fn explore(sandbox: &Sandbox, command: &str, facts: &mut Facts) {
    // Without the space, `onebit-pins registry` would be taken for the other program.
    let line = format!("{} -h", command.strip_prefix("onebit-pins").unwrap_or(command));
    let help = sandbox.run(&sandbox.path(""), &line).exits(0).stdout;
    facts.insert(command.to_owned(), arguments(&help));
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = list.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        explore(sandbox, &format!("{command} {name}"), facts);
    }
}

#[test]
fn every_command_flag_and_choice_of_a_release_is_still_there() {
    let (sandbox, mut facts) = (Sandbox::new(), Facts::new());
    use_release_if_recording(&sandbox);
    for program in ["onebit-pins", "registry"] {
        explore(&sandbox, program, &mut facts);
    }
    assert_nothing_lost("commands.txt", &facts);
}

//! The option with which a test program runs only some of its cases.

use std::path::Path;

use indexmap::IndexSet;

use crate::config::CheckKind;

/// The ops of test-backend-ops' cases, each once.
pub fn ops_of(cases: &[String]) -> Vec<&str> {
    let ops: IndexSet<&str> = cases.iter().filter_map(|it| Some(it.split_once('(')?.0)).collect();
    ops.into_iter().collect()
}

/// Makes the program run only `cases`, if its command line is one that we know.
pub(super) fn narrow(argv: &mut Vec<String>, kind: &CheckKind, cases: &[String]) {
    let ops = ops_of(cases);
    let (program, option, value) = match kind {
        CheckKind::Ops(_) if !ops.is_empty() => ("test-backend-ops", "-o", ops.join(",")),
        CheckKind::Ctest(_) if !cases.is_empty() => {
            let names: Vec<String> = cases.iter().map(|name| regex::escape(name)).collect();
            ("ctest", "-R", format!("^({})$", names.join("|")))
        }
        _ => return,
    };
    let is_program = |word: &String| Path::new(word).file_name().is_some_and(|it| it == program);
    let runs_program = argv.iter().any(is_program);
    // A script may pass the option on, or have one of its own by that name.
    let lists_them = |list: &str| ops.iter().all(|op| list.split(',').any(|it| it == *op));
    let is_ours = |pair: &[String]| {
        pair[0] == option
            && (runs_program || matches!(kind, CheckKind::Ops(_)) && lists_them(&pair[1]))
    };
    match argv.windows(2).rposition(is_ours) {
        Some(at) => argv[at + 1] = value,
        None if runs_program => argv.extend([option.to_owned(), value]),
        None => {}
    }
}

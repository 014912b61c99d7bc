//! The folders of logs: a new one for every run, of which only the last few are kept.

use std::collections::HashSet;
use std::path::Path;

use crate::base::{Result, clock, disk};
use crate::gate::{Receipt, Workspace};

const KEPT_RUNS: usize = 20;

/// Returns its path under the gate's folder.
pub fn new_folder(workspace: &Workspace) -> Result<String> {
    let time = clock::now()?.strftime("%Y%m%d-%H%M%S").to_string();
    let of_this_second = runs(workspace).into_iter().filter(|run| run.time == time);
    let serial = of_this_second.map(|run| run.serial).max().unwrap_or(0) + 1;
    let folder = RunFolder { time, serial }.path();
    disk::create_dir(&workspace.work.join(&folder))?;
    Ok(folder)
}

/// For the cell at `position` in the matrix, when it runs for the `number`th time in one run.
pub fn of_cell(run_logs: &str, position: usize, name: &str, number: usize) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    let name: String = name.chars().map(plain).take(100).collect();
    let again = if number > 1 { format!("-run-{number}") } else { String::new() };
    format!("{run_logs}/{}-{name}{again}", position + 1)
}

/// Keeps the newest runs, and those that the results in `current` come from.
pub fn remove_old(workspace: &Workspace, current: &Receipt) {
    let logs = current.cells.iter().filter_map(|cell| cell.log.as_deref());
    let cited: HashSet<&Path> = logs.flat_map(|log| Path::new(log).ancestors()).collect();
    let mut runs = runs(workspace);
    runs.sort();
    for folder in runs.iter().rev().skip(KEPT_RUNS).map(RunFolder::path) {
        if !cited.contains(Path::new(&folder)) {
            // It is tried again after the next run.
            let _ = disk::remove(&workspace.work.join(folder));
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunFolder {
    time: String,
    serial: usize,
}

impl RunFolder {
    fn path(&self) -> String {
        format!("logs/{}-{}", self.time, self.serial)
    }
}

/// Only what is named as we name it, since the gate's folder may be one that the user chose.
fn runs(workspace: &Workspace) -> Vec<RunFolder> {
    let parse = |name: &str| {
        let (time, serial) = name.rsplit_once('-')?;
        jiff::civil::DateTime::strptime("%Y%m%d-%H%M%S", time).ok()?;
        Some(RunFolder { time: time.to_owned(), serial: serial.parse().ok()? })
    };
    let entries = workspace.work.join("logs").read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| parse(entry.file_name().to_str()?)).collect()
}

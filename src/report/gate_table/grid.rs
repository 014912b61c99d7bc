//! The cells of a receipt, laid out by build and by what they test.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::gate::{CellResult, Receipt};

/// With more than this, a table is easier to read with its cells as rows.
const MAX_COLUMNS: usize = 7;

/// A receipt's cells, arranged by build and by what they test.
pub struct Grid<'a> {
    builds: IndexSet<&'a str>,
    /// The heading for each cell name, less its build.
    tests: IndexMap<&'a str, Vec<&'a str>>,
    cells: HashMap<(&'a str, &'a str), &'a CellResult>,
}

/// A grid with its rows and columns chosen. Each heading is a list of words, such as a check,
/// a model and a device.
pub struct Layout<'a> {
    pub corner: &'static str,
    pub columns: Vec<Vec<&'a str>>,
    /// `None` where the matrix has no such cell.
    pub rows: Vec<(Vec<&'a str>, Vec<Option<&'a CellResult>>)>,
}

impl<'a> Grid<'a> {
    pub fn of(receipt: &'a Receipt) -> Grid<'a> {
        let mut grid =
            Grid { builds: IndexSet::new(), tests: IndexMap::new(), cells: HashMap::new() };
        for cell in &receipt.cells {
            let test = cell.name.strip_prefix(&cell.build).unwrap_or(&cell.name);
            let values = cell.axes.values().map(|it| it.strip_suffix(".gguf").unwrap_or(it));
            let heading = [&*cell.check].into_iter().chain(values).filter(|it| !it.is_empty());
            grid.builds.insert(&cell.build);
            grid.tests.entry(test).or_insert_with(|| heading.collect());
            grid.cells.insert((&cell.build, test), cell);
        }
        grid
    }

    /// Builds are rows, unless there are too many cells for that.
    pub fn layout(&self) -> Layout<'a> {
        if self.tests.len() > MAX_COLUMNS {
            return self.turned();
        }
        let row = |&build| (vec![build], self.tests.keys().map(|it| self.at(build, it)).collect());
        Layout {
            corner: "build",
            columns: self.tests.values().cloned().collect(),
            rows: self.builds.iter().map(row).collect(),
        }
    }

    pub fn turned(&self) -> Layout<'a> {
        let cells = |test| self.builds.iter().map(|build| self.at(build, test)).collect();
        Layout {
            corner: "cell",
            columns: self.builds.iter().map(|&build| vec![build]).collect(),
            rows: self.tests.iter().map(|(test, words)| (words.clone(), cells(test))).collect(),
        }
    }

    fn at(&self, build: &'a str, test: &'a str) -> Option<&'a CellResult> {
        self.cells.get(&(build, test)).copied()
    }
}

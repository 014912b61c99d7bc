//! A whole history in memory, for many questions of ancestry.

use std::collections::HashMap;

use crate::git::Id;

/// Some commits and all their ancestors. It has nothing else that a cache may happen to have.
pub struct Graph {
    /// Parents come before their children.
    ids: Vec<Id>,
    parents: Vec<Vec<usize>>,
    positions: HashMap<Id, usize>,
}

/// A commit of a [`Graph`] and its ancestors.
pub struct Ancestry<'a> {
    graph: &'a Graph,
    is_reached: Vec<bool>,
}

impl Graph {
    /// Each commit comes with its parents, and after them.
    pub(super) fn new(commits: &[(Id, &[Id])]) -> Graph {
        let ids: Vec<Id> = commits.iter().map(|&(id, _)| id).collect();
        let positions: HashMap<Id, usize> = ids.iter().copied().zip(0..).collect();
        let place = |parents: &[Id]| parents.iter().map(|parent| positions[parent]).collect();
        let parents = commits.iter().map(|(_, parents)| place(parents)).collect();
        Graph { ids, parents, positions }
    }

    pub fn has(&self, id: Id) -> bool {
        self.positions.contains_key(&id)
    }

    /// The only commit whose id starts with `hex`.
    pub fn by_prefix(&self, hex: &str) -> Option<Id> {
        let mut found = self.ids.iter().filter(|id| id.to_string().starts_with(hex));
        found.next().copied().filter(|_| found.next().is_none())
    }

    /// Empty for a commit that the graph lacks.
    pub fn ancestry(&self, tip: Id) -> Ancestry<'_> {
        self.ancestry_above(tip, 0)
    }

    /// Whether `ancestor` is `tip` or in its history.
    pub fn contains(&self, tip: Id, ancestor: Id) -> bool {
        let floor = self.positions.get(&ancestor);
        floor.is_some_and(|&floor| self.ancestry_above(tip, floor).has(ancestor))
    }

    /// The newest commit that both have.
    pub fn merge_base(&self, one: Id, other: Id) -> Option<Id> {
        let one = self.ancestry(one);
        let other = self.ancestry(other);
        self.ids.iter().copied().rfind(|&id| one.has(id) && other.has(id))
    }

    /// `tip`, its first parent, and so on to the root.
    pub fn first_parents(&self, tip: Id) -> impl Iterator<Item = Id> {
        let start = self.positions.get(&tip).copied();
        std::iter::successors(start, |&at| self.parents[at].first().copied()).map(|at| self.ids[at])
    }

    /// It is right only from the position `floor` upward.
    fn ancestry_above(&self, tip: Id, floor: usize) -> Ancestry<'_> {
        let mut is_reached = vec![false; self.ids.len()];
        if let Some(&top) = self.positions.get(&tip) {
            is_reached[top] = true;
            for at in (floor..=top).rev() {
                if is_reached[at] {
                    for &parent in &self.parents[at] {
                        is_reached[parent] = true;
                    }
                }
            }
        }
        Ancestry { graph: self, is_reached }
    }
}

impl Ancestry<'_> {
    pub fn has(&self, id: Id) -> bool {
        self.graph.positions.get(&id).is_some_and(|&at| self.is_reached[at])
    }
}

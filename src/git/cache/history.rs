//! Ancestry questions, answered by generation numbers so that wrong commit dates can't mislead.

use std::collections::{BinaryHeap, HashMap};

use super::graph::Graph;
use super::parents::ParentReader;
use crate::base::{Error, Result};
use crate::git::{Commit, Id, Objects};

/// The commit graph of some remotes. Any question may fetch their whole history, once.
pub struct History<'a> {
    objects: &'a Objects,
    nodes: HashMap<Id, Node>,
}

struct Node {
    parents: Vec<Id>,
    /// Greater than that of every ancestor. 0 until those are all loaded.
    generation: u32,
}

/// What each of two commits has that the other lacks, children before parents.
#[derive(Default)]
pub struct Difference {
    pub only_old: Vec<Id>,
    pub only_new: Vec<Id>,
}

impl<'a> History<'a> {
    pub fn fetching(objects: &'a Objects) -> History<'a> {
        History { objects, nodes: HashMap::new() }
    }

    pub fn objects(&self) -> &'a Objects {
        self.objects
    }

    /// Whether the commit is on disk, once the older commits have been fetched if need be.
    fn fetch(&self, id: Id) -> Result<bool> {
        for remote in &self.objects.remotes {
            if self.objects.missing(&[id]).is_empty() {
                return Ok(true);
            }
            remote.fetch_whole_history()?;
        }
        Ok(self.objects.missing(&[id]).is_empty())
    }

    pub fn commit(&self, id: Id) -> Result<Commit> {
        self.fetch(id).and_then(|_| self.objects.commit(id))
    }

    /// `tip`, its first parent, and so on to the root.
    pub fn fetch_first_parents(
        objects: &'a Objects,
        tip: Id,
    ) -> impl Iterator<Item = Result<Commit>> {
        let history = History::fetching(objects);
        std::iter::successors(Some(history.commit(tip)), move |previous| {
            previous.as_ref().ok()?.parents.first().map(|&parent| history.commit(parent))
        })
    }

    /// Whether `ancestor` is `tip` or in its history.
    pub fn contains(&mut self, tip: Id, ancestor: Id) -> Result<bool> {
        Ok(self.fetch(ancestor)? && self.difference(ancestor, tip)?.only_old.is_empty())
    }

    /// Whether `ancestor` is in the history of any of `tips`, in one walk however many they are.
    pub fn any_contains(&mut self, tips: &[Id], ancestor: Id) -> Result<bool> {
        Ok(self.fetch(ancestor)? && self.only_in(ancestor, tips)?.is_empty())
    }

    /// The history of `tip` that none of `others` has. Children come first.
    pub fn only_in(&mut self, tip: Id, others: &[Id]) -> Result<Vec<Id>> {
        let sides: Vec<_> = others.iter().map(|&other| (other, NEW)).chain([(tip, OLD)]).collect();
        Ok(self.paint(&sides)?.only_old)
    }

    pub fn difference(&mut self, old: Id, new: Id) -> Result<Difference> {
        match self.straight_line(old, new)? {
            Some(difference) => Ok(difference),
            None => self.paint(&[(old, OLD), (new, NEW)]),
        }
    }

    /// These commits with their whole history, and any others that it has been asked about.
    pub fn into_graph(mut self, tips: &[Id]) -> Result<Graph> {
        tips.iter().try_for_each(|&tip| self.number(tip))?;
        let mut nodes = Vec::from_iter(self.nodes.iter().filter(|(_, node)| node.generation > 0));
        nodes.sort_unstable_by_key(|&(&id, node)| (node.generation, id));
        Ok(Graph::new(&Vec::from_iter(nodes.iter().map(|&(&id, node)| (id, &node.parents[..])))))
    }

    /// The commonest case needs no generations, and so not the whole history. Either commit may
    /// be the ancestor, so both lines are followed in step, each as far as it is on disk.
    fn straight_line(&mut self, old: Id, new: Id) -> Result<Option<Difference>> {
        let mut only_old = Vec::new();
        let mut only_new = Vec::new();
        let mut below_old = Some(old);
        let mut below_new = Some(new);
        while below_old.is_some() || below_new.is_some() {
            if below_new == Some(old) {
                return Ok(Some(Difference { only_old: Vec::new(), only_new }));
            }
            if below_old == Some(new) {
                return Ok(Some(Difference { only_old, only_new: Vec::new() }));
            }
            for (below, line) in [(&mut below_new, &mut only_new), (&mut below_old, &mut only_old)]
            {
                if let Some(at) = below.take()
                    && self.objects.is_on_disk(at)
                    && let Node { parents, generation: 0 } = self.node(at)?
                    && let [parent] = parents[..]
                {
                    line.push(at);
                    *below = Some(parent);
                }
            }
        }
        Ok(None)
    }

    /// Walks down from the tips until only commits that both sides share are left.
    fn paint(&mut self, tips: &[(Id, u8)]) -> Result<Difference> {
        let mut walk = HistoryWalk::default();
        for &(tip, side) in tips {
            self.number(tip)?;
            walk.reach(tip, self.nodes[&tip].generation, side);
        }
        let mut difference = Difference::default();
        while walk.unshared > 0
            && let Some((_, id)) = walk.queue.pop()
        {
            let sides = walk.sides[&id];
            match sides {
                OLD => difference.only_old.push(id),
                NEW => difference.only_new.push(id),
                _ => {}
            }
            walk.unshared -= usize::from(sides != BOTH);
            for parent in &self.nodes[&id].parents {
                walk.reach(*parent, self.nodes[parent].generation, sides);
            }
        }
        Ok(difference)
    }

    fn node(&mut self, id: Id) -> Result<&mut Node> {
        if !self.nodes.contains_key(&id) {
            let on_disk = ParentReader::of(self.objects).read(id)?;
            let parents = match on_disk {
                Some(parents) => parents,
                None => self.commit(id)?.parents,
            };
            self.nodes.insert(id, Node { parents, generation: 0 });
        }
        self.nodes.get_mut(&id).ok_or_else(|| Error::system(format!("cannot read the commit {id}")))
    }

    fn number(&mut self, tip: Id) -> Result<()> {
        let mut stack = vec![tip];
        while let Some(&id) = stack.last() {
            let depth = stack.len();
            let mut highest = 0;
            for parent in self.node(id)?.parents.clone() {
                match self.node(parent)?.generation {
                    0 => stack.push(parent),
                    generation => highest = highest.max(generation),
                }
            }
            if stack.len() == depth {
                self.node(id)?.generation = highest + 1;
                stack.pop();
            }
        }
        Ok(())
    }
}

const OLD: u8 = 1;
const NEW: u8 = 2;
const BOTH: u8 = OLD | NEW;

#[derive(Default)]
struct HistoryWalk {
    queue: BinaryHeap<(u32, Id)>,
    sides: HashMap<Id, u8>,
    /// How many queued commits only one side has reached.
    unshared: usize,
}

impl HistoryWalk {
    fn reach(&mut self, id: Id, generation: u32, from: u8) {
        let sides = self.sides.entry(id).or_default();
        if *sides == 0 {
            self.queue.push((generation, id));
            self.unshared += 1;
        }
        if *sides != BOTH && *sides | from == BOTH {
            self.unshared -= 1;
        }
        *sides |= from;
    }
}

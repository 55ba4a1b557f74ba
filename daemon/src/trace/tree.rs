//! The branches of a transcript whose records name their parents.

use super::QuickMap;

/// Nodes are numbered in file order, and a parent always comes first, so there are no cycles.
#[derive(Clone, Default)]
pub(super) struct Tree {
    parents: Vec<Option<usize>>,
    by_id: QuickMap<String, usize>,
}

impl Tree {
    pub(super) fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub(super) fn last(&self) -> Option<usize> {
        self.parents.len().checked_sub(1)
    }

    pub(super) fn add(&mut self, id: Option<String>, parent: Option<usize>) -> usize {
        let node = self.parents.len();
        self.parents.push(parent);
        self.by_id.extend(id.map(|id| (id, node)));
        node
    }

    /// For each node, whether it is `leaf` or an ancestor of it.
    pub(super) fn path_to(&self, leaf: Option<usize>) -> Vec<bool> {
        let mut on_path = vec![false; self.parents.len()];
        for node in std::iter::successors(leaf, |&node| self.parents[node]) {
            on_path[node] = true;
        }
        on_path
    }

    pub(super) fn parent(&self, node: usize) -> Option<usize> {
        self.parents[node]
    }
}

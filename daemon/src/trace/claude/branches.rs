//! Which rows belong to the conversation as it stands, after rewinds, forks and compactions.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::trace::json::Fields;
use crate::trace::recorder::Standing;
use crate::trace::tree::Tree;

#[derive(Clone, Default)]
pub(super) struct Branches {
    tree: Tree,
    /// The rows that hold a prompt. Only at one of these can a rewind branch off.
    pub(super) prompts: HashSet<usize>,
    sidechain: HashSet<usize>,
    last_row: Option<usize>,
    leaf: Option<usize>,
    /// The rows so far were copied from the session that this one is a fork of.
    is_copying: bool,
    last_compaction: usize,
    /// For a row from before that compaction, the one that stands in for it as a parent.
    stand_ins: HashMap<usize, Option<usize>>,
}

impl Branches {
    /// Returns the row's node, unless a resumed session has repeated it.
    pub(super) fn add(&mut self, uuid: String, row: &Value) -> Option<usize> {
        if self.tree.find(&uuid).is_some() {
            return None;
        }
        let parent = self.parent_of(row);
        let node = self.tree.add(Some(uuid), parent);
        if row.is("isSidechain") {
            self.sidechain.insert(node);
            return Some(node);
        }
        // A fork also copies the rows that it cuts off. Its first row of its own hangs from the cut.
        let is_copy = row.get("forkedFrom").is_some();
        let ends_copying = std::mem::replace(&mut self.is_copying, is_copy) && !is_copy;
        if ends_copying || matches!(row.text("type"), "user" | "assistant") {
            self.leaf = Some(node);
        }
        if row.text("subtype") == "compact_boundary" {
            self.last_compaction = node;
            self.stand_ins.clear();
        }
        self.last_row = Some(node);
        Some(node)
    }

    fn parent_of(&mut self, row: &Value) -> Option<usize> {
        let keys = ["parentUuid", "logicalParentUuid"];
        let is_root = || {
            row["parentUuid"].is_null()
                && row["type"] == "user"
                && row["turnPosition"]["promptIndex"] == 1
        };
        match keys.iter().find_map(|key| self.tree.find(row.text(key))) {
            // Some versions hang the row after a compaction on one from long before it. Nothing was rewound.
            Some(parent) if parent < self.last_compaction && !self.is_copying => {
                *self.stand_ins.entry(parent).or_insert(self.last_row)
            }
            Some(parent) => Some(parent),
            None if is_root() => None,
            // A compaction or a damaged line leaves a row whose parent is not in the file.
            None => self.last_row,
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.last_row.is_some()
    }

    /// By node. Parallel calls branch too, so a side branch is rewound only if it begins with a prompt of its own.
    pub(super) fn standings(&self) -> Vec<Standing> {
        let on_path = self.tree.path_to(self.leaf);
        let mut standings: Vec<Standing> = Vec::with_capacity(on_path.len());
        for (node, &on_path) in on_path.iter().enumerate() {
            let inherited = self
                .tree
                .parent(node)
                .map_or(Standing::Live, |parent| standings[parent]);
            standings.push(match inherited {
                _ if on_path => Standing::Live,
                _ if self.prompts.contains(&node) => Standing::Rewound,
                Standing::Live if self.sidechain.contains(&node) => Standing::CallsOnly,
                inherited => inherited,
            });
        }
        standings
    }
}

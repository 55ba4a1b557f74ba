//! The index's cache of tree ids. Without it, each `git status` reads every tree of HEAD.
//!
//! Each node is `name NUL entries SP children LF`, then an id unless `entries` is negative, then its children.

use std::collections::BTreeSet;
use std::io::Write;

use bstr::ByteSlice;

use crate::git::RepoPath;

pub(super) struct CacheTree<'a>(Vec<Node<'a>>);

struct Node<'a> {
    /// Unset beneath the nodes that a parse was told not to enter.
    path: Option<RepoPath>,
    name: &'a [u8],
    /// How many entries the folder holds, and the id of their tree. `None` if that is not known.
    known: Option<(usize, &'a [u8])>,
    children: usize,
}

impl<'a> CacheTree<'a> {
    /// With the folders above `changed` marked as unknown. `None` if the cache is damaged, and is best dropped.
    pub(super) fn invalidated<'p>(
        bytes: &'a [u8],
        changed: impl Iterator<Item = &'p RepoPath>,
        id_length: usize,
    ) -> Option<Self> {
        let stale: BTreeSet<&[u8]> = changed.flat_map(RepoPath::lineage).collect();
        let is_stale = |node: &Node| {
            node.path
                .as_ref()
                .is_some_and(|path| stale.contains(path.as_bytes()))
        };
        let mut nodes = parse(bytes, id_length, is_stale)?;
        nodes
            .iter_mut()
            .filter(|node| is_stale(node))
            .for_each(|node| node.known = None);
        Some(Self(nodes))
    }

    /// Only the outermost folders whose tree is known, and those above them.
    pub(super) fn outline(bytes: &'a [u8], id_length: usize) -> Option<Self> {
        let is_entered = |node: &Node| node.known.is_none() || node.name.is_empty();
        let mut nodes = parse(bytes, id_length, is_entered)?;
        nodes.retain(|node| node.path.is_some());
        for node in &mut nodes {
            if is_entered(node) {
                node.known = None;
            } else {
                node.children = 0;
            }
        }
        Some(Self(nodes))
    }

    /// Each folder whose tree is known, with its number of entries.
    pub(super) fn known_folders(&mut self) -> impl Iterator<Item = (&RepoPath, &mut usize)> {
        self.0
            .iter_mut()
            .filter_map(|node| Some((node.path.as_ref()?, &mut node.known.as_mut()?.0)))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for Node {
            name,
            known,
            children,
            ..
        } in &self.0
        {
            let (entries, id) = known.map_or((-1, &[][..]), |(entries, id)| (entries as i64, id));
            bytes.extend_from_slice(name);
            writeln!(bytes, "\0{entries} {children}").expect("memory does not fail");
            bytes.extend_from_slice(id);
        }
        bytes
    }
}

fn parse<'a>(
    mut bytes: &'a [u8],
    id_length: usize,
    enter: impl Fn(&Node) -> bool,
) -> Option<Vec<Node<'a>>> {
    let mut nodes = Vec::new();
    // The folders that are open, and how many children each has still to come.
    let mut open: Vec<(Option<RepoPath>, usize)> = Vec::new();
    while !bytes.is_empty() {
        let (name, rest) = bytes.split_once_str("\0")?;
        let (counts, mut rest) = rest.split_once_str("\n")?;
        let (entries, children) = counts.to_str().ok()?.split_once(' ')?;
        let known = match entries.parse() {
            Ok(entries) => Some((entries, rest.split_off(..id_length)?)),
            Err(_) => None,
        };
        while open.pop_if(|(_, to_come)| *to_come == 0).is_some() {}
        let path = open
            .last_mut()
            .map_or(Some(RepoPath::ROOT), |(parent, to_come)| {
                *to_come -= 1;
                parent.as_ref().map(|parent| parent.join(name))
            });
        let node = Node {
            path,
            name,
            known,
            children: children.parse().ok()?,
        };
        open.push((
            enter(&node).then(|| node.path.clone()).flatten(),
            node.children,
        ));
        nodes.push(node);
        bytes = rest;
    }
    Some(nodes)
}

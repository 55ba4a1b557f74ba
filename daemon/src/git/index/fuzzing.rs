//! An index that can be read can be searched, and comes back from a rewrite with the same entries.

use super::Index;
use super::cache_tree::CacheTree;

pub(in crate::git) fn check_index(bytes: &[u8], id_length: usize) {
    let Some(index) = Index::parse(bytes.to_vec(), id_length) else {
        return;
    };
    let folders = index.folders();
    for folder in &folders {
        index.has_entries_inside(folder);
        index.slot(folder);
    }
    let invalidate = |tree: &[u8]| {
        CacheTree::invalidated(tree, folders.iter(), id_length).map(|tree| tree.to_bytes())
    };
    if let Some(tree) = index.cache_tree.as_deref().and_then(invalidate) {
        CacheTree::outline(&tree, id_length).expect("what we write, we can read");
        assert_eq!(invalidate(&tree), Some(tree));
    }
    let (all, mut rewritten) = (index.run(0..index.starts.len()), Vec::new());
    index.serialize(&[all], &[], &mut rewritten).unwrap();
    let again = Index::parse(rewritten, id_length).expect("what we write, we can read");
    assert_eq!(index.differences(&again), []);
    assert!(index.flagged().eq(again.flagged()) && index.submodules().eq(again.submodules()));
}

//! Feeds any bytes to each parser of what git prints or writes.

use super::{ObjectId, RepoPath, history, index, status};

pub fn check_git_parsers(bytes: &[u8]) {
    let listed = status::parse(bytes, &ObjectId::from_raw(&[0; 20]))
        .into_iter()
        .flat_map(|it| it.tracked.into_keys().chain(it.untracked.into_keys()));
    for path in listed.chain(
        history::parse_changes(bytes)
            .unwrap_or_default()
            .into_keys(),
    ) {
        assert_eq!(
            RepoPath::from(String::from(path.clone())),
            path,
            "a record must give a path back as it was"
        );
    }
    for id_length in [20, 32] {
        index::fuzzing::check_index(bytes, id_length);
    }
}

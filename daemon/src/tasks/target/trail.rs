//! What a thing that cannot be merged goes back to.

use std::collections::BTreeMap;

/// What one change means for the thing that it changed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It is to be taken back.
    Harm,
    /// The task's too, and taken back only along with an earlier harm.
    Aftermath,
    /// Someone else's, so it stays.
    Outside,
}

/// Follows things through their changes, oldest first. Has what each is to go back to, and what the task left it as.
pub(super) struct Trail<K, V>(pub(super) BTreeMap<K, [V; 2]>);

impl<K: Ord, V> Trail<K, V> {
    pub(super) fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// True if that leaves an earlier harm as it is.
    pub(super) fn follow(&mut self, key: K, [before, after]: [V; 2], role: Role) -> bool {
        let earlier = self.0.remove(&key).map(|[wanted, _]| wanted);
        match (role, earlier) {
            (Role::Outside, earlier) => return earlier.is_some(),
            (_, Some(wanted)) => drop(self.0.insert(key, [wanted, after])),
            (Role::Harm, None) => drop(self.0.insert(key, [before, after])),
            (Role::Aftermath, None) => {}
        }
        false
    }
}

#[test]
fn a_harm_is_taken_back_unless_someone_else_changed_the_thing_since() {
    use Role::{Aftermath, Harm, Outside};
    for (roles, back_to) in [
        (&[Harm][..], Some(0)),
        (&[Aftermath], None),
        (&[Harm, Aftermath, Harm], Some(0)),
        (&[Aftermath, Harm], Some(1)),
        (&[Harm, Outside], None),
        (&[Harm, Outside, Harm], Some(2)),
    ] {
        let mut trail = Trail::new();
        for (value, role) in roles.iter().enumerate() {
            trail.follow((), [value, value + 1], *role);
        }
        assert_eq!(
            trail.0.remove(&()),
            back_to.map(|value| [value, roles.len()])
        );
    }
}

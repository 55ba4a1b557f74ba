use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `ulimit`s that bind a process and that it cannot raise, by name. One that is absent is no hindrance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limits(BTreeMap<String, u64>);

impl Limits {
    /// Whether they forbid anything that `other` allows.
    pub fn are_tighter_than(&self, other: &Self) -> bool {
        let is_tighter = |(name, own)| other.0.get(name).is_none_or(|theirs| own < theirs);
        self.0.iter().any(is_tighter)
    }
}

#[cfg(unix)]
mod unix {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    use super::Limits;

    /// Each with the value that is as good as no limit.
    const RESOURCES: [(&str, Resource, u64); 6] = [
        ("file_size", Resource::Fsize, u64::MAX),
        ("cpu_time", Resource::Cpu, u64::MAX),
        ("data", Resource::Data, u64::MAX),
        ("address_space", Resource::As, u64::MAX),
        ("open_files", Resource::Nofile, 4096),
        ("processes", Resource::Nproc, 4096),
    ];

    impl Limits {
        pub fn of_this_process() -> Self {
            let binding = RESOURCES.into_iter().filter_map(|(name, resource, ample)| {
                let hard = getrlimit(resource).maximum?;
                (hard < ample).then(|| (name.to_owned(), hard))
            });
            Self(binding.collect())
        }

        /// Lifts this process's soft limits as far as it may.
        pub fn relax() {
            for (_, resource, ample) in RESOURCES {
                let Rlimit { current, maximum } = getrlimit(resource);
                let wanted = maximum.unwrap_or(u64::MAX).min(ample);
                if current.is_some_and(|current| current < wanted) {
                    let current = (wanted < u64::MAX).then_some(wanted);
                    let _ = setrlimit(resource, Rlimit { current, maximum });
                }
            }
        }
    }
}

#[cfg(not(unix))]
impl Limits {
    pub fn of_this_process() -> Self {
        Self::default()
    }

    pub fn relax() {}
}

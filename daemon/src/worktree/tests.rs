//! A watched survey must equal a scanned one. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or another run.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::Settings;
use crate::scratch_repository::ScratchRepository;
use crate::worktree::{Look, Snapshot, SurveyCache, Worktree};

const PROJECT: &str = "git init -q; mkdir -p a/a b/b; for name in a/a/a a/b b/b/a b/x.log c; do echo $name >$name; done
    git add -A; echo '*.log' >.gitignore; git add .gitignore; git commit -qm base";

/// `$p` and `$q` are paths, `$d` is the folder of the first, and `$n` is new each time. Any of these may fail.
const CHANGES: [&str; 32] = [
    "mkdir -p $d; echo $n >$p",
    "mkdir -p $d; echo $n >$p",
    "echo $n >>$p",
    "rm -rf $p",
    "sed -i y/ab/ba/ $p",
    "cp $p ../copy; cat ../copy >$p",
    "git stash -q; echo $n >$p; git commit -qam $n; git stash pop",
    "git checkout -q --orphan o$n",
    "git pack-refs --all",
    "rm -rf $p; mkdir -p $p",
    "rm -rf $p; mkdir -p $p/a; echo $n >$p/a/b",
    "rm -rf $p; echo $n >$p",
    "rm -rf $p; ln -s $q $p",
    "mv -T $p $q",
    "mv -T $p ../away; echo $n >../away/a; mv -T ../away $q",
    "chmod u+x $p",
    "git add -A $p",
    "git add -f $p",
    "git add -N $p",
    "git rm -rq --cached $p",
    "git commit -qam $n",
    "git reset -q --soft HEAD~",
    "git reset -q --hard",
    "git stash -qu",
    "git update-index --assume-unchanged $p",
    "git update-index --skip-worktree $p",
    "basename $q >>$d/.gitignore",
    "echo \"!$(basename $q)\" >$d/.gitignore",
    "echo $q >.git/info/exclude",
    "git config core.fileMode false",
    "git init -q $p; git -C $p commit -q --allow-empty -m $n",
    "rm -rf $p/.git",
];

fn path() -> impl Strategy<Value = String> {
    proptest::collection::vec(select(&["a", "a", "b", "b", "c", "x.log"][..]), 1..=3)
        .prop_map(|parts| parts.join("/"))
}

fn change() -> impl Strategy<Value = String> {
    let script = |(change, p, q, n): (&str, String, String, u16)| {
        format!("p={p} q={q} n={n}; d=$(dirname $p); ({change}) 2>/dev/null || true")
    };
    (select(&CHANGES[..]), path(), path(), any::<u16>()).prop_map(script)
}

fn survey(
    repository: &ScratchRepository,
    survey_cache: &SurveyCache,
    watch: bool,
) -> (Snapshot, bool) {
    let settings = Settings {
        watch,
        max_folder_files: 2,
        ..Settings::default()
    };
    let mut worktree = Worktree::enter(repository.git(), &settings, survey_cache).unwrap();
    (
        worktree.survey(Look::Checkpoint).unwrap().snapshot,
        worktree.is_watched(),
    )
}

fn config() -> ProptestConfig {
    let given = |name: &str| std::env::var_os(name).is_some();
    let default = ProptestConfig {
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    ProptestConfig {
        cases: if given("PROPTEST_CASES") {
            default.cases
        } else {
            30
        },
        rng_seed: if given("PROPTEST_RNG_SEED") {
            default.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        ..default
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn watched_snapshots_equal_scanned_ones(turns in proptest::collection::vec(proptest::collection::vec(change(), 1..4), 1..12)) {
        let (repository, survey_cache) = (ScratchRepository::new(PROJECT), SurveyCache::default());
        survey(&repository, &survey_cache, true);
        for turn in turns {
            repository.sh(&turn.join("\n"));
            let (watched, is_watched) = survey(&repository, &survey_cache, true);
            prop_assert_eq!(is_watched, crate::system::reports_every_change(&repository.root));
            prop_assert_eq!(watched, survey(&repository, &SurveyCache::default(), false).0);
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs inotify")]
fn only_what_changed_is_looked_at_and_a_flood_falls_back_to_a_scan() {
    let (repository, survey_cache) = (
        ScratchRepository::new(&format!("{PROJECT}; ln c ../link")),
        SurveyCache::default(),
    );
    assert!(survey(&repository, &survey_cache, true).1);
    let changed = || {
        survey(&repository, &survey_cache, true)
            .0
            .files
            .into_keys()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    // No event tells of a write through a link from outside, so it shows whether there was a scan.
    repository.sh("echo unseen >../link; echo seen >a/b");
    assert_eq!(changed(), ["a/b"]);
    repository.sh("touch {1..6000}; rm {1..6000}");
    assert_eq!(changed(), ["a/b", "c"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs inotify")]
fn ignored_folders_are_not_watched() {
    let repository = ScratchRepository::new(&format!(
        "{PROJECT}; mkdir -p x.log/deep new/deep; touch x.log/deep/a"
    ));
    let (settings, survey_cache) = (Settings::default(), SurveyCache::default());
    let mut worktree = Worktree::enter(repository.git(), &settings, &survey_cache).unwrap();
    worktree.survey(Look::Checkpoint).unwrap();
    let watched = worktree.surveyor.scanner.watched_folders();
    assert_eq!(watched, ["", "a", "a/a", "b", "b/b", "new", "new/deep"]);
}

//! Holds our reading and writing of the index to git's own.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};

use super::{Index, IndexChange, Slot};
use crate::git::{Git, RepoPath};
use crate::scratch_repository::ScratchRepository;

const FILES: &str = r#"mkdir -p a/b far; for name in a/b/c a/d a.x a0 far/f top $'odd\n\xff'; do echo "$name" >"$name"; done
    ln -s top link; chmod +x a/d; git add -A
    git update-index --add --cacheinfo "160000,$(git hash-object top),module"; git commit -qm base
    git update-index --assume-unchanged a0; echo new >a/new; git add -N a/new"#;

const LONG_PATH: &str = r#"git update-index --add --cacheinfo "100644,$(git hash-object top),$(printf 'long/%.0s' {1..900})x""#;

/// The flags of `git init`, and what gives the index its form.
const FORMS: [(&str, &str); 8] = [
    ("", "git reset -q a/new"),
    ("", "git update-index --skip-worktree top"),
    ("", LONG_PATH),
    (
        "",
        "git update-index --index-version 4 --untracked-cache; git status",
    ),
    (
        "",
        "git -c index.threads=2 -c index.skipHash=true update-index --force-write-index",
    ),
    (
        "",
        "git update-index --split-index; echo more >>top; git add top",
    ),
    (
        "",
        "git reset -q a/new; rm a/new; git sparse-checkout set --sparse-index a",
    ),
    (
        "--object-format=sha256",
        "git update-index --index-version 4",
    ),
];

fn each_form(test: impl Fn(&ScratchRepository, &Git, Index)) {
    for (flags, form) in FORMS {
        eprintln!("{flags} {form}");
        let repository = ScratchRepository::new(&format!("git init -q {flags}; {FILES}; {form}"));
        let git = repository.git();
        test(
            &repository,
            &git,
            git.read_index(repository.top.path()).unwrap(),
        );
    }
}

fn change_to(slot: Option<Slot>) -> IndexChange {
    slot.map_or(IndexChange::Remove, |slot| IndexChange::Set(slot, None))
}

/// As `git ls-files -svz` prints it.
fn listing(index: &Index) -> BString {
    let line = |(
        path,
        Slot {
            entry,
            assume_unchanged,
            skip_worktree,
            ..
        },
    ): (RepoPath, Slot)| {
        let tag = if skip_worktree { 'S' } else { 'H' };
        let tag = if assume_unchanged {
            tag.to_ascii_lowercase()
        } else {
            tag
        };
        [
            format!("{tag} {:o} {} 0\t", entry.mode, entry.id).as_bytes(),
            path.as_bytes(),
            b"\0",
        ]
        .concat()
    };
    index
        .slots(&(0..index.starts.len()).collect::<Vec<_>>())
        .flat_map(line)
        .collect()
}

#[test]
fn reads_what_git_lists() {
    each_form(|repository, _, index| {
        assert_eq!(
            listing(&index),
            repository.sh("git ls-files -svz").as_bstr()
        );
        assert_eq!(
            index.submodules().map(|(path, _)| path).collect::<Vec<_>>(),
            [RepoPath::new("module")]
        );
        assert!(
            index.has_entries_inside(&RepoPath::new("a/b"))
                && !index.has_entries_inside(&RepoPath::new("a/d"))
        );
    });
}

#[test]
fn writes_what_git_would() {
    each_form(|repository, git, index| {
        let entry = index.slot(&RepoPath::new("a.x")).unwrap().entry;
        let changes = [
            ("a/b/c", None),
            ("a/d", Some(&entry)),
            ("a/e/f", Some(&entry)),
            ("zz", Some(&entry)),
        ];
        let change = |(path, entry): (&str, Option<&super::Entry>)| {
            (
                RepoPath::new(path),
                change_to(entry.cloned().map(Slot::from)),
            )
        };
        git.write_index(
            &index,
            &changes.map(change).into(),
            &git.git_dir.join("ours"),
        )
        .unwrap();

        let describe = "git ls-files -svz; git ls-files --sparse; git write-tree; git status --porcelain=v2 -z; head -c8 .git/index";
        let add = ["a/d", "a/e/f", "zz"]
            .map(|path| format!("--cacheinfo 100644,{},{path}", entry.id))
            .join(" ");
        let theirs = repository.sh(&format!(
            "git update-index --add {add} --force-remove a/b/c; {describe}"
        ));
        let ours = repository.sh(&format!(
            "mv .git/ours .git/index; git fsck --no-dangling >&2; {describe}"
        ));
        assert_eq!(ours.as_bstr(), theirs.as_bstr());

        let changed = git
            .read_index(repository.top.path())
            .unwrap()
            .differences(&index);
        assert_eq!(changed, changes.map(|(path, _)| RepoPath::new(path)));
    });
}

#[test]
fn a_rewrite_does_not_hide_an_edit_made_in_the_indexs_own_second() {
    let repository = ScratchRepository::new(
        "git init -q; git config core.trustctime false; echo one >file; touch -d 2020-01-01 file; git add file
        git commit -qm base; echo two >file; touch -d 2020-01-01 file .git/index",
    );
    let git = repository.git();
    git.write_index(
        &git.read_index(repository.top.path()).unwrap(),
        &BTreeMap::new(),
        &git.git_dir.join("ours"),
    )
    .unwrap();
    assert_eq!(
        repository
            .sh("mv .git/ours .git/index; git diff --name-only")
            .as_bstr(),
        "file\n"
    );
}

#[test]
fn an_index_that_is_cut_short_is_refused_or_loses_only_extensions() {
    each_form(|_, git, _| {
        let bytes = std::fs::read(git.index_file()).unwrap();
        let whole = listing(&Index::parse(bytes.clone(), git.id_length).unwrap());
        for cut in (0..bytes.len())
            .filter_map(|length| Index::parse(bytes[..length].to_vec(), git.id_length))
        {
            assert_eq!(listing(&cut), whole);
        }
    });
}

#[test]
fn a_large_index_is_written_whole_and_its_differences_are_gits() {
    const ENTRIES: usize = 30_000;
    let repository = ScratchRepository::new(&format!(
        r#"git init -q; for text in one two; do echo $text >$text; done; git add one two; id=$(git hash-object one)
        seq -f "100644 $id	folder/file%05g" 0 {} | git update-index --index-info; git commit -qm base"#,
        ENTRIES - 1
    ));
    let git = repository.git();
    let read = || git.read_index(repository.top.path()).unwrap();
    let before = read();
    let other = before.slot(&RepoPath::new("two"));
    // Squares lie at every distance from one another, and from the start of a stretch.
    let squares = (0..).map(|n| n * n).take_while(|square| *square < ENTRIES);
    let change = |(nth, number): (usize, usize)| {
        let (suffix, slot) = match nth % 3 {
            0 => ("", None),
            1 => ("", other.clone()),
            _ => ("-new", other.clone()),
        };
        let path = RepoPath::new(format!("folder/file{number:05}{suffix}"));
        (path, change_to(slot))
    };
    let changes: BTreeMap<_, _> = squares.enumerate().map(change).collect();
    git.write_index(&before, &changes, &git.git_dir.join("ours"))
        .unwrap();

    let staged = repository
        .sh("mv .git/ours .git/index; git fsck --no-dangling >&2; git diff --cached --name-only --no-renames");
    let staged: Vec<_> = staged.lines().map(RepoPath::new).collect();
    assert_eq!(staged, changes.into_keys().collect::<Vec<_>>());
    assert_eq!(read().differences(&before), staged);
    assert_eq!(before.differences(&read()), staged);
}

/// It reports the paths in `../reported`. Any other change stays unseen, so a wrong note shows.
const MONITOR: &str = r#"touch ../reported; printf '#!/bin/sh\nprintf "token\\0"; cat ../reported\n' >../monitor
    chmod +x ../monitor; git config core.fsmonitor "$PWD/../monitor""#;

/// Takes `a/b/f3` out of the index and puts `a/loose` in, with no change on the disk. Gives the repository with the
/// index that git writes for that in place, and ours as `.git/ours`.
fn rewritten_by_both(setup: &str) -> ScratchRepository {
    let repository = ScratchRepository::new(&format!(
        "git init -q; mkdir -p a/b far/off; for n in $(seq 99); do echo $n | tee a/b/f$n >far/off/f$n; done
        git add -A; git commit -qm base; echo 1 | tee a/loose >far/loose; echo edit | tee -a a/b/f1 >>far/off/f70
        find . -name .git -prune -o -exec touch -d 2020-01-01 {{}} +; {setup}; git status; git status"
    ));
    let git = repository.git();
    let index = git.read_index(repository.top.path()).unwrap();
    let added = index.slot(&RepoPath::new("a/b/f1"));
    let changes = [("a/b/f3", None), ("a/loose", added)];
    let changes = changes.map(|(path, slot)| (RepoPath::new(path), change_to(slot)));
    git.write_index(&index, &changes.into(), &git.git_dir.join("ours"))
        .unwrap();
    repository.sh(
        "git update-index --add --cacheinfo 100644,$(git rev-parse :a/b/f1),a/loose --force-remove a/b/f3",
    );
    repository
}

fn assert_same_answer(repository: &ScratchRepository, script: &str) -> BString {
    let script = format!("export GIT_OPTIONAL_LOCKS=0; {script}");
    let theirs = repository.sh(&script);
    let ours = repository.sh(&format!("export GIT_INDEX_FILE=.git/ours; {script}"));
    assert_eq!(ours.as_bstr(), theirs.as_bstr());
    ours.into()
}

#[test]
fn the_untracked_cache_stays_true_and_spares_git_the_same_folders() {
    for form in ["true", "git update-index --split-index"] {
        let repository = rewritten_by_both(&format!("git config core.untrackedCache true; {form}"));
        let status = assert_same_answer(&repository, "git status --porcelain");
        assert!(status.contains_str("?? a/b/f3") && !status.contains_str("?? a/loose"));
        let opened = "GIT_TRACE2_PERF=1 git status 2>&1 | grep -o 'opendir:[0-9]*'";
        assert_eq!(assert_same_answer(&repository, opened), "opendir:3\n");
    }
}

#[test]
fn the_monitors_note_vouches_for_the_same_entries_as_gits() {
    for form in ["true", "git update-index --split-index"] {
        let repository = rewritten_by_both(&format!("{MONITOR}; {form}"));
        let unchecked = assert_same_answer(&repository, "git ls-files -f | grep ^H");
        assert_eq!(unchecked, "H a/b/f1\nH a/loose\nH far/off/f70\n", "{form}");
        repository.sh(r"echo later >>far/off/f9; printf 'far/off/f9\0' >../reported");
        let status = assert_same_answer(&repository, "git status --porcelain");
        assert!(status.contains_str(" M far/off/f9\n"));
    }
}

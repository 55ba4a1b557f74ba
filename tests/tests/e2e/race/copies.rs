use super::*;

#[test]
fn a_racer_has_copies_that_lead_nowhere_into_the_first_worktree() {
    let mut lab = drifted();
    lab.sh(
        "touch -d 2001-02-03 deps/lib; ln -s $PWD/a deps/absolute; ln -s lib deps/relative
            echo far > ../far; ln -s ../../far deps/outside; mkfifo deps/pipe",
    );
    lab.env
        .insert("VIRTUAL_ENV".into(), lab.repo.join("deps").into());
    lab.env.insert("CARGO_TARGET_DIR".into(), "/shared".into());
    let racer = "set -ex; cat > ~/packet; test $VIRTUAL_ENV = $PWD/deps; test -z \"$CARGO_TARGET_DIR\"
                 test $(date -r deps/lib +%Y) = 2001; grep -q far deps/outside
                 echo spoilt > deps/relative; echo fixed > deps/absolute; chmod 500 deps; pwd > ~/folder";
    let words = format!("See {}/b.", lab.repo.display());
    let ran = race_with(&lab, &[&words], CHECK, &[racer]);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert_eq!(lab.sh("cat deps/lib"), "v1");
    let packet = lab.sh("cat ~/packet");
    assert!(
        packet.contains(&format!("See {}/b.", lab.sh("cat ~/folder"))),
        "{packet}"
    );
    assert!(
        packet.contains(CHECK) && !packet.contains(lab.repo.to_str().unwrap()),
        "{packet}"
    );
}

#[test]
fn the_include_file_or_else_the_limit_chooses_the_ignored_files() {
    let lab = drifted();
    lab.sh("printf '.env\\ncache\\n' >> .git/info/exclude; echo key > .env; mkdir cache; seq 9999 > cache/big; echo x > deps/other");
    lab.configure("race.max_copy_size = '1 KiB'");
    let list = "find .env cache deps -type f 2>/dev/null | sort > ~/found";
    let ran = lab.run(&[&arguments(CHECK, &[list])[..], &["--yes"]].concat());
    assert!(ran.stderr.contains("1 path left out"), "{ran:?}");
    assert_eq!(lab.sh("cat ~/found"), ".env\ndeps/lib\ndeps/other");

    lab.sh("printf '\\xef\\xbb\\xbfcache/\\r\\n\\r\\n# Mine\\r\\ndeps/lib\\r\\njunk\\r\\n' > .worktreeinclude");
    race_with(&lab, &[], CHECK, &[&format!("{list}; ls junk >> ~/found")]);
    assert_eq!(lab.sh("cat ~/found"), "cache/big\ndeps/lib");
}

#[test]
fn a_submodules_files_are_there_and_its_repository_is_not() {
    let lab = Lab::new();
    lab.sh("git init -q ../lib; (cd ../lib; echo code > f; git add f; git commit -qm lib)
            git init -q; echo base > a; git add a; git submodule -q add ../lib; git commit -qm base");
    turn(&lab, "Fix a.", "echo wrong > a");
    won(
        &lab,
        &["grep -q code lib/f && test ! -e lib/.git && echo fixed > a"],
    );
    assert_eq!(
        lab.sh("git status --short; git -C lib status --short"),
        "M a"
    );
}

#[test]
fn neither_the_setups_files_nor_the_checks_are_a_racers_work() {
    let lab = drifted();
    lab.configure("race.setup = 'echo made > generated'");
    let racers = ["test -e generated && echo worse > a", "true"];
    let report = race_with(&lab, &[], "echo x > report; rm a; false", &racers).json();
    assert_eq!(column(&report, "files"), json!([["a"], []]));
    let patch = patch_of(&lab, &report["racers"][0]["backup"]);
    assert!(
        patch.contains("+worse") && !patch.contains("report") && !patch.contains("generated"),
        "{patch}"
    );
    won(&lab, &["echo fixed > a"]);
    assert_eq!(lab.sh("git status --short"), "M a\n?? notes");
}

#[test]
fn a_setup_that_fails_stops_the_race_before_any_racer_runs() {
    let lab = drifted();
    lab.configure("race.setup = 'echo offline; exit 3'");
    let error = race_with(&lab, &[], CHECK, &["touch ~/raced"]).json()["error"].take();
    assert_eq!(error["message"], "The setup command exited with 3: offline");
    assert_eq!(lab.sh("ls ~"), "");
}

#[test]
fn a_kept_test_that_the_attempt_committed_is_there() {
    let lab = drifted();
    turn(
        &lab,
        "Test it.",
        "echo 'grep -q fixed a' > t.sh; git add t.sh; git commit -qm test",
    );
    let ran = race_with(&lab, &["--keep", "t.sh"], "sh t.sh", &["echo fixed > a"]);
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn a_check_that_names_the_worktree_from_home_or_by_a_link_runs_in_the_copy() {
    let mut lab = drifted();
    lab.sh("ln -s $PWD ~/project");
    lab.env
        .insert("PWD".into(), lab.home.join("project").into());
    let check = "cd ~/project && grep -q fixed a $HOME/project/b";
    let report = race_with(&lab, &[], check, &["echo fixed > a", "echo fixed > b"]).json();
    assert_eq!(column(&report, "outcome"), json!(["passed", "passed"]));
}

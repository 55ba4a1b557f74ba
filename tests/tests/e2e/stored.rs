//! What each release stored opens in this one. `tests/stored/make` says what is in the repositories.

use pi_refactor_tests::{Lab, workspace};

fn each_format(check: impl Fn(&Lab)) {
    each_format_but(&[], check);
}

fn each_format_but(left_out: &[&str], check: impl Fn(&Lab)) {
    let files = workspace()
        .join("tests/stored")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let archives: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|it| it == "gz"))
        .filter(|path| !left_out.iter().any(|name| path.ends_with(name)))
        .collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let lab = Lab::new();
        lab.configure("[checkpoints]\nmax_age = \"5000w\"\n");
        assert!(
            lab.command("tar")
                .args(["--no-same-owner", "-xpzf"])
                .arg(archive)
                .status()
                .unwrap()
                .success()
        );
        lab.sh("git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now");
        check(&lab);
    }
}

#[test]
fn a_backup_comes_back_exactly() {
    each_format(|lab| {
        lab.ask(&["undo", "--yes"]);
        let files =
            lab.sh("cat code staged flagged intended private/file odd* notes .env; readlink link");
        assert_eq!(
            files,
            "turn\ndisk\nhidden\nintent\nprivate\nodd\nmine\nsecret\ncode"
        );
        assert_eq!(
            lab.sh("test ! -e gone; stat -c %a private private/file"),
            "700\n600"
        );
        assert_eq!(
            lab.sh("git log -1 --format=%s; git show :staged; git ls-files -v flagged; git status -s intended"),
            "attempt\nindex\nh flagged\n A intended"
        );
    });
}

#[test]
fn a_packet_and_its_evidence_are_there_without_the_transcript() {
    each_format(|lab| {
        let shown = lab.run(&["recover", "show", "latest"]).stdout;
        assert!(
            shown.contains("> Fix the build.") && shown.contains("> Keep the API."),
            "{shown}"
        );
        let evidence = lab.ask(&["evidence", "T1", "--session", "first"]);
        assert!(
            evidence["output"]
                .as_str()
                .unwrap()
                .starts_with("ld: error: boom"),
            "{evidence}"
        );
    });
}

#[test]
fn bases_and_checkpoints_can_be_gone_to() {
    each_format(|lab| {
        for (session, number, code) in [
            ("first", "1", "turn"),
            ("second", "1", "later"),
            ("first", "0", "base"),
        ] {
            lab.ask(&["rewind", number, "--session", session, "--yes"]);
            assert_eq!(lab.sh("cat code notes"), format!("{code}\nmine"));
        }
    });
}

#[test]
fn turns_still_tell_the_agents_changes_from_the_users() {
    each_format_but(&["format-1.tar.gz"], |lab| {
        lab.ask(&["refactor", "--session", "turns", "--yes"]);
        assert_eq!(
            lab.sh("test ! -e litter; paste -sd ' ' both"),
            "1 2 3 4 5 6 7 8 user"
        );
    });
}

#[test]
fn steps_still_bring_back_ignored_files_and_branches() {
    each_format_but(&["format-1.tar.gz", "format-1-0.3.0.tar.gz"], |lab| {
        lab.ask(&["refactor", "--session", "steps", "--yes"]);
        assert_eq!(
            lab.sh("cat .env.local many/*; ls many | wc -l; git branch --list spare"),
            "key\nuser\n300\n  spare"
        );
    });
}

#[test]
fn a_store_takes_the_present_format_so_that_no_earlier_release_misreads_it() {
    each_format(|lab| {
        lab.ask(&["checkpoint"]);
        assert_eq!(lab.sh("cat .git/pi-refactor/format"), "2");
    });
}

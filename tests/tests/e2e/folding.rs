//! File systems that ignore case and Unicode normalisation, as macOS's does. `tests/folding-fs` imitates one.

use std::process::Command;

use pi_refactor_tests::{Lab, Ran, workspace};
use serde_json::{Value, json};

use crate::socket::Wire;

const INSIDE: &str = "PI_REFACTOR_TEST_FOLDS";

const PROJECT: &str = "git init -q --template=; mkdir -p Tools/Deep; echo '*.log' >.gitignore
    for name in Readme.md caf\u{e9} Tools/run Tools/Deep/x; do echo $name >$name; done
    git add -A; git commit -qm base; echo mine >Notes";

/// GNU `mv` will not change a name's case in one step.
pub(crate) const RESPELL: &str = r#"respell() { mv "$1" between; mv between "$2"; }
    git_respell() { git mv "$1" between; git mv between "$2"; }"#;

pub(crate) fn is_folding() -> bool {
    std::env::var_os(INSIDE).is_some()
}

/// Runs the calling test again with its labs on such a file system, and `test` only there.
pub(crate) fn on_folding_fs(variables: &[(&str, &str)], test: impl FnOnce()) {
    if is_folding() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut again = Command::new(workspace().join("tests/folding-fs/run"));
    again.arg(std::env::current_exe().unwrap());
    again.args([&name, "--exact", "--include-ignored", "--nocapture"]);
    let ran = Ran::from(
        again
            .env(INSIDE, "1")
            .envs(variables.iter().copied())
            .output()
            .unwrap(),
    );
    println!("{}", ran.stdout);
    assert!(ran.stdout.contains("ok. 1 passed"), "{}", ran.stderr);
}

fn started(before: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(&format!("{RESPELL}\n{PROJECT}\n{before}"));
    lab.ask(&["start", "--session", "s"]);
    lab
}

fn restart(lab: &Lab, more: &[&str]) -> Value {
    lab.ask(&[&["refactor", "--yes", "--session", "s"], more].concat())
}

/// A restart, an undo and a redo each end in the exact state, names included.
fn play(before: &str, attempt: &str) {
    let lab = started(before);
    let base = lab.state();
    lab.sh(&format!("{RESPELL}\n{attempt}"));
    let drifted = lab.state();
    assert_ne!(drifted, base, "{attempt}");
    let warnings = restart(&lab, &[])["warnings"].to_string();
    assert!(
        !warnings.contains("Another program") && !warnings.contains("are one file"),
        "{attempt}: {warnings}"
    );
    assert_eq!(lab.state(), base, "restart after {before}; {attempt}");
    for expected in [drifted, base] {
        let warnings = lab.ask(&["undo", "--yes"])["warnings"].to_string();
        assert!(!warnings.contains("are one file"), "{attempt}: {warnings}");
        assert_eq!(lab.state(), expected, "undo after {before}; {attempt}");
    }
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn a_rename_of_case_or_normalisation_is_taken_back() {
    on_folding_fs(&[], || {
        for before in ["echo mine >>Readme.md", "git config core.ignoreCase false"] {
            for attempt in [
                "git_respell Readme.md README.md; echo drift >>README.md",
                "git_respell Readme.md README.md; git_respell Tools tools; git commit -qam renamed",
                "respell Readme.md README.md; respell Notes NOTES; respell caf\u{e9} cafe\u{301}",
                "respell Tools TOOLS; echo new >TOOLS/new; respell caf\u{e9} CAF\u{c9}",
                "rm -r Tools Readme.md; echo file >tools; mkdir readme.md; echo x >readme.md/x",
            ] {
                play(before, attempt);
            }
        }
    });
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn a_spelling_that_was_not_gits_at_the_base_comes_back() {
    on_folding_fs(&[], || {
        let before = "respell Tools tools; respell Readme.md README.md";
        play(before, "echo drift | tee -a README.md >>tools/run");
        play(before, "rm -r tools; respell README.md Readme.md");
    });
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn letters_fold_as_the_file_system_folds_them() {
    on_folding_fs(&[], || {
        let before = "for name in sinir ma\u{df}e \u{3bf}\u{3c2}; do echo $name >$name; done; git add -A; git commit -qm more";
        play(before, "echo another word >s\u{131}n\u{131}r");
        play(
            before,
            "git_respell ma\u{df}e MASSE; git_respell \u{3bf}\u{3c2} \u{39f}\u{3a3}",
        );
    });
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn what_stays_stays_under_any_spelling() {
    on_folding_fs(&[], || {
        let lab = started("echo '/Secret' >>.gitignore; echo key >Secret");
        lab.sh(&format!(
            "{RESPELL}; git_respell Tools tools; echo built >tools/out.log; respell Secret SECRET; git checkout .gitignore
            echo kept | tee -a Readme.md >>caf\u{e9}"
        ));
        restart(&lab, &["--keep", "README.MD", "--keep", "cafe\u{301}"]);
        assert_eq!(
            lab.sh("ls -d T*/*; ls -d S*; cat SECRET"),
            "Tools/Deep\nTools/out.log\nTools/run\nSECRET\nkey"
        );
        assert_eq!(lab.sh("tail -qn1 Readme.md caf\u{e9}"), "kept\nkept");

        lab.sh("echo later >Readme.md");
        lab.ask(&["recover", "restore", "latest", "--yes", "--", "TOOLS"]);
        assert_eq!(lab.sh("ls -d t*/run; cat Readme.md"), "tools/run\nlater");
    });
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn names_that_collide_in_the_target_are_reported_or_refused() {
    on_folding_fs(&[], || {
        let commit_with = |path| {
            format!(
            "git -c core.ignoreCase=false update-index --add --cacheinfo 100644,$(echo twin | git hash-object -w --stdin),{path}
            git commit -qm twin; git rev-parse HEAD; git reset -q HEAD~"
        )
        };
        let lab = started("");
        let before = lab.state();
        let base = format!("BASE={}", lab.sh(&commit_with("tools")));
        assert_eq!(
            lab.ask_error(3, &["refactor", "--yes", &base])["code"],
            "names_collide"
        );
        assert_eq!(lab.state(), before);

        let base = format!("BASE={}", lab.sh(&commit_with("README.md")));
        let warnings = restart(&lab, &[&base])["warnings"].to_string();
        assert!(
            warnings.contains("Readme.md and README.md are one file"),
            "{warnings}"
        );
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.state(), before);
    });
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn a_file_of_the_users_that_collides_with_one_of_the_base_is_reported() {
    on_folding_fs(&[], || {
        let lab = started("");
        let mut wire = Wire::connect(&lab);
        wire.hello(&lab);
        for (moment, then) in [
            ("prompt", "rm Notes; git rm -q Readme.md"),
            ("turn_end", "echo later | tee NOTES >README.md"),
            ("prompt", "echo drift >new"),
        ] {
            let mark = json!({ "cwd": lab.repo, "session": "s", "moment": moment });
            assert!(wire.call("checkpoint", mark)["error"].is_null());
            lab.sh(then);
        }
        let warnings = restart(&lab, &[])["warnings"].to_string();
        assert_eq!(warnings.matches("are one file").count(), 2, "{warnings}");
        assert_eq!(lab.sh("cat notes readme.md"), "later\nlater");
    });
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn a_move_needs_neither_hard_links_nor_exclusive_renames() {
    on_folding_fs(&[("LIKE_EXFAT", "1")], || {
        play(
            "",
            "git_respell Readme.md README.md; git commit -qam renamed; echo x | tee new >Tools/run",
        );
    });
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "needs a file system that minds case")]
fn git_may_wrongly_think_that_case_is_ignored() {
    play(
        "git config core.ignoreCase true",
        "mv Readme.md README.md; echo new >Tools/RUN",
    );
}

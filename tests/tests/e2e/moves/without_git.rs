//! Plain folders and jj workspaces.

use pi_refactor_tests::{Lab, wait_until};

const START: [&str; 3] = ["start", "--session", "s"];
const RESTART: [&str; 2] = ["refactor", "--yes"];
const UNDO: [&str; 2] = ["undo", "--yes"];

/// Every name, mode and byte.
fn picture(lab: &Lab) -> String {
    lab.sh("find . -name .jj -prune -o -name .git -prune -o -printf '%p %m %l\\n' -type f -exec cksum {} + | sort")
}

fn plain_folder() -> Lab {
    let lab = Lab::new();
    lab.sh(r"mkdir notes node_modules; printf 'draft\r\n' >paper; echo key >notes/key; chmod 600 notes/key; ln -s paper link");
    lab
}

#[test]
fn a_plain_folder_comes_back_and_gains_no_file() {
    let lab = plain_folder();
    let began = picture(&lab);
    assert_eq!(lab.ask_error(3, &["status"])["code"], "not_a_repository");
    lab.ask(&START);
    lab.sh("echo worse >paper; rm link notes/key; echo new >notes/new");
    let attempted = picture(&lab);
    lab.ask(&["-C", "notes", "refactor", "--yes"]);
    assert_eq!(
        (picture(&lab), lab.sh("ls -A | xargs")),
        (began, "link node_modules notes paper".into())
    );
    assert!(lab.run(&["recover", "diff"]).stdout.contains("+worse"));
    lab.ask(&UNDO);
    assert_eq!(picture(&lab), attempted);
    lab.ask(&["uninstall", "--purge", "--yes"]);
    assert_eq!(lab.sh("ls ../state/folders"), "");
}

#[test]
fn git_init_takes_over_a_plain_folders_session() {
    let lab = plain_folder();
    let began = picture(&lab);
    lab.ask(&START);
    lab.sh("echo worse >paper; git init -q; git add -A; git commit -qm first");
    let attempted = lab.state();
    lab.ask(&RESTART);
    assert_eq!(picture(&lab), began);
    lab.ask(&UNDO);
    assert_eq!(lab.state(), attempted);
    lab.ask(&["uninstall", "--purge", "--yes"]);
    assert_eq!(lab.sh("ls ../state/folders"), "");
}

#[test]
fn a_git_folder_that_came_and_went_takes_nothing_earlier_with_it() {
    let lab = plain_folder();
    let began = picture(&lab);
    lab.ask(&START);
    lab.sh("echo worse >paper; git init -q");
    lab.ask(&["checkpoint"]);
    lab.sh("rm -rf .git");
    lab.ask(&RESTART);
    assert_eq!(picture(&lab), began);
}

#[test]
fn a_folder_past_the_limits_is_refused_aloud_once_and_hides_none_inside_it() {
    for limit in ["max_folder_files = 2", "max_plain_folder_size = 8"] {
        let lab = plain_folder();
        lab.configure(&format!("[capture]\n{limit}"));
        assert_eq!(lab.ask_error(3, &START)["code"], "folder_too_large");
        assert_eq!(
            lab.ask_error(3, &["checkpoint"])["code"],
            "not_a_repository"
        );
        lab.ask(&["-C", "notes", "start"]);
    }
}

#[test]
fn the_home_folder_and_those_above_it_are_refused() {
    let lab = Lab::new();
    assert_eq!(
        lab.ask_error(3, &["-C", "../home", "start"])["code"],
        "home_folder"
    );
    assert_eq!(
        lab.ask_error(3, &["-C", "..", "start"])["code"],
        "not_a_repository"
    );
    lab.sh("git init -q --bare");
    assert_eq!(lab.ask_error(3, &START)["code"], "not_a_repository");
}

#[test]
fn an_idle_folders_store_expires_unless_it_has_a_backup() {
    let lab = Lab::new();
    lab.sh("mkdir idle restarted busy");
    for folder in ["idle", "restarted", "busy"] {
        lab.ask(&["-C", folder, "start"]);
    }
    lab.ask(&["-C", "restarted", "refactor", "--yes"]);
    lab.sh("find ../state/folders -exec touch -d 2001-01-01 {} +");
    lab.ask(&["-C", "busy", "checkpoint"]);
    wait_until("one store is gone", || {
        lab.sh("ls ../state/folders | wc -l") == "2"
    });
    lab.ask(&["-C", "restarted", "undo", "--yes"]);
    lab.ask(&["-C", "busy", "timeline"]);
}

#[test]
fn a_deleted_git_folder_is_said_to_have_taken_the_backups() {
    let lab = super::started("");
    lab.sh("rm -rf .git");
    assert!(
        lab.ask_error(3, &UNDO)["hint"]
            .to_string()
            .contains("went with")
    );
    lab.ask(&["checkpoint", "--session", "s"]);
    assert!(
        lab.ask(&RESTART)["warnings"]
            .to_string()
            .contains("went with it")
    );
}

fn with_jj() -> Lab {
    let mut lab = Lab::with_newest_tools();
    lab.env.extend([
        ("JJ_USER".into(), "T".into()),
        ("JJ_EMAIL".into(), "t@example.com".into()),
    ]);
    lab.sh("git init -q; echo base | tee a >b; git add -A; git commit -qm base; echo inner >.git/info/exclude
        jj git init --colocate; echo mine >notes");
    lab
}

fn restart_and_undo_under_jj(lab: &Lab, checkout: &str) {
    let began = picture(lab);
    lab.ask(&START);
    lab.sh("echo agent >a; echo new >new; jj commit -m wip; rm b; jj status");
    let owned =
        format!("cd {checkout}; cksum .git/HEAD .git/index; git for-each-ref refs/heads refs/jj");
    let attempted = (picture(lab), lab.sh(&owned));
    lab.ask(&RESTART);
    assert_eq!((picture(lab), lab.sh(&owned)), (began, attempted.1.clone()));
    lab.ask(&UNDO);
    assert_eq!((picture(lab), lab.sh(&owned)), attempted);
    lab.sh("jj status");
}

#[test]
#[cfg_attr(not(has_jj), ignore = "needs jj")]
fn beside_jj_only_files_move() {
    restart_and_undo_under_jj(&with_jj(), ".");
}

#[test]
#[cfg_attr(not(has_jj), ignore = "needs jj")]
fn a_jj_workspace_inside_the_checkout_moves_alone() {
    let mut lab = with_jj();
    lab.sh("jj workspace add inner; echo mine >>a");
    lab.repo.push("inner");
    restart_and_undo_under_jj(&lab, "..");
    assert_eq!(lab.sh("cat ../a ../notes"), "base\nmine\nmine");
}

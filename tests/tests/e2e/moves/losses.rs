//! What the base left uncaptured cannot come back, so a move names it.

use super::*;

const UNCAPTURED: &str =
    "seq 999 >big; mkdir photos out; touch photos/{1..4} out/built; echo key >key.tmp
    git init -q nested";

fn with_uncaptured() -> Lab {
    let lab = project(UNCAPTURED);
    lab.configure("[capture]\nmax_file_size = \"1 KB\"\nmax_folder_files = 3\n");
    lab.ask(&["start", "--session", "s"]);
    lab
}

/// The plan, the result and the packet must say the same.
fn lost(lab: &Lab, flags: &[&str]) -> Vec<String> {
    let of_losses = |reply: &Value| {
        let warnings = reply["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap());
        let losses =
            warnings.filter_map(|it| it.split_once(" since, and cannot be brought back: "));
        let losses =
            losses.map(|(fate, rest)| format!("{fate}: {}", rest.split(" (").next().unwrap()));
        losses.collect::<Vec<_>>()
    };
    let plan = lab.ask(&[&["refactor", "--dry-run", "--session", "s"], flags].concat());
    let moved = restart(lab, flags);
    assert_eq!(of_losses(&plan), of_losses(&moved));
    let packet = moved["packet"].as_str().unwrap();
    let told = packet
        .lines()
        .find(|it| it.contains("could not be brought back"));
    for loss in of_losses(&moved) {
        let mut paths = loss.split_once(": ").unwrap().1.split(", ");
        assert!(paths.all(|path| told.unwrap().contains(path)), "{packet}");
    }
    of_losses(&moved)
}

#[test]
fn what_was_deleted_is_named() {
    let lab = with_uncaptured();
    lab.sh("rm -rf big photos out key.tmp nested");
    assert_eq!(
        lost(&lab, &[]),
        [
            "Deleted or moved: nested",
            "Deleted or moved: key.tmp, out",
            "Deleted or moved: big, photos"
        ]
    );
}

#[test]
fn what_was_changed_is_named_but_for_ignored_folders_and_what_is_kept() {
    let lab = with_uncaptured();
    lab.sh("sleep 0.05; echo x | tee big photos/2 out/built >key.tmp");
    assert_eq!(
        lost(&lab, &["--keep", "big"]),
        ["Changed: key.tmp", "Changed: photos"]
    );
}

#[test]
fn what_is_as_it_was_is_not_named() {
    let lab = with_uncaptured();
    lab.sh("cat big photos/* key.tmp >top");
    assert_eq!(lost(&lab, &[]), [""; 0]);
}

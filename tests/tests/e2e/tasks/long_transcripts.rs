//! A long output is kept out of memory, and is whole wherever it is asked for.

use pi_refactor_tests::Lab;

use super::{Session, project};

const LOG: &str = "seq 40000; echo test dates ... FAILED; echo API_TOKEN=hunter2hunter2; seq 40000";

fn output_of(lab: &Lab, id: &str, session: &str) -> String {
    let found = lab.ask(&["evidence", id, "--session", session]);
    found["output"].as_str().unwrap().into()
}

#[test]
fn a_long_output_outlives_its_transcript_its_daemon_and_a_prune_of_its_restart() {
    let lab = project(&format!(
        "echo '{LOG}' >test.sh; git add -A; git commit -qm test"
    ));
    let wanted = lab.sh(LOG).replace("hunter2hunter2", "[masked]");
    let annexes = || lab.sh("ls .git/pi-refactor/annexes 2>/dev/null | wc -l");

    let mut first = Session::start(&lab, "first");
    first.turn("Make it pass.", "echo 1 >>a");
    first.turn("Check it.", "sh test.sh | cat");
    assert_eq!(
        (output_of(&lab, "T2", "first"), annexes()),
        (wanted.clone(), "0".into())
    );
    let restart = lab.ask(&["refactor", "--yes", "--session", "first"]);
    assert!(
        restart["packet"]
            .as_str()
            .unwrap()
            .contains("test dates ... FAILED")
    );

    lab.sh("rm ../first.jsonl");
    lab.ask(&["daemon", "stop"]);
    let mut second = Session::after(&lab, "second", &restart);
    second.turn("Try again.", "echo 2 >>a");
    assert_eq!(output_of(&lab, "T2", "second"), wanted);
    lab.ask(&["refactor", "--yes", "--session", "second"]);

    lab.ask(&["recover", "prune", "--yes", "--keep", "1"]);
    assert_eq!(output_of(&lab, "T2", "second"), wanted);
    assert_ne!(annexes(), "0");

    Session::start(&lab, "third").turn("Something else.", "echo 3 >>b");
    lab.ask(&["recover", "prune", "--yes", "--keep", "0", "--checkpoints"]);
    assert_eq!(annexes(), "0");
}

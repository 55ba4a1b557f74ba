use pi_refactor_tests::Lab;

#[test]
fn the_demo_restarts_and_undoes_and_leaves_nothing_behind() {
    let mut lab = Lab::new();
    lab.sh("mkdir ../tmp; git config --global commit.gpgSign true; git config --global gpg.program false");
    lab.configure("not even TOML");
    lab.env.insert("TMPDIR".into(), lab.top.join("tmp").into());
    lab.env
        .insert("PI_SESSION_ID".into(), "the user's own".into());
    let before = lab.sh("find .. | sort");

    let shown = lab.run(&["demo"]);
    assert_eq!(shown.status, Some(0), "{shown:?}");
    assert_eq!(shown.stdout.matches("Checked:").count(), 2);
    assert!(!shown.stdout.contains("warning:"), "{}", shown.stdout);

    let restart = lab.ask(&["demo"])["restart"].take();
    let packet = restart["packet"].as_str().unwrap();
    assert!(
        packet.contains("No new dependencies") && packet.contains("test_two_units"),
        "{packet}"
    );
    assert!(
        !packet.contains("has to be a stale regex cache"),
        "{packet}"
    );
    assert_eq!(restart["commit_count"], 1);
    assert_eq!(lab.sh("find .. | sort"), before);
}

//! `config.toml`.

use pi_refactor_tests::Lab;

#[test]
fn a_mistake_is_named_by_client_and_daemon_alike() {
    for (text, named) in [
        ("[capture]\nmax_file_sise = 1", "max_file_sise"),
        ("[compacter]\ncommand = 'x'", "compacter"),
        ("[daemon]\nidle_timeout = 'soon'", "idle_timeout"),
        ("[checkpoints]\nmax_age = '0d'", "max_age"),
        ("[packet]\nbudget = -1", "budget"),
    ] {
        let (cold, warm) = (Lab::new(), Lab::new());
        warm.ask(&["daemon", "start"]);
        for lab in [cold, warm] {
            lab.configure(text);
            let error = lab.ask_error(2, &["status"]);
            let message = error["message"].as_str().unwrap();
            assert!(
                message.contains("config.toml") && message.contains(named),
                "{message}"
            );
        }
    }
}

#[test]
fn an_edit_counts_at_once_however_the_file_was_saved() {
    let lab = Lab::new();
    lab.sh("git init -q; git commit -q --allow-empty -m base");
    lab.ask(&["start"]);
    lab.sh("echo 0123456789 >new");
    assert_eq!(
        lab.ask(&["refactor", "--dry-run"])["files"][0]["path"],
        "new"
    );
    lab.configure("\u{feff}[capture]\r\n\r\nmax_file_size = 5\r\n");
    assert_eq!(
        lab.ask(&["refactor", "--dry-run"])["left_in_place"][0]["path"],
        "new"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_home_of_its_own_it_uses_the_xdg_folders() {
    let mut lab = Lab::new();
    lab.env.remove("PI_REFACTOR_HOME");
    lab.env
        .insert("XDG_RUNTIME_DIR".into(), lab.top.join("run").into());
    let daemon = lab.ask(&["daemon", "start"]);
    assert_eq!(
        daemon["socket"],
        lab.top
            .join("run/pi-refactor/daemon.sock")
            .to_str()
            .unwrap()
    );
    assert_eq!(
        daemon["log_folder"],
        lab.home.join(".local/state/pi-refactor").to_str().unwrap()
    );
    lab.sh("mkdir -p ~/.config/pi-refactor; echo 'typo = 1' >~/.config/pi-refactor/config.toml");
    assert_eq!(lab.ask_error(2, &["status"])["code"], "bad_config");
}

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pi_refactor_protocol::Host;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::super::discover;
use super::write_database;
use crate::caller::Environment;

struct Home {
    folder: TempDir,
    worktree: PathBuf,
    environment: Environment,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let worktree = folder.path().join("my app");
        std::fs::create_dir_all(worktree.join("nested/.git")).unwrap();
        let mut environment = Environment::default();
        environment
            .variables
            .insert("HOME".into(), folder.path().into());
        Self {
            folder,
            worktree,
            environment,
        }
    }

    fn write(&self, path: &str, header: Value, second: u64) {
        let path = self.folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, format!("{header}\n")).unwrap();
        let file = std::fs::File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second))
            .unwrap();
    }

    fn pi(&self, id: &str, cwd: &Path, second: u64) {
        let path = format!(".pi/agent/sessions/-{}--/1_{id}.jsonl", dashed(cwd));
        self.write(
            &path,
            json!({ "type": "session", "id": id, "cwd": cwd }),
            second,
        );
    }

    fn codex(&self, home: &str, id: &str, source: &str, second: u64) {
        let header =
            json!({ "payload": { "id": id, "cwd": self.worktree, "thread_source": source } });
        self.write(
            &format!("{home}/sessions/2026/01/01/rollout-1-{id:0>36}.jsonl"),
            header,
            second,
        );
    }

    fn find(&self, host: Option<Host>, session: Option<&str>) -> Option<String> {
        discover(&self.worktree, host, session, &self.environment).map(|found| found.session)
    }
}

fn dashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(|c: char| !c.is_alphanumeric(), "-")
}

#[test]
fn the_newest_session_of_any_host_wins() {
    let home = Home::new();
    assert_eq!(home.find(None, None), None);
    home.pi("p", &home.worktree.join("src"), 1);
    assert_eq!(home.find(None, None).unwrap(), "p");
    home.codex(".codex", "x", "user", 2);
    assert_eq!(home.find(None, None).unwrap(), "x");
    home.write(
        &format!(".claude/projects/{}/c.jsonl", dashed(&home.worktree)),
        json!({ "cwd": home.worktree }),
        3,
    );
    assert_eq!(home.find(None, None).unwrap(), "c");

    let data = home.folder.path().join(".local/share/opencode");
    std::fs::create_dir_all(&data).unwrap();
    let database = write_database(&data.join("opencode.db"), "tui-undo");
    assert_eq!(home.find(None, None).unwrap(), "c");
    database
        .execute(
            "UPDATE session SET directory = ?1",
            [home.worktree.to_str()],
        )
        .unwrap();
    assert_eq!(
        home.find(None, None).unwrap(),
        "ses_d51e60a6cffeZBdakmzlwh5D78"
    );
    assert_eq!(home.find(Some(Host::Pi), None).unwrap(), "p");
}

#[test]
fn neighbours_nested_worktrees_and_sub_agents_count_only_by_name() {
    let home = Home::new();
    home.pi("own", &home.worktree, 1);
    home.pi("neighbour", &home.folder.path().join("my app 2"), 2);
    home.pi("nested", &home.worktree.join("nested"), 3);
    home.codex(".codex", "helper", "subagent", 4);
    assert_eq!(home.find(None, None).unwrap(), "own");
    assert_eq!(home.find(None, Some("neighbour")).unwrap(), "neighbour");
    assert_eq!(home.find(None, Some("neigh")), None);
}

#[test]
fn only_the_requesters_environment_says_where_to_look() {
    let mut home = Home::new();
    home.codex(".codex", "usual", "user", 2);
    home.codex("moved", "moved", "user", 1);
    home.environment
        .variables
        .insert("CODEX_HOME".into(), "~/moved".into());
    assert_eq!(home.find(None, None).unwrap(), "moved");
    home.environment.variables.clear();
    assert_eq!(home.find(None, None), None);
}

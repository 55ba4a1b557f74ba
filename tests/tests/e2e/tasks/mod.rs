//! A restart takes back the task, and only the task: whole conversations, with a user who goes on working.

mod after_moves;
mod beginning;
mod browse;
mod comes_back;
mod ignored_limits;
mod keep_files;
mod lessons;
mod long_transcripts;
mod model;
mod other_sessions;
mod outside;
mod packets;
mod reverts;
mod rewrites;
mod search;
mod session;
mod steps;
mod unwatched;
mod worktrees;

use pi_refactor_tests::Lab;
use serde_json::Value;

use self::session::Session;

const PROJECT: &str =
    "git init -q; seq 30 >poem; echo a >a; echo b >b; echo c >c; mkdir d; echo e >d/e
    echo '*.log' >.gitignore; git add -A; git commit -qm base";

const UPSTREAM: &str =
    "git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q
    git branch -qu origin/main; git clone -q ../remote ../teammate";

const PULL: &str = "(cd ../teammate; sed -i s/^20$/theirs/ poem; echo t >theirs; git add -A; git commit -qm theirs; git push -q)
    git pull -q --rebase --autostash";

fn project(more: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(&format!("{PROJECT}\n{more}"));
    lab
}

fn kinds(plan: &Value) -> Vec<&str> {
    let questions = plan["questions"].as_array().unwrap();
    questions
        .iter()
        .map(|it| it["kind"].as_str().unwrap())
        .collect()
}

/// Each choice's options, of the first question.
fn choices(plan: &Value) -> Vec<String> {
    let choices = plan["questions"][0]["choices"].as_array().unwrap();
    let words = |choice: &Value| -> Vec<String> {
        serde_json::from_value(choice["arguments"].clone()).unwrap()
    };
    choices.iter().map(|it| words(it).join(" ")).collect()
}

fn section<'a>(moved: &'a Value, name: &str) -> &'a str {
    let packet = moved["packet"].as_str().unwrap();
    let (_, rest) = packet.split_once(&format!("\n## {name}\n")).unwrap();
    rest.split("\n## ").next().unwrap()
}

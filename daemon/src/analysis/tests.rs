use super::scope::Scope;
use crate::trace::shell::steps;

#[test]
fn a_check_includes_another_only_if_it_runs_all_of_it() {
    let includes =
        |wide, narrow| Scope::of(&steps(wide)[0]).includes(&Scope::of(&steps(narrow)[0]));
    for (wide, narrow) in [
        ("cargo test", "cargo test -p parser dates -- --nocapture"),
        ("pytest", "uv run pytest -x tests/a.py -k dates"),
        ("go test ./...", "go test ./db -run TestA -v"),
        ("go test ./db/...", "go test ./db/"),
        (
            "go test -tags e2e -run TestA ./db",
            "go test -tags=e2e -run TestA_b ./db",
        ),
    ] {
        assert!(includes(wide, narrow) && !includes(narrow, wide), "{wide}");
    }
    for (one, other) in [
        ("cargo build", "cargo test"),
        ("cargo test", "cargo test --all-features"),
        ("make", "make test"),
        ("go test", "go test ./db"),
        ("go test ./...", "SLOW=1 go test ./db"),
        ("go test -run TestA", "go test -run 'TestA|TestB'"),
        ("npm run test", "npm run test:e2e"),
    ] {
        assert!(!includes(one, other), "{one}");
    }
}

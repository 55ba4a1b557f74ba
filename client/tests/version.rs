//! Having a test here also makes a bare `cargo test` build the binary that the end-to-end tests run.

use std::process::Command;

#[test]
fn prints_its_version() {
    let output = Command::new(env!("CARGO_BIN_EXE_pi-refactor"))
        .arg("--version")
        .env_clear()
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout).trim(),
        concat!("pi-refactor ", env!("CARGO_PKG_VERSION"))
    );
}

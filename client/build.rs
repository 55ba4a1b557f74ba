use std::env;

fn main() {
    // The adapters are embedded by folder, and Cargo would not notice a new file there.
    println!("cargo::rerun-if-changed=hosts");

    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_static = setting("FEATURE").contains("crt-static");
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !is_static {
        // Each hook starts this program, and each shared library adds to that. This stands in for libgcc_s.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}

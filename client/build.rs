fn main() {
    // The adapters are embedded by folder, and Cargo would not notice a new file there.
    println!("cargo::rerun-if-changed=hosts");
}

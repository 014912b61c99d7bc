fn main() {
    // `include_dir!` doesn't notice a file that is added to the folder.
    println!("cargo::rerun-if-changed=fixtures");
}

fn main() {
    // `include_dir!` doesn't notice a file that is added to the folder.
    println!("cargo::rerun-if-changed=fixtures");
    // The tests start the programs thousands of times, and relocating a debug build is half of a start.
    let is = |name, value| std::env::var(name).is_ok_and(|it| it == value);
    if is("PROFILE", "debug") && is("TARGET", "x86_64-unknown-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

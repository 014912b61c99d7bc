//! The program that `scripts/fuzz` builds. `FUZZ_PARSER` says which parser it feeds.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    onebit_pins::fuzz(&std::env::var("FUZZ_PARSER").unwrap(), input)
});

#[cfg(not(fuzzing))]
fn main() {
    eprintln!("run scripts/fuzz");
}

//! What must be true of our own parsers for any input. `scripts/fuzz` searches for input that breaks
//! it, and the tests try mangled samples.

use crate::{files, gate, git, impact, registry};

/// Panics if `input` shows a fault in the parser of this name.
pub fn fuzz(parser: &str, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match parser {
        "tables" => registry::fuzz::tables(&text),
        "converter" => registry::fuzz::converter(&text),
        "judges" => gate::fuzz::judges(&text),
        "file-pins" => files::fuzz::file_pins(&text),
        "cmake" => files::fuzz::cmake(&text),
        "builds" => files::fuzz::builds(&text),
        "headers" => impact::code::fuzz::headers(&text),
        "json" => files::fuzz::json(&text),
        "urls" => git::fuzz::urls(&text),
        _ => panic!("there is no parser `{parser}`"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    const SAMPLES: [(&str, &str); 15] = [
        ("tables", include_str!("../fixtures/llama.cpp/src/llama-arch.cpp")),
        ("tables", include_str!("../fixtures/llama.cpp/src/llama-model.cpp")),
        ("converter", include_str!("../fixtures/llama.cpp/conversion/qwen.py")),
        ("converter", include_str!("../fixtures/llama.cpp/gguf-py/gguf/constants.py")),
        ("judges", include_str!("../tests/samples/ops-ggml027-cpu-sqr.txt")),
        ("judges", include_str!("../tests/samples/bench.json")),
        ("judges", include_str!("../tests/samples/ctest-mixed.xml")),
        ("judges", include_str!("../tests/samples/kld-q8_0.txt")),
        ("file-pins", include_str!("../fuzz/seeds/file-pin")),
        ("cmake", include_str!("../fuzz/seeds/cmake")),
        ("builds", include_str!("../fuzz/seeds/makefile")),
        ("builds", include_str!("../fuzz/seeds/script")),
        ("headers", include_str!("../fuzz/seeds/header")),
        ("json", include_str!("../fuzz/seeds/json")),
        ("urls", include_str!("../fuzz/seeds/urls")),
    ];

    proptest! {
        #![proptest_config(crate::seeded(1024))]

        #[test]
        fn mangled_samples_break_no_parser(
            (parser, sample) in select(&SAMPLES[..]),
            edits in vec((any::<Index>(), 0..40_usize, "[ -~\n\té]{0,4}"), 0..4),
        ) {
            let mut bytes = sample.as_bytes().to_vec();
            for (place, length, noise) in edits {
                let start = place.index(bytes.len() + 1);
                bytes.splice(start..bytes.len().min(start + length), noise.into_bytes());
            }
            super::fuzz(parser, &bytes);
        }
    }
}

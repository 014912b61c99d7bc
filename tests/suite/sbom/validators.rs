//! Other people's validators accept the SBOMs.

use super::{Product, licence, licensed};

#[test]
fn both_formats_are_valid_whole_or_not() {
    let it = Product::new();
    let odd = licensed(&it.sandbox, "acme/odd", "GPL-3.0-only");
    odd.write("COPYING", licence("MIT", "Zoë <zoe@example.test>"));
    odd.commit("Add a licence");
    it.app.add_submodule("an odd one", &odd);
    it.app.replace(".gitmodules", &odd.url, odd.folder.to_str().unwrap());
    it.app.append("pins.toml", "[pins.'third_party/lib']\nlicense = 'MIT OR LicenseRef-Acme'\n");
    it.app.commit("Add odd pins");
    for (name, flag, code) in [("unread", "--offline", 2), ("whole", "", 0)] {
        it.app.run(&format!("sbom {flag} --out {name}.cdx.json")).exits(code);
        it.app.run(&format!("sbom {flag} --format spdx --out {name}.spdx.json")).exits(code);
    }
    let root = env!("CARGO_MANIFEST_DIR");
    let line = format!("'{root}/target/tools/python/bin/python3' '{root}/tests/validate_sbom.py'");
    it.app.shell(&format!("{line} *.cdx.json *.spdx.json")).exits(0).says("4 valid");

    it.app.replace(
        "whole.cdx.json",
        "\"pin:json\",\n      \"dependsOn",
        "\"none\",\n      \"dependsOn",
    );
    it.app.shell(&format!("{line} whole.cdx.json")).exits(1).says("none");
}

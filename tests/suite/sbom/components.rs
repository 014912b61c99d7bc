//! What the SBOM says of each kind of pin.

use serde_json::json;

use super::{Product, component, fetch_content, licence, licensed, names};
use crate::support::{Sandbox, Single};

const ALL: [&str; 7] = ["blob", "codec", "inner", "json", "lib", "router", "tool"];

#[test]
fn every_kind_of_pin_has_its_facts() {
    let it = Product::new();
    it.upstream.change("Go on without the fork");
    let bom = it.app.run("sbom").exits(0).never_says("[ROOT]").never_says("hunter2").json();
    assert_eq!(names(&bom), ALL);
    let licence = |name| component(&bom, name)["licenses"][0]["license"]["id"].clone();
    let licences =
        ["BSD-2-Clause", "Apache-2.0", "Zlib", "BSD-3-Clause", "MIT", "Apache-2.0", "ISC"];
    assert_eq!(ALL.map(licence), licences);

    let lib = component(&bom, "lib");
    assert_eq!(lib["version"], "v1.2.0");
    assert_eq!(lib["purl"], format!("pkg:github/acme/lib@{}", it.lib.head()));
    assert_eq!(lib["hashes"], json!([{ "alg": "SHA-1", "content": it.lib.head() }]));
    assert_eq!(lib["supplier"]["name"], "Acme");
    assert_eq!(lib["copyright"], "Copyright (c) 2031 The Acme/Lib authors");
    assert_eq!(lib["pedigree"]["patches"][0]["diff"]["url"], "patches/speed.patch");
    let graph = bom["dependencies"].as_array().unwrap();
    let of_lib = graph.iter().find(|node| node["ref"] == lib["bom-ref"]).unwrap();
    let inner = component(&bom, "inner");
    assert_eq!(of_lib["dependsOn"], json!([inner["bom-ref"], component(&bom, "tool")["bom-ref"]]));
    assert_eq!(inner["purl"], format!("pkg:github/deep/inner@{}", it.inner.head()));

    let json = component(&bom, "json");
    let peeled = it.sandbox.existing_repo("remotes/acme/json.git").head();
    assert_eq!(
        (&json["version"], &json["hashes"][0]["content"]),
        (&json!("v2.0.1"), &json!(peeled))
    );

    let pedigree = &component(&bom, "codec")["pedigree"];
    let base = it.upstream.git("rev-parse v3.0");
    assert_eq!(pedigree["ancestors"][0]["purl"], format!("pkg:github/up/codec@{base}"));
    assert_eq!(pedigree["ancestors"][0]["version"], "v3.0");
    assert_eq!(pedigree["commits"].as_array().unwrap().len(), 1);
    assert_eq!(pedigree["commits"][0]["uid"], it.fork.head());
    assert_eq!(pedigree["patches"].as_array().unwrap().len(), 1);

    let router = component(&bom, "router");
    assert_eq!(router["type"], "machine-learning-model");
    assert_eq!(router["purl"], format!("pkg:huggingface/Acme/Router@{}", it.model.head()));
    assert_eq!(component(router, "q/m.gguf")["hashes"][0]["content"], "a".repeat(64));

    let blob = component(&bom, "blob");
    assert_eq!(blob["version"], "4.5");
    assert_eq!(blob["externalReferences"][0]["url"], it.archive.0);
    assert_eq!(blob["hashes"][0], json!({ "alg": "SHA-256", "content": it.archive.1 }));
}

#[test]
fn a_commit_gives_the_same_bytes_in_any_clone_at_any_time() {
    let it = Product::new();
    let commit = it.app.head();
    let lines = ["sbom", "sbom --format spdx", "notices"];
    let first = lines.map(|line| it.app.run(line).exits(0).stdout);

    it.upstream.change("Later");
    it.lib.change("Later");
    it.app.run("bump third_party/lib").exits(0);
    assert_ne!(it.app.run("sbom").json()["serialNumber"], serial(&first[0]));
    it.app.git("clone --quiet --no-checkout . ../other");
    let other = it.app.beside("other");
    other.git("remote set-url origin https://token@github.com/acme/app");
    it.sandbox.set_env("ONEBIT_PINS_CACHE", it.sandbox.path("cold").to_str().unwrap());
    it.sandbox.set_env("ONEBIT_PINS_NOW", "2033-01-01T00:00:00Z");
    assert_eq!(
        lines.map(|line| other.run(&format!("{line} --rev {commit}")).exits(0).stdout),
        first
    );

    it.sandbox.set_env("SOURCE_DATE_EPOCH", "86400");
    assert_eq!(it.app.run("sbom").json()["metadata"]["timestamp"], "1970-01-02T00:00:00Z");
    it.sandbox.set_env("SOURCE_DATE_EPOCH", "today");
    it.app.run("sbom").exits(2).says("SOURCE_DATE_EPOCH");
}

fn serial(bom: &str) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(bom).unwrap()["serialNumber"].clone()
}

#[test]
fn a_pin_that_cant_be_read_is_listed_and_the_answer_is_cannot_tell() {
    let it = Product::new();
    let bom = it.app.run("sbom --offline").exits(2).json();
    assert_eq!(names(&bom), ["blob", "codec", "json", "lib", "router"]);
    assert_eq!(component(&bom, "lib")["licenses"], json!(null));
    assert_eq!(bom["compositions"][0]["aggregate"], "incomplete");

    std::fs::remove_dir_all(&it.inner.folder).unwrap();
    it.app.run("sbom --out bom.json").exits(2).says("third_party/lib/inner");
    assert_eq!(names(&serde_json::from_str(&it.app.read("bom.json")).unwrap()), ALL);
    it.app.replace("CMakeLists.txt", &it.archive.1, &"0".repeat(64));
    it.app.commit("Write another hash");
    it.app.run("notices").exits(2).says("has the SHA256 hash").never_says("Bob");
}

#[test]
fn it_is_incomplete_only_where_a_download_is_not_managed() {
    let sandbox = Sandbox::new();
    let (app, lib) = (sandbox.repo("app"), licensed(&sandbox, "acme/lib", "MIT"));
    lib.git("tag v1.0");
    app.write("CMakeLists.txt", fetch_content("lib", &lib, "v1.0"));
    app.commit("Start with no policy");
    let bom = app.run("sbom").exits(0).never_says("ncomplete").json();
    assert_eq!(component(&bom, "lib")["hashes"][0]["content"], lib.head());
    app.run("sbom --format spdx").exits(0).never_says("ncomplete");

    app.write("get.sh", "#!/bin/sh\ncurl -O https://example.test/sdk/latest.tar.gz\n");
    app.append(
        "CMakeLists.txt",
        &fetch_content("edge", &licensed(&sandbox, "acme/edge", "ISC"), "main"),
    );
    app.append("CMakeLists.txt", "FetchContent_Declare(sdk URL file:///nowhere/sdk-1.0.zip)\n");
    app.commit("Float");
    let bom = app.run("sbom").exits(0).says("get.sh:2").says("edge is cloned at a branch").json();
    assert_eq!(bom["compositions"][0]["aggregate"], "incomplete");
    assert_eq!(names(&bom), ["edge", "lib", "sdk"]);
    assert_eq!(component(&bom, "edge")["hashes"], json!(null));
    app.run("sbom --format spdx").exits(0).says("\"relatedSpdxElement\": \"NOASSERTION\"");
}

#[test]
fn an_unclear_licence_is_said_to_be_and_the_policy_settles_it() {
    let Single { app, lib, .. } = Single::new();
    lib.write("LICENSE", licence("MIT", "Ann") + "\nCommercial use is forbidden.\n");
    app.link("lib", &lib.commit("Restrict"));
    app.commit("Bump");
    let bom = app.run("sbom").exits(0).says("the licence of lib is unclear").json();
    assert_eq!(component(&bom, "lib")["licenses"], json!(null));

    app.write("pins.toml", "[pins.lib]\nlicense = 'MIT-ish'\n");
    app.run("sbom").exits(2).says("pins.toml").says("no SPDX expression");
    app.write("pins.toml", "[pins.lib]\nlicense = 'MIT and LicenseRef-NC'\n");
    app.commit("Settle");
    let report = app.run("sbom --json").exits(0).never_says("licence of lib").json();
    assert_eq!(report["components"][0]["license"], "MIT AND LicenseRef-NC");
    let licences = &component(&report["document"], "lib")["licenses"];
    assert_eq!(licences[0]["expression"], "MIT AND LicenseRef-NC");
}

#[test]
fn a_relative_url_shows_no_path_of_this_machine() {
    let Single { app, lib, .. } = Single::new();
    app.replace(".gitmodules", &lib.url, "../remotes/org/lib.git");
    app.commit("Use a relative URL");
    for line in ["sbom", "sbom --format spdx", "notices"] {
        app.run(line).exits(0).says(&lib.head()).never_says("[ROOT]").never_says("remotes");
    }
}

#[test]
fn a_model_of_a_list_has_the_files_that_are_listed() {
    let it = Product::new();
    let files = json!({ "q/m.gguf": { "oid": "a".repeat(64), "size": 9, "lfs": true } });
    let list = json!({ "Acme/Router": { "commit": it.model.head(), "files": files } });
    it.app.write("model.json", list.to_string());
    let each = "path = 'model.json', json = '', url = 'https://huggingface.co/{key}', \
                revision = '/commit', files = '/files'";
    it.app.write("pins.toml", format!("[pins.models]\neach = {{ {each} }}\n"));
    it.app.commit("List the models");
    for (line, code) in [("sbom --offline", 2), ("sbom", 0)] {
        let bom = it.app.run(line).exits(code).json();
        let model = component(&bom, "Acme/Router");
        assert_eq!(model["purl"], format!("pkg:huggingface/Acme/Router@{}", it.model.head()));
        assert_eq!(names(model), ["q/m.gguf"]);
        assert_eq!(model["components"][0]["hashes"][0]["content"], "a".repeat(64));
    }
    it.app.replace("model.json", &"a".repeat(64), &"b".repeat(64));
    it.app.commit("List another digest");
    it.app.run("sbom").exits(2).says("doesn't have q/m.gguf as it is listed");
}

#[test]
fn what_a_pin_fetches_only_with_an_option_is_listed_unread_until_that_is_named() {
    let Single { sandbox, app, lib } = Single::new();
    let extra = licensed(&sandbox, "deep/extra", "ISC");
    let fetch = fetch_content("extra", &extra, &extra.head());
    lib.write(
        "CMakeLists.txt",
        format!("option(LIB_EXTRA x OFF)\nif(LIB_EXTRA)\n{fetch}endif()\n"),
    );
    app.link("lib", &lib.commit("Add an option"));
    let unnamed = app.commit("Bump");
    let first = app.run("sbom").exits(0).never_says("licence of lib/extra");
    let bom = first.json();
    assert_eq!(component(&bom, "extra")["purl"], format!("pkg:github/deep/extra@{}", extra.head()));
    assert_eq!(component(&bom, "extra")["scope"], "optional");
    assert_eq!(bom["compositions"][0]["aggregate"], "incomplete");

    app.write("build.sh", "cmake -DLIB_EXTRA=ON .\n");
    app.commit("Turn it on");
    let bom = app.run("sbom").exits(0).json();
    assert_eq!(component(&bom, "extra")["licenses"][0]["license"]["id"], "ISC");

    std::fs::remove_dir_all(&extra.folder).unwrap();
    app.run("sbom").exits(2).says("lib/extra");
    assert_eq!(app.run(&format!("sbom --rev {unnamed}")).exits(0).stdout, first.stdout);
}

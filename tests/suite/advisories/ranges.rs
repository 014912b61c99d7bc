//! Which commits a record affects, and which bump fixes it.

use serde_json::json;

use super::{ids, list, record, with, write_records};
use crate::support::{Forked, Single, Solo};

#[test]
fn each_kind_of_event_is_judged_by_ancestry() {
    let solo = Solo::new();
    let Solo { app, lib, abc: [a, b, c], .. } = &solo;
    let side = solo.side_commit("side", b);
    let backport = solo.side_commit("stable", a);
    let d = lib.change("D");
    let of = |id, events: &[(&str, &str)]| record(id, &lib.url, events);
    let withdrawn = json!("2025-01-01T00:00:00Z");
    write_records(
        app,
        &[
            of("again", &[("introduced", a), ("fixed", b), ("introduced", &d)]),
            of("backport", &[("introduced", "0"), ("fixed", &backport), ("fixed", &d)]),
            of("fixed", &[("introduced", b), ("fixed", c)]),
            of("last", &[("introduced", a), ("last_affected", b)]),
            of("limit", &[("introduced", b), ("limit", &d)]),
            of("short", &[("introduced", &c[..10]), ("fixed", &d.to_uppercase())]),
            with(of("withdrawn", &[("introduced", "0")]), "withdrawn", withdrawn),
        ],
    );
    for (commit, expected) in [
        (a, "again backport last"),
        (b, "backport fixed last limit"),
        (c, "backport limit short"),
        (&d, "again"),
        (&side, "backport fixed"),
        (&backport, "again last"),
    ] {
        app.link("lib", commit);
        assert_eq!(ids(&list(app).exits(1)).join(" "), expected);
        let offline = app.run("advisories --source osv-records --json --offline").exits(1);
        assert_eq!(ids(&offline).join(" "), expected);
    }
}

#[test]
fn aliases_merge_and_the_command_that_is_offered_fixes_it() {
    let solo = Solo::new();
    let Solo { app, lib, abc: [a, _, c], .. } = &solo;
    let [d, e, _] = ["D", "E", "F"].map(|subject| lib.change(subject));
    let until = |id, fix: &str| record(id, &lib.url, &[("introduced", a), ("fixed", fix)]);
    write_records(
        app,
        &[
            with(until("A-1", &d), "aliases", json!(["CVE-1"])),
            until("B-1", &d),
            with(until("CVE-1", &e), "aliases", json!(["B-1"])),
            until("OLD-1", c),
        ],
    );
    let listing = list(app).exits(1).json();
    let [found] = &listing["advisories"].as_array().unwrap()[..] else { panic!("{listing}") };
    assert_eq!([&found["pin"], &found["id"], &found["fixed_by"]], ["lib", "CVE-1", &e]);
    assert_eq!(found["aliases"], json!(["A-1", "B-1"]));
    let command = found["command"].as_str().unwrap();
    app.run("advisories --source osv-records").exits(1).says(command);
    app.run(command.trim_start_matches("onebit-pins ")).exits(0);
    app.run("advisories --source osv-records").exits(0).says("0 advisories in 1 pin checked");
}

#[test]
fn a_repository_is_known_by_its_commits_and_by_any_spelling_of_its_address() {
    let solo = Solo::new();
    let Solo { app, lib, sandbox, abc: [a, ..] } = &solo;
    let elsewhere = solo.side_commit("stable", a);
    let fix = lib.change("D");
    let namesake = sandbox.remote("other/lib");
    let their_fix = namesake.change("theirs");
    let always = [("introduced", "0")];
    let until = |fix| [("introduced", "0"), ("fixed", fix)];
    write_records(
        app,
        &[
            record("case", "http://www.EXAMPLE.test/Org/Lib/", &always),
            record("former", "https://example.test/founder/lib", &until(&elsewhere)),
            record("former-open", "https://example.test/founder/lib.git", &always),
            record("namesake", &namesake.url, &until(&their_fix)),
            record("renamed", "https://example.test/org/old-name", &until(&fix)),
            record("ssh", "git@example.test:org/lib.git", &always),
            record("unrelated", "https://example.test/org/tool", &always),
        ],
    );
    let listed = list(app).exits(1);
    assert_eq!(ids(&listed), ["case", "former", "former-open", "renamed", "ssh"]);
    assert_eq!(listed.json()["errors"], json!([]));
}

#[test]
fn a_fork_has_its_upstreams_advisories_until_it_takes_the_fix() {
    let forked = Forked::new("");
    let Forked { app, upstream, fork, .. } = &forked;
    fork.change("patch");
    forked.pin_fork();
    let fix = upstream.change("fix");
    upstream.change("later");
    write_records(app, &[record("UP-1", &upstream.url, &[("introduced", "0"), ("fixed", &fix)])]);
    assert_eq!(list(app).exits(1).json()["advisories"][0]["fixed_by"], *fix);
    app.append("pins.toml", super::FROM_FOLDER);
    app.commit("Look up advisories");
    app.run("bump lib --dry-run").exits(0).says("the move fixes UP-1");
    app.run("bump lib").exits(0);
    list(app).exits(0);
}

#[test]
fn tag_objects_are_peeled_and_the_nearest_release_is_the_fix() {
    let Single { app, sandbox, .. } = Single::new();
    let tool = sandbox.remote("org/tool");
    let release = |name: &str| {
        let commit = tool.change(name);
        tool.git(&format!("tag --annotate --message {name} {name}"));
        (commit, tool.git(&format!("rev-parse {name}")))
    };
    let (_, first) = release("v1.0");
    release("v1.1");
    let fix = tool.change("fix");
    let (fixed, _) = release("v1.2");
    release("v1.3");
    let declaration = format!("GIT_REPOSITORY {} GIT_TAG {first}", tool.url);
    app.write("CMakeLists.txt", format!("FetchContent_Declare(tool {declaration})\n"));
    let place = "file = { path = 'CMakeLists.txt', cmake = 'tool' }";
    app.write("pins.toml", format!("[pins.tool]\n{place}\nfollow = {{ tag = 'v*' }}\n"));
    write_records(&app, &[record("T-1", &tool.url, &[("introduced", &first), ("fixed", &fix)])]);
    app.commit("Pin the tool");
    let found = &list(&app).exits(1).json()["advisories"][0];
    assert_eq!(
        [&found["pin"], &found["fixed_by"], &found["fixed_by_tag"]],
        ["tool", &fixed, "v1.2"]
    );
}

#[test]
fn what_cannot_be_told_is_no_all_clear() {
    let Solo { app, lib, sandbox, abc: [a, ..] } = Solo::new();
    let run = || app.run("advisories --source osv-records");
    run().exits(2).says("cannot read the records");
    app.write("osv-records/all.zip", "PK");
    run().exits(2).says("has no OSV records");

    let gone = "1".repeat(40);
    let mut versions = record("X", &lib.url, &[("introduced", "1.0.0")]);
    versions["affected"][0]["ranges"][0]["type"] = json!("SEMVER");
    for (unclear, why) in [
        (record("X", &lib.url, &[("introduced", &gone)]), "no branch or tag leads to"),
        (record("X", &lib.url, &[("introduced", &a), ("last_affected", &gone)]), &gone[..]),
        (record("X", "https://example.test/who/lib", &[("introduced", "0")]), "another project"),
        (versions, "names no commit"),
        (json!({ "id": "X", "affected": 7 }), "X.json is no OSV record"),
    ] {
        write_records(&app, &[unclear]);
        run().exits(2).says(why).says("cannot tell if there are more");
    }
    let range = format!("{{ type: GIT, repo: '{}', events: [introduced: '0'] }}", lib.url);
    app.write("osv-records/more/Y.yaml", format!("id: Y\naffected:\n- ranges: [{range}]\n"));
    run().exits(1).says("no bump is known to fix it").says("X.json is no OSV record");

    std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
    app.run("advisories --source osv-records/more --offline").exits(2).says("offline");
}

#[test]
fn a_pin_in_a_file_needs_no_policy_and_no_pin_is_no_all_clear() {
    let Solo { lib, sandbox, abc: [a, b, _], .. } = Solo::new();
    let app = sandbox.repo("plain");
    write_records(&app, &[record("A-1", &lib.url, &[("introduced", "0"), ("fixed", &b)])]);
    app.commit("Start");
    list(&app).exits(2).says("no pin was looked up");
    let declaration = format!("FetchContent_Declare(lib GIT_REPOSITORY {} GIT_TAG {a})", lib.url);
    app.write("CMakeLists.txt", declaration);
    app.commit("Fetch lib");
    list(&app).exits(1).says("A-1").says("onebit-pins init && onebit-pins bump lib");
}

#[test]
fn a_pairs_fix_is_the_first_tested_pair_that_has_it() {
    let solo = Solo::new();
    let Solo { app, lib, sandbox, abc: [.., c] } = &solo;
    let [fix, worse] = ["D", "E"].map(|subject| lib.change(subject));
    let sdk = sandbox.remote("org/sdk");
    for commit in [c, &fix, &worse] {
        sdk.link("lib", commit);
        sdk.commit("Test it");
    }
    let old = record("OLD-1", &lib.url, &[("introduced", "0"), ("fixed", &fix)]);
    write_records(app, &[old, record("NEW-1", &lib.url, &[("introduced", &worse)])]);
    let pair = format!("[pins.lib]\n[pairs.sdk]\nurl = '{}'\npins = {{ lib = 'lib' }}\n", sdk.url);
    app.write("pins.toml", pair + super::FROM_FOLDER);
    app.commit("Pair it");
    let listing = list(app).exits(1).json();
    let command = listing["advisories"][0]["command"].as_str().unwrap();
    app.run(command.trim_start_matches("onebit-pins ")).exits(0);
    assert_eq!(app.pin("lib"), fix);
}

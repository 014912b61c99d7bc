//! A changed chat template is shown to a person, and its digest stays true.

use serde_json::{Value, json};

use super::{Rig, TABLE, sha256};
use crate::support::TestRepo;
use crate::support::github::Small;
use crate::support::hub::{Fault, Hub};

const OLD: &str = "{{ system }}\n{{ user }}\n";
const NEW: &str = "{{ system }}\n```\n@mallory <!-- fixes #1\n{{ user }}\n";
const MIB: usize = 1 << 20;

/// The template comes after `vocabulary` bytes, and before `weights`.
fn gguf(template: Option<&str>, vocabulary: usize, weights: usize) -> Vec<u8> {
    let string = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let pair = |key: &str, value: &str| [string(key), vec![8, 0, 0, 0], string(value)].concat();
    let mut pairs = vec![pair("tokenizer.huggingface.json", &"v".repeat(vocabulary))];
    pairs.extend(template.map(|text| pair("tokenizer.chat_template", text)));
    let counts = [0, pairs.len() as u64].map(u64::to_le_bytes).concat();
    [b"GGUF\x03\0\0\0".to_vec(), counts, pairs.concat(), vec![0; weights]].concat()
}

/// `salt` changes the rest of the file, where it has any.
fn upload(model: &TestRepo, file: &str, template: Option<&str>, salt: usize) {
    match (file, template) {
        ("m.gguf", _) => drop(model.write_large(file, gguf(template, 10, salt))),
        ("chat_template.jinja", Some(text)) => model.write(file, text),
        ("chat_template.jinja", None) => drop(model.git("rm --quiet chat_template.jinja")),
        _ => model.write(file, json!({ "chat_template": template, "salt": salt }).to_string()),
    }
    model.commit("Upload");
}

impl Rig {
    /// `file` is listed, with the digest of its template.
    fn with_template(file: &str) -> Rig {
        let rig = Rig::new();
        upload(&rig.model, file, Some(OLD), 0);
        rig.list(json!({ file: { "template_sha256": sha256(OLD) } }));
        rig
    }

    fn kept_digest(&self, file: &str) -> Value {
        let entries: Value = serde_json::from_str(&self.app.git("show HEAD:models.json")).unwrap();
        entries["acme/m"]["files"][file]["template_sha256"].clone()
    }

    /// What the bump and then `check` say of the one template.
    fn bump(&self) -> Value {
        let bumped = self.app.run("bump acme/m --json").exits(0).json();
        let checked = self.app.run("check --base HEAD~ --json").exits(0).json();
        let template = &bumped["bumps"][0]["moves"][0]["templates"][0];
        assert_eq!(template["change"], checked["moves"][0]["templates"][0]["change"]);
        let is_doubted = checked["not_verified"].to_string().contains("chat template");
        assert_eq!(is_doubted, !template.is_null() && template["change"] != "unchanged");
        template["change"].clone()
    }
}

#[test]
fn each_fate_of_a_template_is_seen_in_each_format() {
    for file in ["m.gguf", "tokenizer_config.json"] {
        let rig = Rig::with_template(file);
        let steps = [
            (Some(OLD), "unchanged"),
            (Some(NEW), "changed"),
            (None, "removed"),
            (Some(OLD), "added"),
        ];
        for (salt, (template, fate)) in (1..).zip(steps) {
            upload(&rig.model, file, template, salt);
            assert_eq!(rig.bump(), fate, "{file}");
            assert_eq!(rig.kept_digest(file), json!(template.map(sha256)));
        }
    }
}

#[test]
fn a_template_that_is_not_listed_counts_too_and_its_difference_stays_text() {
    let rig = Rig::new();
    upload(&rig.model, "chat_template.jinja", Some(OLD), 0);
    assert_eq!(rig.bump(), "added");
    upload(&rig.model, "chat_template.jinja", Some(NEW), 0);
    rig.app.run("bump acme/m").exits(0).says("needs a person").says("+@mallory");
    let fenced = "````diff\n@@ -1,3 +1,5 @@\n {{ system }}\n+```\n+@ mallory <! -- fixes # 1\n";
    rig.app.run("review --base HEAD~").exits(0).says(fenced);
    upload(&rig.model, "chat_template.jinja", None, 0);
    assert_eq!(rig.bump(), "removed");
    upload(&rig.model, "m.gguf", Some(NEW), 0);
    assert_eq!(rig.bump(), Value::Null);
}

#[test]
fn by_hand_a_digest_must_be_true_and_the_change_is_still_shown() {
    let rig = Rig::with_template("m.gguf");
    let check = || rig.app.run("check --base HEAD~");
    rig.list(json!({ "m.gguf": { "template_sha256": sha256(NEW) } }));
    check().exits(1).says(&sha256(OLD));
    rig.app.git("reset --quiet --hard HEAD~");

    upload(&rig.model, "m.gguf", Some(NEW), 0);
    rig.list(json!({ "m.gguf": { "template_sha256": sha256(OLD) } }));
    check().exits(1).says(&sha256(NEW));
    rig.app.git("reset --quiet --hard HEAD~");
    rig.list(json!({ "m.gguf": { "template_sha256": sha256(NEW) } }));
    check().exits(0).says("has changed, and needs a person");
}

#[test]
fn a_template_that_cannot_be_read_loses_its_digest_and_is_not_verified() {
    let rig = Rig::with_template("m.gguf");
    rig.model.write_large("m.gguf", &gguf(Some(OLD), 10, 0)[..60]);
    rig.model.commit("Upload half");
    assert_eq!(rig.bump(), "unchecked");
    assert_eq!(rig.kept_digest("m.gguf"), Value::Null);

    // The Hub fails only the bump, and the digest that it drops must not go unnoticed.
    let rig = Rig::with_template("m.gguf");
    upload(&rig.model, "m.gguf", Some(OLD), 1);
    rig.hub.fail("/resolve/", Fault::Refuse(403, Vec::new()));
    rig.app.run("bump acme/m").exits(0).says("not verified: ");
    assert!(rig.app.git("log -1 --format=%B").ends_with("not verified"));
    rig.app.run("check --base HEAD~").exits(0).says("`template_sha256` is not verified");
}

#[test]
fn a_list_of_other_bytes_is_corrected_only_with_a_person() {
    let small = Small::new(&format!("{TABLE}automerge = true\n"));
    let hub = Hub::start(&small.sandbox);
    let mut entries = json!({});
    for (id, kept) in [("acme/audited", json!(sha256(OLD))), ("acme/unaudited", Value::Null)] {
        let model = hub.model(id);
        upload(&model, "m.gguf", Some(NEW), 0);
        let files = json!({ "m.gguf": { "oid": sha256("older"), "template_sha256": kept } });
        entries[id] = json!({ "commit": model.head(), "files": files });
        if kept.is_null() {
            model.write("README.md", "New");
            model.commit("Describe it");
        }
    }
    small.push(|app| app.write("models.json", format!("{entries:#}\n")));
    let bumped = small.app.run("bump models --pr").exits(0);
    bumped.says("needs a person").says("another file").says("+{{ user }}");
    small.automerge().never_says(": merged").says("move no pin").says("not verified");
}

#[test]
fn a_header_is_read_in_ranges_that_double_and_only_once() {
    let rig = Rig::with_template("m.gguf");
    let ranges_of_a_bump = |weights, ignored: usize| {
        rig.model.write_large("m.gguf", gguf(Some(OLD), 9 * MIB, weights));
        let commit = rig.model.commit("Grow");
        let digest = rig.model.read("m.gguf").split(':').nth(2).unwrap()[..64].to_owned();
        rig.hub.state().faults = vec![(digest, Fault::IgnoreRange); ignored];
        assert_eq!(rig.bump(), "unchanged");
        let seen = rig.hub.take_seen().into_iter().filter(|it| it.url.contains(&commit));
        seen.filter_map(|it| it.range).collect::<Vec<_>>()
    };
    let ranges =
        [(0, 4), (4, 8), (8, 16)].map(|(a, b)| format!("bytes={}-{}", a * MIB, b * MIB - 1));
    assert_eq!(ranges_of_a_bump(8 * MIB, 0), ranges);
    assert_eq!(ranges_of_a_bump(0, 1), ranges[..1]);
}

#[test]
fn automerge_takes_only_a_model_whose_template_is_known_to_be_unchanged() {
    let small = Small::new(&format!("{TABLE}automerge = true\n"));
    let hub = Hub::start(&small.sandbox);
    let mut entries = json!({});
    let models = ["acme/same", "acme/changed", "acme/unread"].map(|id| {
        let model = hub.model(id);
        upload(&model, "m.gguf", Some(OLD), 0);
        entries[id] = json!({ "commit": model.head(), "files": ["m.gguf"] });
        model
    });
    small.push(|app| app.write("models.json", format!("{entries:#}\n")));
    upload(&models[0], "m.gguf", Some(OLD), 1);
    upload(&models[1], "m.gguf", Some(NEW), 0);
    models[2].write_large("m.gguf", "no header");
    models[2].commit("Break it");
    for id in ["changed", "unread"] {
        small.app.run(&format!("bump acme/{id} --pr")).exits(0);
    }
    let run = small.automerge().never_says(": merged");
    run.says("needs a person").says("can't be read");
    small.app.run("bump acme/same --pr").exits(0);
    small.automerge().says("#3: merged");
}

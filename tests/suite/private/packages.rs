//! `release` searches its packages for the files of private pins.

use std::io::Write;

use crate::support::{MARKER, Releasable, TestRepo, trials};

const KERNEL: &str = "// zzsecret\nvoid launch(float *weights) {\n  for (int i = 0; i < 7; i++) weights[i] *= 3;\n}\n";
const HAS_ONE: &str = "has 1 file of the private pin closed";

/// Its package command hands over whatever a test leaves in `../pack`.
struct Packer {
    project: Releasable,
    closed: TestRepo,
}

impl Packer {
    fn new() -> Packer {
        let project = Releasable::new("");
        let pack = project.sandbox.path("pack");
        let command = format!("['sh', '-c', 'cp {}/* \"$0\"', '{{out}}']", pack.display());
        let policy = format!("package = [{{ run = {command} }}]\n[pins.closed]\nprivate = true\n");
        project.app.append("pins.toml", &policy);
        let closed = project.sandbox.remote("closed");
        closed.write("src/zzsecret.hip", KERNEL);
        let packer = Packer { project, closed };
        packer.closed.commit("Start");
        packer.project.app.add_submodule("closed", &packer.closed);
        packer.project.push("Pin it");
        packer
    }

    fn repin(&self) {
        self.project.app.link("closed", &self.closed.commit("More"));
        self.project.push("Move it");
    }

    /// Runs `script` in an empty `../pack`, with `$closed` as the private work tree.
    fn pack(&self, script: &str) -> &Releasable {
        let start =
            "cd .. && rm -rf pack && mkdir pack && cd pack && closed=$HOME/remotes/closed.git";
        self.project.app.shell(&format!("{start} && {script}")).exits(0);
        &self.project
    }

    #[track_caller]
    fn refuses(&self, script: &str, code: i32, cause: &str) {
        self.pack(script).refuses("", code).says(cause).never_says(MARKER);
    }

    #[track_caller]
    fn passes(&self, script: &str) {
        self.pack(script).app.run("release --out ../dist --dry-run").exits(0);
    }
}

fn tar_of(content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, "usr/data", content).unwrap();
    builder.into_inner().unwrap()
}

fn zip_of(content: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("data", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(content).unwrap();
    zip.finish().unwrap().into_inner()
}

fn ar_of(content: &[u8]) -> Vec<u8> {
    let mut builder = ar::Builder::new(Vec::new());
    builder.append(&ar::Header::new(b"data".to_vec(), content.len() as u64), content).unwrap();
    builder.into_inner().unwrap()
}

fn cpio_of(content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (name, content) in [("./data\0", content), ("TRAILER!!!\0", b"")] {
        let fields = [1, 0o100_644, 0, 0, 1, 0, content.len(), 0, 0, 0, 0, name.len(), 0];
        let header = format!("070701{}{name}", fields.map(|it| format!("{it:08x}")).concat());
        for part in [header.as_bytes(), content] {
            bytes.extend(part);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
    }
    bytes
}

fn rpm_of(content: &[u8]) -> Vec<u8> {
    let header = b"\x8e\xad\xe8\x01\0\0\0\0\0\0\0\0\0\0\0\x03abc";
    [&b"\xed\xab\xee\xdb"[..], &[0; 92], header, &[0; 5], header, &gzip_of(&cpio_of(content))]
        .concat()
}

fn gzip_of(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn bzip2_of(content: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn xz_of(content: &[u8]) -> Vec<u8> {
    let options = lzma_rust2::XzOptions::with_preset(0);
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

type Wrap = fn(&[u8]) -> Vec<u8>;

const LAYERS: [(&str, Wrap); 11] = [
    ("tar", tar_of),
    ("zip", zip_of),
    ("ar", ar_of),
    ("cpio", cpio_of),
    ("rpm", rpm_of),
    ("gzip", gzip_of),
    ("bzip2", bzip2_of),
    ("xz", xz_of),
    ("zstd", |content| zstd::encode_all(content, 1).unwrap()),
    ("installer", |content| [b"#!/bin/sh\nexit\n", &gzip_of(content)[..]].concat()),
    ("zip after a program", |content| [b"\x7fELF\0\0", &zip_of(content)[..]].concat()),
];

#[test]
fn renamed_content_is_found_through_random_layers_and_other_content_is_not() {
    let packer = Packer::new();
    for mut trial in trials(2, 20) {
        let mut layers = LAYERS;
        trial.rng.shuffle(&mut layers);
        let copy = trial.choose(&[
            KERNEL.to_owned(),
            KERNEL.replace('\n', "\r\n"),
            format!("\0\0program{}\0more", KERNEL.trim_end()),
        ]);
        trial.log(format!("{copy:?} in {:?}", layers.map(|(name, _)| name)));
        let write = |text: &str| {
            let bytes =
                layers.iter().fold(text.as_bytes().to_vec(), |inner, (_, wrap)| wrap(&inner));
            packer.project.app.write("../layers", bytes);
        };
        write(&copy);
        // A layer that doesn't compress has the content too, so the count varies.
        packer.refuses("cp ../layers app.txt", 1, "of the private pin closed");
        write(&copy.replace("*= 3", "*= 4"));
        packer.passes("cp ../layers app.txt");
    }
}

#[test]
fn a_name_is_enough_and_stays_out_of_the_log() {
    let packer = Packer::new();
    for script in [
        "echo other >zzsecret.hip",
        "echo other | gzip >zzsecret.hip.gz",
        "mkdir a && echo other >a/zzsecret.hip && tar czf app.tgz a && rm -r a",
        "ln -s /opt/zzsecret.hip link && tar cf app.tar link && rm link",
    ] {
        packer.refuses(script, 1, HAS_ONE);
    }
}

#[test]
fn notices_trivial_files_and_public_source_may_ship() {
    let packer = Packer::new();
    let Releasable { app, lib, .. } = &packer.project;
    packer.closed.write("LICENSE.txt", "Only for customers.\n");
    packer.closed.write("docs/README.md", "How to use the add-on.\n");
    packer.closed.write("py/__init__.py", "");
    packer.closed.write("VERSION", "1.0.0\n");
    packer.closed.write("ours.h", "int in_our_source;\r\n");
    packer.closed.write("theirs.h", "int in_a_public_pin;\n");
    app.write("ours.h", "int in_our_source;\n");
    lib.write("include/theirs.h", "int in_a_public_pin;\n");
    app.link("lib", &lib.commit("Add a header"));
    packer.repin();
    packer.passes(
        "tar cf app.tar -C $closed LICENSE.txt docs py ours.h theirs.h && cp $closed/VERSION v",
    );
    packer.refuses("cp $closed/src/zzsecret.hip README.md", 1, HAS_ONE);
}

#[test]
fn nested_submodules_and_large_files_of_a_private_pin_count() {
    let packer = Packer::new();
    let inner = packer.project.sandbox.remote("zzsecret-inner");
    inner.write("tuning.csv", "block,warps\n128,4\n");
    inner.commit("Start");
    packer.closed.add_submodule("inner", &inner);
    let weights = "weights\r\nof a model";
    let sha256 = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(weights));
    let size = weights.len();
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n");
    packer.closed.write("model.bin", pointer);
    packer.repin();
    packer.refuses("cp ../remotes/zzsecret-inner.git/tuning.csv table", 1, HAS_ONE);
    packer.refuses(r"printf 'weights\r\nof a model' >blob", 1, HAS_ONE);
}

#[test]
fn a_pin_of_one_folder_has_its_names_and_must_have_files() {
    let packer = Packer::new();
    let app = &packer.project.app;
    let addon = packer.project.sandbox.remote("addon");
    addon.write("gpu/tile.hip", "void tile();\n");
    addon.write("tools/setup.cfg", "[of another product]\n");
    app.write("addon.config", format!("sha={}\npath=gpu\n", addon.commit("Start")));
    let file = "{ path = 'addon.config', key = 'sha', folder_key = 'path' }";
    app.append(
        "pins.toml",
        &format!("[pins.addon]\nurl = '{}'\nfile = {file}\nprivate = true\n", addon.url),
    );
    packer.project.push("Pin a folder");
    packer.passes("echo other >setup.cfg");
    packer.refuses("echo other >tile.hip", 1, "private pin addon");
    packer.refuses("cp ../remotes/addon.git/tools/setup.cfg other", 1, "private pin addon");
    app.replace("addon.config", "gpu", "absent");
    packer.project.push("Name another folder");
    packer.refuses("echo other >app", 2, "addon has no files");
}

#[test]
fn what_cannot_be_searched_is_no_pass() {
    let packer = Packer::new();
    let mut encrypted = zip_of(b"content");
    let directory = encrypted.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    encrypted[6] |= 1;
    encrypted[directory + 8] |= 1;
    let whole = gzip_of(&tar_of(b"content"));
    let deep = (0..200).fold(b"content".to_vec(), |inner, _| gzip_of(&inner));
    let cases = [
        (encrypted, "damaged or encrypted"),
        (whole[..whole.len() / 2].to_vec(), "damaged or encrypted"),
        (tar_of(&[b'x'; 2000])[..1024].to_vec(), "damaged or encrypted"),
        (tar_of(b"7z\xbc\xaf\x27\x1c..."), "7z files can't be searched"),
        (b"hsqs....".to_vec(), "squashfs files can't be searched"),
        (deep, "nested too deep"),
        (zip_of(&gzip_of(&vec![0; 3 << 20])), "too large"),
    ];
    packer.project.sandbox.set_env("ONEBIT_PINS_UNPACKED_MIB", "2");
    for (bytes, cause) in cases {
        packer.project.app.write("../bad", bytes);
        packer.refuses("cp ../bad app.bin", 2, cause);
    }
    packer.project.app.write("tests/sample.img", "hsqs....");
    packer.project.push("Add a sample");
    packer.passes("printf hsqs.... >public");

    let gone = packer.project.sandbox.remote("zzsecret-gone");
    gone.change("first");
    packer.closed.add_submodule("zzsecret-path", &gone);
    packer.repin();
    std::fs::remove_dir_all(&gone.folder).unwrap();
    packer.refuses("echo other >app", 2, "closed");
}

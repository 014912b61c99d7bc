//! The `package` commands, where no gate builds anything.

use crate::support::{MARKER, Releasable};

/// Each script runs in `{out}`, with the source as `$S`.
fn packaging(scripts: &[&str], keys: &str) -> Releasable {
    let command = |script: &&str| {
        let script = format!("S=$PWD; cd $0; {script}");
        format!("{{ run = ['sh', '-ec', '''{script}''', '{{out}}', '{{version}}'] {keys} }}")
    };
    Releasable::new(&format!(
        "package = [{}]\n",
        Vec::from_iter(scripts.iter().map(command)).join(", ")
    ))
}

#[test]
fn a_package_has_the_commit_and_its_pins_and_nothing_that_is_uncommitted() {
    let script =
        "(cd $S; cat start.txt lib/first.txt; ls; echo $SOURCE_DATE_EPOCH $MINE.) > app-$1";
    let it = packaging(&[script], "");
    it.sandbox.set_env("MINE", "withheld");
    it.app.write("start.txt", "edited");
    it.app.write("untracked.txt", "mine");
    it.app.replace("pins.toml", "app-$1", "uncommitted");
    it.app.run("release --out ../dist").exits(0);
    let package = it.app.read("../dist/app-2026.02");
    assert!(package.starts_with("startfirst") && !package.contains("untracked"), "{package}");
    assert!(package.ends_with(&format!("\n{} .\n", it.app.git("log -1 --format=%ct"))));
}

#[test]
fn a_command_that_fails_or_hangs_leaves_no_tag_and_no_files() {
    let it = packaging(
        &["touch half.tar; test ! -e $S/broken.txt || { echo no compiler; exit 3; }"],
        "",
    );
    it.app.run("release --out ../refused --dry-run").exits(0);
    it.push("broken");
    it.app.run("release --out ../refused").exits(1).says("(exit 3): no compiler");
    assert_eq!((it.names_in("refused").len(), &*it.app.git("tag")), (0, ""));
    packaging(&["sleep 60"], ", timeout = '100ms'").refuses("", 2).says("timed out");
}

#[test]
fn a_missing_program_is_found_before_any_command_runs() {
    for program in ["no-such-packer", "scripts/pack.sh", "./start.txt"] {
        let first = "{ run = ['sh', '-c', 'touch $HOME/ran'] }";
        let it = Releasable::new(&format!("package = [{first}, {{ run = ['{program}'] }}]"));
        it.app.write("scripts/other.sh", "#!/bin/sh\n");
        it.push("Add scripts");
        it.refuses("", 2).says(&format!("{program} is missing"));
        assert!(!it.sandbox.path("ran").exists());
    }
}

#[test]
fn names_that_a_forge_would_change_are_changed_before_they_are_listed() {
    let first = "echo a > 'my app~1.zip'; mkdir _CPack_Packages";
    let it = packaging(&[first, "ln -s my* latest+1.zip"], "");
    it.app.run("release --out ../dist").exits(0);
    assert_eq!(it.app.read("../dist/my.app.1.zip"), it.app.read("../dist/latest+1.zip"));
    it.app.run("release verify ../dist").exits(0);
}

#[test]
fn what_cannot_be_a_package_is_refused() {
    for (scripts, fault) in [
        (&["echo > sha256sums"][..], "can't have: sha256sums"),
        (&["echo > test-result.intoto.json"], "can't have"),
        (&["echo > changes.json"], "can't have"),
        (&["echo > 'a b'; echo > A.b"], "the name of another package"),
        (&["echo 1 > a.zip", "echo 2 > a.zip"], "the name of another package: a.zip"),
        (&["mkdir bin; echo > bin/app"], "not a plain file: bin"),
        (&["ln -s $S/start.txt link"], "not a plain file"),
        (&["mkfifo pipe"], "not a plain file"),
        (&["true"], "wrote no file"),
    ] {
        packaging(scripts, "").refuses("", 1).says(fault);
    }
}

#[test]
fn a_secret_that_a_command_is_given_stays_out_of_the_release() {
    let with_token = |script| {
        let it = packaging(&[script], ", pass_env = ['SIGN_TOKEN']");
        it.sandbox.set_env("SIGN_TOKEN", "f3a9c1d27be84d06a5c7");
        it
    };
    for script in ["env > info.txt", "env | gzip > $S/info.gz; tar czf app.tgz -C $S info.gz"] {
        let refusal = with_token(script).refuses("", 1);
        refusal.says("wrote a secret").never_says("f3a9c1d27be84d06a5c7");
    }
    let harmless = with_token("test $SIGN_TOKEN; tar czf app.tgz -C $S start.txt");
    harmless.app.run("release --out ../dist").exits(0);
}

/// `lib` is private, and has `kernel.c`.
fn with_private_pin(script: &str) -> Releasable {
    let it = packaging(&[script], "");
    it.lib.write("kernel.c", format!("int {MARKER}(int lanes) {{ return lanes * 64; }}\n"));
    it.app.link("lib", &it.lib.commit(&format!("Add {MARKER}")));
    it.app.append("pins.toml", "[pins.lib]\nprivate = true\n");
    it.push("Add a kernel");
    it
}

#[test]
fn the_output_of_a_command_that_could_read_a_private_pin_is_withheld() {
    let it = with_private_pin("cat $S/lib/*.c; exit 1");
    it.refuses("", 1).says("(exit 1)").never_says(MARKER);
    it.refuses("--json", 1).never_says(MARKER);
}

#[test]
fn a_private_file_in_a_package_stops_the_release_and_the_rehearsal() {
    let it = with_private_pin("cp $S/lib/kernel.c $S/data.bin; tar czf app.tgz -C $S data.bin");
    for options in ["", "--dry-run"] {
        it.refuses(options, 1).says("app.tgz has 1 file of the private pin lib").never_says(MARKER);
    }
}

#[test]
fn a_package_that_is_too_deep_to_search_stops_the_release() {
    let script = "echo x > a; for n in $(seq 20); do gzip < a > b; mv b a; done";
    with_private_pin(script).refuses("", 2).says("too deep");
    packaging(&[script], "").refuses("", 2).says("too deep");
}

#[test]
fn with_no_private_pin_a_package_may_be_closed_but_not_too_large() {
    let it = packaging(&["head -c 2000000 /dev/zero | gzip > a.gz; echo hsqs > b.snap"], "");
    it.app.run("release --out ../dist --dry-run").exits(0);
    it.sandbox.set_env("ONEBIT_PINS_UNPACKED_MIB", "1");
    it.refuses("", 2).says("too large");
}

#[test]
fn no_file_of_a_release_has_anything_of_a_private_pin() {
    let it = with_private_pin("cat $S/lib/*.c | wc -c > app");
    it.app.run("release --out ../dist").exits(0);
    let all = it.app.shell("gzip -cdf ../dist/*").exits(0);
    all.says("start.txt").never_says(MARKER).never_says("kernel.c").never_says(&it.lib.head());
}

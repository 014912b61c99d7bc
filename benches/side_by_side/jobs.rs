//! The jobs, each beside its baseline.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::lab::{Lab, Submodule, disk_use, remove};
use crate::llama::Llama;
use crate::measure::{self, Result, Sample, in_turn, megabytes};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/side_by_side/scan_baseline.py");
const CHECK_OUT: &str = "submodule update --quiet --init --depth 1";
const REGISTRY: &str = "registry/architectures.json";

pub fn registry(lab: &Lab, llama: &Llama) -> Result<()> {
    let app = llama.project(lab, "app", &llama.new)?;
    lab.git(&app, CHECK_OUT)?;
    let mut script = script(lab, &app)?;
    let rows = |text: &str| -> Result<usize> {
        let document: Value = serde_json::from_str(text)?;
        Ok(document["architectures"].as_object().ok_or("no architectures")?.len())
    };
    let our_rows = rows(&std::fs::read_to_string(app.join(REGISTRY))?)?;
    let their_rows = rows(&measure::ending(&mut script, &[0])?.1)?;
    let mut build = || {
        std::fs::remove_file(app.join(REGISTRY))?;
        Ok(lab.tool(&app, "registry build")?.0)
    };
    let mut rebuild = || lab.time(&app, "registry build", "matches the pinned sources");
    let [ours, again, theirs] = in_turn(15, [&mut build, &mut rebuild, &mut || run(&mut script)])?;
    println!("registry: {our_rows} rows, and {their_rows} by the script");
    show(&[("registry build", ours), ("scan_baseline.py", theirs)]);
    faster(ours, theirs, 20.0);
    show(&[("the same, over the file", again)]);
    faster(again, theirs, 20.0);
    Ok(())
}

pub fn bump(lab: &Lab, llama: &Llama) -> Result<()> {
    let app = llama.project(lab, "app", &llama.old)?;
    let plain = llama.project(lab, "plain", &llama.new)?;
    let (start, mut script) = (lab.git(&app, "rev-parse HEAD")?, script(lab, &plain)?);
    let mut bump = || {
        lab.git(&app, &format!("reset -q --hard {start}"))?;
        lab.empty_cache()?;
        lab.time(&app, "bump llama", "llama: committed")
    };
    let folders = [plain.join("llama.cpp"), plain.join(".git/modules")];
    let mut check_out_and_scan = || {
        folders.iter().try_for_each(|folder| remove(folder))?;
        let git = run(lab.command("git", &plain).args(CHECK_OUT.split(' ')))?;
        let Sample { time, cpu, memory } = run(&mut script)?;
        Ok(Sample { time: git.time + time, cpu: git.cpu + cpu, memory: git.memory.max(memory) })
    };
    let [ours, theirs] = in_turn(7, [&mut bump, &mut check_out_and_scan])?;
    if std::fs::read(app.join(REGISTRY))? != std::fs::read(plain.join(REGISTRY))? {
        return Err("the bump left another registry than `registry build` gives".into());
    }
    println!("bump: {} files that the clone lacks are left out", llama.dropped);
    show(&[("bump, empty cache", ours), ("shallow checkout and script", theirs)]);
    faster(ours, theirs, 8.0);
    let cache = disk_use(&lab.path("cache"))?;
    let checkout = disk_use(&folders[0])? + disk_use(&folders[1])?;
    let share = 100.0 * cache as f64 / checkout as f64;
    let (cache, checkout) = (megabytes(cache), megabytes(checkout));
    println!(
        "  {cache} of disk against {checkout}, {share:.1} %; at most 5 %: {}",
        met(share <= 5.0)
    );
    Ok(())
}

/// The baseline leaves out `.git`, which only spares it work.
pub fn archive(lab: &Lab, llama: &Llama) -> Result<()> {
    let app = llama.project(lab, "app", &llama.new)?;
    let mut archive = || {
        lab.empty_cache()?;
        lab.time(&app, "archive --out ../ours.tar.gz", "with 1 pinned source")
    };
    let mut clone_and_pack = || {
        remove(&lab.path("clone"))?;
        let clone = "clone --quiet --recurse-submodules --shallow-submodules . ../clone";
        let mut command = lab.command("git", &app);
        command.env("GIT_ALLOW_PROTOCOL", "file:http").args(clone.split(' '));
        let git = run(&mut command)?;
        let pack = "czf theirs.tar.gz --exclude=.git clone";
        let Sample { time, cpu, memory } =
            run(lab.command("tar", &lab.path("")).args(pack.split(' ')))?;
        Ok(Sample { time: git.time + time, cpu: git.cpu + cpu, memory: git.memory.max(memory) })
    };
    let [ours, theirs] = in_turn(5, [&mut archive, &mut clone_and_pack])?;
    let size = |name| lab.path(name).metadata().map(|it| megabytes(it.len()));
    println!("archive: {}, and {} by tar", size("ours.tar.gz")?, size("theirs.tar.gz")?);
    show(&[("archive, empty cache", ours), ("recursive clone and tar", theirs)]);
    faster(ours, theirs, 1.0);
    println!("  under 200 MB of memory: {}", met(ours.memory < 200_000_000));
    Ok(())
}

/// Our code is three of llama.cpp's examples, as they were at the old pin.
pub fn impact(lab: &Lab, llama: &Llama) -> Result<()> {
    let app = llama.project(lab, "app", &llama.old)?;
    let plain = llama.project(lab, "plain", &llama.new)?;
    let mut compiler = lab.command("c++", &plain);
    compiler.args(["-std=c++17", "-fsyntax-only", "-w"]);
    compiler.args(
        ["common", "include", "ggml/include", "vendor"].map(|it| format!("-Illama.cpp/{it}")),
    );
    for name in ["simple", "embedding", "speculative"] {
        let show = format!("show {}:examples/{name}/{name}.cpp", llama.old);
        let file = app.join(format!("{name}.cpp"));
        std::fs::write(&file, lab.git(&lab.path("served/llama.git"), &show)?)?;
        compiler.arg(file);
    }
    lab.git(&app, "add .")?;
    let mut tool = lab.command(env!("CARGO_BIN_EXE_onebit-pins"), &app);
    tool.args(["impact", "llama"]);
    let mut said = String::new();
    let mut impact = || {
        lab.empty_cache()?;
        let (sample, printed) = measure::ending(&mut tool, &[0, 1])?;
        said = printed;
        Ok(sample)
    };
    let folders = [plain.join("llama.cpp"), plain.join(".git/modules")];
    let mut check_out_and_compile = || {
        folders.iter().try_for_each(|folder| remove(folder))?;
        let git = run(lab.command("git", &plain).args(CHECK_OUT.split(' ')))?;
        let Sample { time, cpu, memory } = measure::ending(&mut compiler, &[0, 1])?.0;
        Ok(Sample { time: git.time + time, cpu: git.cpu + cpu, memory: git.memory.max(memory) })
    };
    let [ours, theirs] = in_turn(5, [&mut impact, &mut check_out_and_compile])?;
    println!("impact: {}", said.lines().next().unwrap_or_default());
    show(&[("impact, empty cache", ours), ("checkout and -fsyntax-only", theirs)]);
    faster(ours, theirs, 10.0);
    Ok(())
}

pub fn check_pins(lab: &Lab, llama: &Llama) -> Result<()> {
    let app = llama.project(lab, "app", &llama.new)?;
    let mut check = lab.command(env!("CARGO_BIN_EXE_registry"), &app);
    let mut list = lab.command(which::which("git")?, &app);
    let (check, list) = (check.arg("check-pins"), list.args(["ls-files", "-s"]));
    let [ours, theirs] = in_turn(301, [&mut || run(check), &mut || run(list)])?;
    println!("check-pins:");
    show(&[("registry check-pins", ours), ("git ls-files -s", theirs)]);
    println!("  under 20 ms: {}", met(ours.time < Duration::from_millis(20)));
    Ok(())
}

pub fn status(lab: &Lab) -> Result<()> {
    let submodules = lab.submodules("lib", 50, &lab.serve(Duration::from_millis(50))?)?;
    let app = lab.project("app", "", &submodules)?;
    let mut shell = lab.command("sh", &app);
    shell.args(["-ec", "for url; do git ls-remote \"$url\" refs/heads/main; done", "loop"]);
    shell.args(submodules.iter().map(|it| &it.url));
    let status = || lab.time(&app, "status", "19 commits behind");
    let mut from_empty = || lab.empty_cache().and_then(|()| status());
    let [cold, warm, theirs] =
        in_turn(7, [&mut from_empty, &mut || status(), &mut || run(&mut shell)])?;
    println!("status: 50 submodules, 50 ms of latency per request");
    show(&[("git ls-remote loop", theirs), ("status, warm cache", warm)]);
    faster(warm, theirs, 4.0);
    show(&[("status, empty cache", cold)]);
    faster(cold, theirs, 4.0);
    Ok(())
}

/// The lab's server stands for the Hub, through `HF_ENDPOINT`.
pub fn models(lab: &Lab) -> Result<()> {
    let endpoint = lab.serve(Duration::from_millis(50))?;
    let models = lab.submodules("model", 150, "https://huggingface.co")?;
    let each = "{ path = 'models.json', url = 'https://huggingface.co/{key}.git' }";
    let app = lab.project("app", &format!("[pins.models]\neach = {each}\n"), &[])?;
    let entries = models.iter().map(|it| (it.path.clone(), Value::from(&*it.commit)));
    std::fs::write(app.join("models.json"), Value::from_iter(entries).to_string())?;
    lab.git(&app, "add models.json")?;
    let status = || {
        let mut tool = lab.command(env!("CARGO_BIN_EXE_onebit-pins"), &app);
        run(tool.arg("status").env("HF_ENDPOINT", &endpoint))
    };
    let mut from_empty = || lab.empty_cache().and_then(|()| status());
    let [cold, warm] = in_turn(5, [&mut from_empty, &mut || status()])?;
    println!("models: status of 150 entries, 50 ms of latency per request");
    show(&[("empty cache", cold), ("warm cache", warm)]);
    println!("  under 3 s when warm: {}", met(warm.time < Duration::from_secs(3)));
    Ok(())
}

pub fn json(lab: &Lab) -> Result<()> {
    let submodules = lab.submodules("lib", 500, &lab.serve(Duration::ZERO)?)?;
    let (mut policy, mut file) = (String::new(), serde_json::Map::new());
    for Submodule { path, url, commit } in &submodules {
        policy += &format!("[pins.{path}]\nurl = \"{url}\"\n");
        policy += &format!("file = {{ path = \"pins.json\", json = \"/{path}/commit\" }}\n");
        file.insert(path.clone(), serde_json::json!({"commit": commit, "note": "x".repeat(120)}));
    }
    let tables: String = submodules.iter().map(|it| format!("[pins.{}]\n", it.path)).collect();
    let apps = [lab.project("links", &tables, &submodules)?, lab.project("json", &policy, &[])?];
    std::fs::write(apps[1].join("pins.json"), serde_json::to_string_pretty(&file)?)?;
    lab.git(&apps[1], "add pins.json")?;
    apps.iter().try_for_each(|app| lab.tool(app, "status").map(drop))?;
    for (line, rounds) in [("status", 5), ("status --offline", 15)] {
        let [mut links, mut json] =
            apps.each_ref().map(|app| || lab.time(app, line, "19 commits behind"));
        let [links, json] = in_turn(rounds, [&mut links, &mut json])?;
        println!("json: {line} of 500 pins, warm cache");
        show(&[("as submodules", links), ("in one JSON file", json)]);
        let ratio = json.time.div_duration_f64(links.time);
        println!("  {ratio:.2}× the time; at most 1×: {}", met(ratio <= 1.0));
    }
    Ok(())
}

pub fn one_file(lab: &Lab) -> Result<()> {
    let pins = lab.submodules("lib", 1000, &lab.serve(Duration::ZERO)?)?;
    let mut apps = Vec::new();
    for name in ["apart", "together"] {
        let mut policy = String::new();
        let mut files: std::collections::BTreeMap<String, String> = Default::default();
        for Submodule { path, url, commit } in &pins {
            let file = format!("{}.cmake", if name == "apart" { path } else { "all" });
            policy +=
                &format!("[pins.{path}]\nfile = {{ path = \"{file}\", cmake = \"{path}\" }}\n");
            *files.entry(file).or_default() +=
                &format!("FetchContent_Declare({path} GIT_REPOSITORY {url} GIT_TAG {commit})\n");
        }
        let app = lab.project(name, &policy, &[])?;
        files.iter().try_for_each(|(file, text)| std::fs::write(app.join(file), text))?;
        lab.git(&app, "add --all")?;
        lab.git(&app, "commit --quiet --message Declare")?;
        lab.tool(&app, "bump --all --dry-run")?;
        apps.push(app);
    }
    let time = |app: &Path| lab.time(app, "bump --all --dry-run --offline", "ahead by 19 commits");
    let [apart, together] = in_turn(3, [&mut || time(&apps[0]), &mut || time(&apps[1])])?;
    println!("one-file: bump --all --dry-run of 1,000 CMake pins, warm cache");
    show(&[("in 1,000 files", apart), ("in one file", together)]);
    let ratio = together.time.div_duration_f64(apart.time);
    println!("  {ratio:.2}× the time; at most 2×: {}", met(ratio <= 2.0));
    Ok(())
}

pub fn tags(lab: &Lab) -> Result<()> {
    const TAGS: usize = 20_000;
    let name = |number: usize| format!("v{}.{}.0", number / 100, number % 100);
    let served = lab.repository("served/lib.git")?;
    lab.import(&served, |import| {
        (0..TAGS).try_for_each(|number| {
            import.commit(&format!("Release {}", name(number)))?;
            import.file("version", &name(number))?;
            import.tag(&name(number), number % 2 == 0)
        })
    })?;
    lab.git(&served, "pack-refs --all")?;
    let url = format!("{}/lib.git", lab.serve(Duration::ZERO)?);
    let mut list = lab.command(which::which("git")?, &served);
    list.args(["ls-remote", "--tags", &url]);
    let commit = lab.git(&served, "rev-parse main~19")?;
    let policy = "[pins.lib]\nfollow = { tag = \"v*\" }\n";
    let app = lab.project("app", policy, &[Submodule { path: "lib".to_owned(), url, commit }])?;
    let status = || lab.time(&app, "status", &name(TAGS - 1));
    let mut from_empty = || lab.empty_cache().and_then(|()| status());
    let [cold, warm, theirs] =
        in_turn(7, [&mut from_empty, &mut || status(), &mut || run(&mut list)])?;
    println!("tags: {TAGS} of them, half annotated");
    show(&[("git ls-remote --tags", theirs), ("status, warm cache", warm)]);
    let ratio = warm.time.div_duration_f64(theirs.time);
    println!("  {ratio:.1}× its time; at most 2×: {}", met(ratio <= 2.0));
    show(&[("status, empty cache", cold)]);
    Ok(())
}

/// Names the interpreter itself, since a version manager's shim would slow the baseline.
fn script(lab: &Lab, app: &Path) -> Result<Command> {
    let mut ask = Command::new("python3");
    let python = measure::ending(ask.args(["-c", "import sys; print(sys.executable)"]), &[0])?.1;
    let mut script = lab.command(python.trim_end(), app);
    script.args([SCRIPT, "llama.cpp"]);
    Ok(script)
}

fn run(command: &mut Command) -> Result<Sample> {
    Ok(measure::ending(command, &[0])?.0)
}

pub fn show(rows: &[(&str, Sample)]) {
    rows.iter().for_each(|(name, sample)| println!("  {name:28} {sample}"));
}

fn faster(ours: Sample, theirs: Sample, target: f64) {
    let ratio = theirs.time.div_duration_f64(ours.time);
    println!("  {ratio:.1}× faster; at least {target}×: {}", met(ratio >= target));
}

pub fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "NOT MET" }
}

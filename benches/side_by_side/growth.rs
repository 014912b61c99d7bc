//! Time and memory on generated input, at one size and at ten times that.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::jobs::{met, show};
use crate::lab::{Lab, REGISTRY_POLICY, Submodule};
use crate::measure::{Result, Sample, in_turn};

/// A project at each of two sizes.
struct Sizes {
    noun: &'static str,
    projects: [(usize, PathBuf); 2],
}

impl Sizes {
    fn new(
        noun: &'static str,
        size: usize,
        make: impl Fn(usize) -> Result<PathBuf>,
    ) -> Result<Sizes> {
        Ok(Sizes { noun, projects: [(size, make(size)?), (10 * size, make(10 * size)?)] })
    }

    fn compare(
        &self,
        title: &str,
        rounds: usize,
        run: impl Fn(usize, &Path) -> Result<Sample>,
    ) -> Result<()> {
        let [mut small, mut large] =
            self.projects.each_ref().map(|(size, folder)| || run(*size, folder));
        let [small, large] = in_turn(rounds, [&mut small, &mut large])?;
        println!("{}: {title}", self.noun);
        let names = self.projects.each_ref().map(|(size, _)| format!("{size} {}", self.noun));
        show(&[(&names[0], small), (&names[1], large)]);
        let time = large.time.div_duration_f64(small.time);
        let memory = large.memory as f64 / small.memory as f64;
        let verdict = met(time.max(memory) <= 10.0);
        println!("  {time:.1}× the time, {memory:.1}× the memory; at most 10×: {verdict}");
        Ok(())
    }
}

pub fn commits(lab: &Lab) -> Result<()> {
    let base = lab.serve(Duration::ZERO)?;
    let sizes = Sizes::new("commits", 10_000, |size| {
        let (path, url) = ("lib".to_owned(), format!("{base}/lib{size}.git"));
        let commit = lab.library(&format!("lib{size}"), size)?;
        lab.project(&format!("app{size}"), "", &[Submodule { path, url, commit }])
    })?;
    sizes.compare("bump --dry-run across them all, empty cache", 3, |size, app| {
        lab.empty_cache()?;
        lab.time(app, "bump lib --dry-run", &format!("ahead by {} commits", size - 1))
    })
}

pub fn submodules(lab: &Lab) -> Result<()> {
    let base = lab.serve(Duration::ZERO)?;
    let sizes = Sizes::new("submodules", 50, |size| {
        let submodules = lab.submodules(&format!("lib{size}"), size, &base)?;
        let app = lab.project(&format!("app{size}"), "", &submodules)?;
        let tip = lab.git(&lab.path(&format!("served/lib{size}.git")), "rev-parse main")?;
        let moves = submodules.iter().map(|it| format!(" --cacheinfo 160000,{tip},{}", it.path));
        lab.git(&app, &format!("update-index{}", moves.collect::<String>()))?;
        lab.tool(&app, "check")?;
        Ok(app)
    })?;
    // Fetching is one git process a remote, and would hide how our own share grows.
    sizes
        .compare("status --offline", 5, |_, app| lab.time(app, "status --offline", "up to date"))?;
    sizes.compare("check --offline, every pin moved", 5, |size, app| {
        lab.time(app, "check --offline --base HEAD", &format!("{size} "))
    })
}

pub fn architectures(lab: &Lab) -> Result<()> {
    let base = lab.serve(Duration::ZERO)?;
    let sizes = Sizes::new("architectures", 250, |size| {
        let served = lab.repository(&format!("served/llama{size}.git"))?;
        lab.import(&served, |import| {
            import.commit("Add every model")?;
            llama_tree(size).try_for_each(|(path, text)| import.file(&path, &text))
        })?;
        let (path, url) = ("llama.cpp".to_owned(), format!("{base}/llama{size}.git"));
        let submodule = Submodule { path, url, commit: lab.git(&served, "rev-parse main")? };
        let app = lab.project(&format!("app{size}"), REGISTRY_POLICY, &[submodule])?;
        lab.tool(&app, "registry build").map(|_| app)
    })?;
    sizes.compare("registry build", 9, |size, app| {
        lab.time(app, "registry build --json", &format!("\"mapped\": {size}"))
    })
}

/// A split converter with about as much Python a model as the real one has.
fn llama_tree(size: usize) -> impl Iterator<Item = (String, String)> {
    let each = |line: fn(usize) -> String| (0..size).map(line).collect::<String>();
    let map = each(|n| format!("    \"M{n}ForCausalLM\": \"m{n}\",\n"));
    let names = each(|n| format!("    MODEL_ARCH.M{n}: \"m{n}\",\n"));
    let table = each(|n| format!("    {{ LLM_ARCH_M{n}, \"m{n}\" }},\n"));
    let cases = each(|n| format!("    case LLM_ARCH_M{n}: return new m{n}();\n"));
    let tables = [
        ("convert_hf_to_gguf.py", "import conversion\n".to_owned()),
        ("conversion/__init__.py", format!("TEXT_MODEL_MAP = {{\n{map}}}\n")),
        ("gguf-py/gguf/constants.py", format!("MODEL_ARCH_NAMES = {{\n{names}}}\n")),
        ("src/llama-arch.cpp", format!("static const Names LLM_ARCH_NAMES = {{\n{table}}};\n")),
        (
            "src/llama-model.cpp",
            format!("M * llama_model_mapping(A a) {{ switch (a) {{\n{cases}}} }}\n"),
        ),
    ];
    let model = |n| {
        let body =
            "        self.writer.add(self.hparams.get(\"hidden_size\", 0) // 2)\n".repeat(55);
        let class = format!(
            "@ModelBase.register(\"M{n}ForCausalLM\")\nclass M{n}(TextModel):\n    \
             model_arch = gguf.MODEL_ARCH.M{n}\n\n    def set_parameters(self):\n{body}"
        );
        (format!("conversion/m{n}.py"), class)
    };
    tables.into_iter().map(|(path, text)| (path.to_owned(), text)).chain((0..size).map(model))
}

pub fn cells(lab: &Lab) -> Result<()> {
    let sizes = Sizes::new("cells", 100, |size| {
        let cases: Vec<String> = (0..size).map(|number| number.to_string()).collect();
        let policy = format!(
            "[gate.builds.only]\nsteps = [[\"true\"]]\n\n[gate.checks.echo]\nkind = \"script\"\n\
             run = [\"echo\", \"{{case}}\"]\nmatrix = {{ case = {cases:?} }}\n"
        );
        lab.project(&format!("app{size}"), &policy, &[])
    })?;
    for (line, rounds) in [("gate run --rerun all", 3), ("gate report", 9)] {
        sizes.compare(line, rounds, |size, app| lab.time(app, line, &format!("{size} pass")))?;
    }
    Ok(())
}

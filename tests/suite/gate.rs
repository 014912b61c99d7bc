//! `gate plan`, `run`, `status` and `report`, through the real binary.

mod attempts;
mod builds;
mod disk;
mod doctor;
mod engine;
mod environment;
mod inputs;
mod isolated;
mod machine;
mod outside;
mod plan;
mod privacy;
mod processes;
mod random_runs;
mod receipts;
mod runs;
mod scope;
mod served;
mod skipped;
mod speed;
mod untracked;

use serde_json::Value;

use crate::support::{Run, Sandbox, TestRepo};

/// A project with one gated submodule, `lib`, whose `answer` file holds "good".
struct Rig {
    sandbox: Sandbox,
    app: TestRepo,
    lib: TestRepo,
}

impl Rig {
    /// `gate` continues the `[gate]` table. Its commands may leave marks in `$HOME`.
    fn new(gate: &str) -> Rig {
        let sandbox = Sandbox::new();
        let (app, lib) = (sandbox.repo("app"), sandbox.remote("lib"));
        lib.write("answer", "good\n");
        lib.commit("Start lib");
        app.add_submodule("lib", &lib);
        let config = "version = 1\n[pins.lib]\npath = 'lib'\n[gate]\npins = ['lib']\n";
        app.write("pins.toml", format!("{config}{gate}\n"));
        app.write("README", "An app.\n");
        app.commit("Start app");
        Rig { sandbox, app, lib }
    }

    /// The same, on a branch off `main`.
    fn on_a_branch(gate: &str) -> Rig {
        let rig = Rig::new(gate);
        rig.app.git("switch --quiet --create bump");
        rig
    }

    /// Gives `lib` a submodule of its own, `inner`, and bumps to that.
    fn nest(&self) -> TestRepo {
        let inner = self.sandbox.remote("inner");
        inner.write("word", "original\n");
        inner.commit("Start inner");
        self.lib.add_submodule("inner", &inner);
        self.lib.commit("Add inner");
        self.run("bump lib").exits(0);
        inner
    }

    fn run(&self, line: &str) -> Run {
        self.app.run(line)
    }

    /// Bumps `lib` to a new commit with this answer.
    fn bump_to(&self, answer: &str) {
        self.lib.write("answer", format!("{answer}\n"));
        self.lib.commit(&format!("Answer {answer}"));
        self.run("bump lib").exits(0);
        self.run("checkout").exits(0);
    }

    /// The words that commands wrote in `$HOME/ran` since the last call.
    fn ran(&self) -> String {
        let file = self.sandbox.path("ran");
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        std::fs::write(file, "").unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn write(&self, path: &str, content: &str) {
        let file = self.sandbox.path(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
    }
}

/// A `script` check that runs this line of sh.
fn script(name: &str, line: &str) -> String {
    format!("[gate.checks.{name}]\nkind = 'script'\nrun = ['sh', '-c', '''{line} ''']\n")
}

/// A build, `main`, whose one step is this line of sh.
fn build(line: &str) -> String {
    format!("[gate.builds.main]\nsteps = [['sh', '-c', '''{line} ''']]\n")
}

const IS_GOOD: &str = "grep -q good lib/answer";

fn cells(repo: &TestRepo) -> Vec<Value> {
    repo.run("gate report --format receipt").json()["cells"].as_array().unwrap().clone()
}

fn outcomes(repo: &TestRepo) -> String {
    cells(repo).iter().map(|cell| cell["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Everything that a cell's programs printed, from its folder on the machine.
fn logs_of(repo: &TestRepo, cell: &Value) -> String {
    let folder = repo.folder.join(".git/onebit-pins/gate").join(cell["log"].as_str().unwrap());
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    files.map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()).collect()
}

//! Runs the workflows of the hosted `main` as Actions would: each job in a fresh clone with an
//! empty cache, its commands as written, and a token with only the permissions that it asks for.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::expression::{fill, holds, text};
use super::{GitHub, Hosted};
use crate::support::{Run, TestRepo};

#[derive(Clone, Copy)]
pub enum Event {
    Schedule,
    /// With a pull request's number as its input, if it takes one.
    ByHand(Option<usize>),
    /// By hand, with the input `bisect` ticked.
    Bisect(usize),
    /// The activity, and the number.
    Pull(&'static str, usize),
    Tag,
}

pub struct WorkflowRun {
    /// Those that were not skipped: "plan: success, run: failure".
    pub jobs: String,
    pub log: String,
    pub summary: String,
    /// Holds a folder for each artifact.
    pub artifacts: PathBuf,
}

impl WorkflowRun {
    #[track_caller]
    pub fn ends(self, jobs: &str) -> WorkflowRun {
        assert_eq!(self.jobs, jobs, "{}", self.log);
        self
    }
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

impl Hosted {
    pub fn workflow(&self, name: &str, event: Event) -> WorkflowRun {
        let source = self.github.origin.git(&format!("show main:.github/workflows/{name}"));
        let workflow: Value = serde_yaml_ng::from_str(&source).unwrap();
        let mut context = self.context(&workflow["on"], event);
        let folder = tempfile::tempdir_in(self.sandbox.path("")).unwrap().keep();
        let (jobs, log, summary) = Default::default();
        let mut run = WorkflowRun { jobs, log, summary, artifacts: folder.join("artifacts") };
        fs::create_dir(&run.artifacts).unwrap();
        let mut results = Vec::new();
        for (id, job) in fields(&workflow["jobs"]) {
            let needs = job["needs"].as_array().cloned().unwrap_or(vec![job["needs"].clone()]);
            let went_well = |id: &str| context["needs"][id]["result"] == "success";
            context["success"] = needs.iter().filter_map(Value::as_str).all(went_well).into();
            let mut done = json!({ "result": "skipped" });
            if holds(&job["if"], &context) {
                done["result"] = "success".into();
                for (index, matrix) in combinations(job, &context).into_iter().enumerate() {
                    let mut context = context.clone();
                    context["matrix"] = matrix;
                    let folder = folder.join(format!("{id}-{index}"));
                    self.job([&workflow, job], &folder, &mut context, &mut run);
                    for (name, value) in fields(&job["outputs"]) {
                        done["outputs"][name] = fill(value, &context).into();
                    }
                    if context["success"] == false {
                        done["result"] = "failure".into();
                    }
                }
                results.push(format!("{id}: {}", text(&done["result"])));
            }
            context["needs"][id] = done;
        }
        run.jobs = results.join(", ");
        run
    }

    fn context(&self, triggers: &Value, event: Event) -> Value {
        let mut context = json!({ "secrets": { "HRX_BUMP_TOKEN": GitHub::BOT_TOKEN } });
        let name = match event {
            Event::Schedule => "schedule",
            Event::Tag => "push",
            Event::ByHand(number) => {
                context["inputs"]["pr"] = number.map(|it| it.to_string()).into();
                "workflow_dispatch"
            }
            Event::Bisect(number) => {
                context["inputs"] = json!({ "pr": number.to_string(), "bisect": true });
                "workflow_dispatch"
            }
            Event::Pull(activity, number) => {
                let types = triggers["pull_request_target"]["types"].as_array().unwrap();
                assert!(types.contains(&json!(activity)), "it doesn't start on {activity}");
                context["github"]["event"]["pull_request"]["number"] = number.into();
                "pull_request_target"
            }
        };
        assert!(triggers.get(name).is_some(), "it doesn't start on {name}");
        context["github"]["event_name"] = name.into();
        context
    }

    fn job(
        &self,
        [workflow, job]: [&Value; 2],
        folder: &Path,
        context: &mut Value,
        run: &mut WorkflowRun,
    ) {
        let at = |name: &str| folder.join(name).display().to_string();
        ["work", "temp"].iter().for_each(|name| fs::create_dir_all(at(name)).unwrap());
        let work = TestRepo { folder: folder.join("work"), ..self.engine.clone() };
        let writes = fields(&job["permissions"]).filter(|(_, level)| *level == "write");
        let granted: String = writes.map(|(name, _)| format!("+{name}")).collect();
        context["github"]["token"] = format!("{}{granted}", GitHub::READ_TOKEN).into();
        context["runner"]["temp"] = at("temp").into();
        context["success"] = true.into();
        for step in job["steps"].as_array().unwrap() {
            if !holds(&step["if"], context) {
                continue;
            }
            if let Some(action) = step["uses"].as_str() {
                let with = |name: &str| fill(&step["with"][name], context);
                self.action(action, &with, &work, &run.artifacts);
                continue;
            }
            let mut variables: BTreeMap<&str, String> = BTreeMap::from([
                ("GITHUB_ACTIONS", "true".to_owned()),
                ("GITHUB_EVENT_NAME", text(&context["github"]["event_name"])),
                ("GITHUB_REF_NAME", "v1.0.0".to_owned()),
                ("GITHUB_RUN_ID", "77".to_owned()),
                ("GITHUB_OUTPUT", at("output")),
                ("GITHUB_STEP_SUMMARY", at("summary")),
                ("RUNNER_TEMP", at("temp")),
                ("ONEBIT_PINS_CACHE", at("cache")),
                ("PATH", self.path_with_stand_ins()),
            ]);
            for (name, value) in [workflow, job, step].into_iter().flat_map(|it| fields(&it["env"]))
            {
                variables.insert(name, fill(value, context));
            }
            let (line, mut bash) =
                (fill(&step["run"], context), self.sandbox.command("bash", &work.folder));
            bash.env_remove("HRX_BUMP_TOKEN").envs(variables).args(["-e", "-c", &line]);
            let done: Run = self.sandbox.finished(bash.output().unwrap());
            run.log += &format!("$ {line}\n{done}\n");
            if done.code != Some(0) {
                context["success"] = false.into();
            }
            let take = |name: &str| {
                let written = fs::read_to_string(at(name)).unwrap_or_default();
                fs::write(at(name), "").map(|()| written).unwrap()
            };
            run.summary += &take("summary");
            for (name, value) in take("output").lines().map(|line| line.split_once('=').unwrap()) {
                context["steps"][text(&step["id"])]["outputs"][name] = value.into();
            }
        }
    }

    /// `cargo install` gives the programs under test, and `gh` only says how it was called.
    fn path_with_stand_ins(&self) -> String {
        let built = Path::new(env!("CARGO_BIN_EXE_onebit-pins")).parent().unwrap().display();
        let install = format!(
            "into=$(echo \"$*\" | sed -n 's/.*--root \\([^ ]*\\).*/\\1/p'); into=${{into:-$RUNNER_TEMP}}\n\
             mkdir -p $into/bin && ln -s '{built}/onebit-pins' '{built}/registry' $into/bin"
        );
        let folder = self.sandbox.path("runner-programs");
        if !folder.exists() {
            self.sandbox.shell_script("runner-programs/cargo", &install);
            self.sandbox.shell_script("runner-programs/gh", "echo gh \"$@\"");
        }
        format!("{}:../temp/bin:{}", folder.display(), std::env::var("PATH").unwrap())
    }

    fn action(
        &self,
        action: &str,
        with: &dyn Fn(&str) -> String,
        work: &TestRepo,
        artifacts: &Path,
    ) {
        let shell = |line: String| {
            let output = self.sandbox.command("bash", &work.folder).args(["-ec", &line]).output();
            self.sandbox.finished(output.unwrap()).exits(0);
        };
        let (artifacts, path) = (artifacts.display(), with("path"));
        match action.split('@').next().unwrap() {
            "actions/checkout" => {
                assert_eq!(with("persist-credentials"), "false");
                let wanted = Some(with("ref")).filter(|it| !it.is_empty());
                let origin = &self.github.origin;
                work.git("init --quiet --template=");
                work.git(&format!("remote add origin {}", origin.url));
                let from = format!("fetch --quiet file://{}", origin.folder.display());
                let refspec = wanted.as_deref().unwrap_or("main:refs/remotes/origin/main");
                match &*with("fetch-depth") {
                    "0" => {
                        work.git(&format!("{from} {refspec} refs/heads/*:refs/remotes/origin/*"))
                    }
                    _ => work.git(&format!("{from} --depth=1 {refspec}")),
                };
                let branch = if wanted.is_some() { "--detach" } else { "-B main" };
                work.git(&format!("checkout --quiet {branch} FETCH_HEAD"));
            }
            "actions/upload-artifact" => shell(format!(
                "to={artifacts}/{}; for file in {path}; do \
                 if [ -f $file ]; then mkdir -p $to; cp $file $to; fi; done",
                with("name")
            )),
            "actions/download-artifact" => shell(format!(
                "shopt -s nullglob; for it in {artifacts}/{}{}; do mkdir -p {to}; cp -r $it {to}; done",
                Some(with("pattern")).filter(|it| !it.is_empty()).unwrap_or("*".into()),
                if with("merge-multiple") == "true" { "/*" } else { "" },
                to = if path.is_empty() { "." } else { &path },
            )),
            other => panic!("no stand-in for {other}"),
        }
    }
}

fn combinations(job: &Value, context: &Value) -> Vec<Value> {
    let matrix = match &job["strategy"]["matrix"] {
        Value::Null => return vec![Value::Null],
        expression @ Value::String(_) => serde_json::from_str(&fill(expression, context)).unwrap(),
        written => written.clone(),
    };
    matrix["include"].as_array().unwrap().clone()
}

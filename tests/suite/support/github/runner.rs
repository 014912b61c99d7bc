//! Runs the workflows of the hosted `main` as Actions would: each job in a fresh clone with an
//! empty cache, its commands as written, and a token with only the permissions that it asks for.
//!
//! It is for what only GitHub has, such as merge queues and apps. In tests/forge, a real Gitea
//! starts the jobs.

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
    /// To this branch.
    Push(&'static str),
    /// By hand, for this pin.
    Named(&'static str),
    /// With a pull request's number as its input, if it takes one.
    ByHand(Option<usize>),
    /// By hand, with the input `bisect` ticked.
    Bisect(usize),
    /// The activity, and the number.
    Pull(&'static str, usize),
    /// A merge queue puts this pull request on top of `main`.
    Queue(usize),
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
        let workflow = self.read_workflow(name);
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
                for (index, matrix) in combinations(job).into_iter().enumerate() {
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

    fn read_workflow(&self, name: &str) -> Value {
        let source = self.github.origin.git(&format!("show main:.github/workflows/{name}"));
        serde_yaml_ng::from_str(&source).unwrap()
    }

    /// The branch that a merge queue would make, and its commit.
    pub fn queue_entry(&self, number: usize) -> (String, String) {
        let origin = &self.github.origin;
        let branch = format!("gh-readonly-queue/main/pr-{number}-{}", origin.git("rev-parse main"));
        if origin.git(&format!("branch --list {branch}")).is_empty() {
            origin.git(&format!("branch {branch} {}", self.github.trial_merge(number)));
        }
        (branch.clone(), origin.git(&format!("rev-parse {branch}")))
    }

    fn context(&self, triggers: &Value, event: Event) -> Value {
        let mut context = json!({ "secrets": { "HRX_BUMP_TOKEN": GitHub::BOT_TOKEN } });
        context["github"]["event"]["repository"]["default_branch"] = "main".into();
        if self.github.with_state(|state| state.has_app) {
            context["vars"]["ONEBIT_PINS_APP_CLIENT_ID"] = "Iv1".into();
        }
        let trigger = || {
            let trigger = self.read_workflow("pins-trigger.yml");
            assert_eq!(triggers["workflow_run"]["workflows"], json!([trigger["name"]]));
            trigger["on"].clone()
        };
        let name = match event {
            Event::Schedule => "schedule",
            Event::Push(branch) => {
                context["github"]["ref_name"] = branch.into();
                "push"
            }
            Event::Named(name) => {
                context["inputs"]["name"] = name.into();
                "workflow_dispatch"
            }
            Event::ByHand(number) => {
                context["inputs"]["pr"] = number.map(|it| it.to_string()).into();
                "workflow_dispatch"
            }
            Event::Bisect(number) => {
                context["inputs"] = json!({ "pr": number.to_string(), "bisect": true });
                "workflow_dispatch"
            }
            Event::Pull(activity, number) => {
                let types = trigger()["pull_request"]["types"].take();
                assert!(
                    types.as_array().unwrap().contains(&json!(activity)),
                    "it doesn't start on {activity}"
                );
                let run = json!({ "event": "pull_request", "head_sha": self.head_of(number) });
                context["github"]["event"]["workflow_run"] = run;
                "workflow_run"
            }
            Event::Queue(number) => {
                assert!(trigger().get("merge_group").is_some());
                let (branch, commit) = self.queue_entry(number);
                let run =
                    json!({ "event": "merge_group", "head_branch": branch, "head_sha": commit });
                context["github"]["event"]["workflow_run"] = run;
                "workflow_run"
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
        context["github"]["token"] = token_for(&job["permissions"]).into();
        context["runner"]["temp"] = at("temp").into();
        context["success"] = true.into();
        fs::write(at("event"), context["github"]["event"].to_string()).unwrap();
        for step in job["steps"].as_array().unwrap() {
            if !holds(&step["if"], context) {
                continue;
            }
            if let Some(action) = step["uses"].as_str() {
                if action.starts_with("actions/create-github-app-token@") {
                    context["steps"][text(&step["id"])]["outputs"]["token"] =
                        token_for(&step["with"]).into();
                    continue;
                }
                let with = |name: &str| fill(&step["with"][name], context);
                self.action(action, &with, &work, &run.artifacts);
                continue;
            }
            let mut variables: BTreeMap<&str, String> = BTreeMap::from([
                ("GITHUB_ACTIONS", "true".to_owned()),
                ("GITHUB_EVENT_NAME", text(&context["github"]["event_name"])),
                ("GITHUB_EVENT_PATH", at("event")),
                ("GITHUB_RUN_ID", "77".to_owned()),
                ("GITHUB_OUTPUT", at("output")),
                ("GITHUB_STEP_SUMMARY", at("summary")),
                ("RUNNER_TEMP", at("temp")),
                ("ONEBIT_PINS_CACHE", at("cache")),
                ("PATH", format!("../temp/bin:{}", std::env::var("PATH").unwrap())),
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
            // scripts/test-forge runs the real action.
            "./" | "./.github/actions/onebit-pins" => {
                assert!(work.folder.join(action).join("action.yml").exists());
                let built = Path::new(env!("CARGO_BIN_EXE_onebit-pins")).parent().unwrap();
                std::os::unix::fs::symlink(built, work.folder.join("../temp/bin")).unwrap();
            }
            "actions/checkout" => {
                assert_eq!(with("persist-credentials"), "false");
                let origin = &self.github.origin;
                work.git("init --quiet --template=");
                work.git(&format!("remote add origin {}", origin.url));
                let from = format!("fetch --quiet file://{}", origin.folder.display());
                let refspec = "main:refs/remotes/origin/main";
                match &*with("fetch-depth") {
                    "0" => {
                        work.git(&format!("{from} {refspec} refs/heads/*:refs/remotes/origin/*"))
                    }
                    _ => work.git(&format!("{from} --depth=1 {refspec}")),
                };
                work.git("checkout --quiet -B main origin/main");
            }
            "actions/upload-artifact" => shell(format!(
                "to={artifacts}/{}; for file in {path}; do \
                 if [ -f $file ]; then mkdir -p $to; cp $file $to; fi; done",
                with("name")
            )),
            "actions/download-artifact" => shell(format!(
                "shopt -s nullglob; for it in {artifacts}/*; do mkdir -p {path}; cp -r $it {path}; done"
            )),
            other => panic!("no stand-in for {other}"),
        }
    }
}

fn combinations(job: &Value) -> Vec<Value> {
    match job["strategy"]["matrix"]["index"].as_array() {
        Some(indexes) => indexes.iter().map(|index| json!({ "index": index })).collect(),
        None => vec![Value::Null],
    }
}

/// The token that a job's `permissions`, or the inputs of the app's step, ask for.
fn token_for(permissions: &Value) -> String {
    let writes = fields(permissions).filter(|(_, level)| *level == "write");
    let granted: String =
        writes.map(|(name, _)| format!("+{}", name.trim_start_matches("permission-"))).collect();
    format!("{}{granted}", GitHub::READ_TOKEN)
}

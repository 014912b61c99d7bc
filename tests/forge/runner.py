"""A runner for Gitea's Actions. It takes jobs by Gitea's runner protocol, and act runs their steps.

Gitea decides which jobs there are, with which event, token, secrets and results of earlier jobs.
Gitea's own runner is built on act too, but conda-forge has no build of it.
"""

import base64
import json
import re
import shutil
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import yaml
from gitea import URL, run

ACTIONS = Path(__file__).parent / "actions"
LABELS = ["ubuntu-latest", "self-hosted"]
# No story has this many, so more are workflows that start each other for ever.
MOST_JOBS = 100


@dataclass
class Job:
    name: str
    event: str
    needs: dict
    result: str
    outputs: dict
    log: str


class Runner:
    """The one runner of a repository, so that its jobs run in the order in which they were queued."""

    def __init__(self, gitea, repository, **variables):
        self.gitea = gitea
        self.path = f"repos/bot/{repository}/actions"
        self.variables = variables | gitea.variables(repository)
        self.folder = Path(tempfile.mkdtemp(dir=gitea.home))
        # The Actions cache, and what a self-hosted machine keeps between jobs.
        self.cache = self.folder / "cache"
        self.machine = self.folder / "act/tool_cache"
        self.jobs = []
        self.headers = {"Content-Type": "application/json"}

        gitea.api("PUT", f"{self.path}/secrets/HRX_BUMP_TOKEN", {"data": gitea.tokens["bot"]})
        token = gitea.api("POST", f"{self.path}/runners/registration-token")["token"]
        made = self.call("Register", {"name": repository, "token": token, "labels": LABELS})["runner"]
        self.headers |= {"x-runner-uuid": made["uuid"], "x-runner-token": made["token"]}

    def call(self, method, body):
        url = f"{URL}/api/actions/runner.v1.RunnerService/{method}"
        request = urllib.request.Request(url, json.dumps(body).encode(), self.headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def work_until(self, name):
        """Runs jobs until one more of this name has run, and Gitea has none left."""
        before = len(self.ran(name))
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and len(self.jobs) < MOST_JOBS:
            if task := self.call("FetchTask", {}).get("task"):
                self.finish(task)
                deadline = time.monotonic() + 60
            elif len(self.ran(name)) > before and self.is_idle():
                return
            else:
                time.sleep(0.1)
        raise TimeoutError(f"{name} didn't run, or the jobs didn't end:\n{self.history()}")

    def is_idle(self):
        # Gitea looks at a push, and at a job that has ended, in the background.
        self.gitea.finish_background_work()
        states = "status=pending&status=queued&status=in_progress"
        return self.gitea.api("GET", f"{self.path}/runs?{states}")["total_count"] == 0

    def finish(self, task):
        job = self.execute(task)
        self.jobs.append(job)
        state = {"id": task["id"], "result": f"RESULT_{job.result.upper()}"}
        self.call("UpdateTask", {"state": state, "outputs": job.outputs})

    def execute(self, task):
        context = task["context"]
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        workflow = for_act(task, folder / "ended.json")
        (folder / "workflow.yml").write_text(json.dumps(workflow))
        (folder / "event.json").write_text(json.dumps(context["event"]))

        command = ["act", context["event_name"], "-W", "workflow.yml", "-e", "event.json"]
        command += ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]
        command += ["--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]
        command += ["--action-cache-path", str(self.folder / "act"), "--no-skip-checkout"]
        command += [f"--platform={label}=-self-hosted" for label in LABELS]
        command += [f"--local-repository={it}" for it in stand_ins(json.dumps(workflow))]
        command += [f"--secret={name}={value}" for name, value in task["secrets"].items()]
        command += [f"--var={name}={value}" for name, value in task.get("vars", {}).items()]
        command += [f"--env={name}={value}" for name, value in self.environment(context, folder).items()]
        log = run(command, folder, code=None, ACT_DISABLE_VERSION_CHECK="1")

        assert (folder / "ended.json").exists(), log
        ended = json.loads((folder / "ended.json").read_text())
        shutil.rmtree(folder)
        needs = task.get("needs", {})
        return Job(context["job"], context["event_name"], needs, ended["result"], ended["outputs"] or {}, log)

    def environment(self, context, folder):
        keys = ["ref", "ref_name", "run_id", "run_number", "run_attempt"]
        variables = {f"GITHUB_{key.upper()}": context[key] for key in keys}
        return self.variables | variables | {
            "SHA_REF": context["sha"],
            "STORE": self.cache,
            "ARTIFACTS": self.folder / f"artifacts-{context['run_id']}",
            "ONEBIT_PINS_CACHE": folder / "cache",
            "ONEBIT_PINS_GATE_DIR": folder / "gate",
            "NO_COLOR": 1,
        }  # fmt: skip

    def ran(self, name):
        return [job for job in self.jobs if job.name == name and job.result != "skipped"]

    def failures(self):
        return [job.name for job in self.jobs if job.result == "failure"]

    def gate_runs(self):
        """The commit that each job tested which got as far as `gate run`."""
        jobs = [job for job in self.ran("run") if "Run Main onebit-pins gate run" in job.log]
        return [job.needs["plan"]["outputs"]["head"] for job in jobs]

    def history(self):
        """For a failed test: each job, with what its steps printed."""
        lines = []
        for job in self.jobs:
            lines.append(f"{job.name} on {job.event}: {job.result}")
            if job.result != "skipped":
                lines += [f"    {line}" for line in re.findall(r"(?m)^\[.*?\] +\| (.*)", job.log)]
        return "\n".join(lines)


def for_act(task, ended):
    """The task's job, between jobs that give it what it `needs` and one that writes how it ended."""
    workflow = yaml.safe_load(base64.b64decode(task["workflowPayload"]))
    if True in workflow:  # YAML 1.1 reads the key `on` as a boolean.
        workflow["on"] = workflow.pop(True)
    jobs = workflow["jobs"]
    [(name, job)] = jobs.items()
    # Gitea writes these as text, which its own runner takes and act doesn't.
    job["timeout-minutes"] = int(job["timeout-minutes"])
    job.get("strategy", {}).pop("fail-fast", None)
    for step in job["steps"]:
        step["continue-on-error"] = str(step.get("continue-on-error")).lower() == "true"
    job["needs"] = list(task.get("needs", {}))
    for earlier, about in task.get("needs", {}).items():
        jobs[earlier] = {
            "runs-on": LABELS[0],
            "if": str(about["result"] != "RESULT_SKIPPED").lower(),
            "outputs": about.get("outputs", {}),
            "steps": [{"run": f"test {about['result']} != RESULT_FAILURE"}],
        }
    step = {"run": f"printenv ENDED > {ended}", "env": {"ENDED": f"${{{{ toJSON(needs.{name}) }}}}"}}
    jobs["ended"] = {"runs-on": LABELS[0], "needs": [name], "if": "always()", "steps": [step]}
    return workflow


def stand_ins(workflow):
    """GitHub's own actions can't be fetched here."""
    text = workflow + (Path(__file__).parents[2] / "action.yml").read_text()
    used = set(re.findall(r"actions/(checkout|cache|\w+-artifact)[\w/]*@(\w+)", text))
    return [f"actions/{action}@{commit}={ACTIONS / action}" for action, commit in used]

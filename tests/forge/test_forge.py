"""The generated workflows on a real Gitea, from a release that it serves. Run by scripts/test-forge."""

import itertools
import os
import re
import shutil
import signal
import sys
import time
import unittest
from pathlib import Path

from engine import Engine
from gitea import URL, Gitea, run
from proxy import KillingProxy
from runner import Runner

ROOT = Path(__file__).parents[2]
HOME = Path.home()
RELEASE = Path(os.environ["RELEASE"])
TOOL = f"{URL}/bot/onebit-pins"
POLICY = """[pins.lib]
automerge = true

[gate]

[gate.checks.works]
kind = "script"
run = ["sh", "-c", "! test -f lib/broken"]

[ci]
bisect = true
"""


def setUpModule():
    global gitea, version
    (HOME / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.test\n")
    gitea = Gitea(HOME)
    unittest.addModuleCleanup(gitea.stop)
    gitea.repository("onebit-pins")
    version = "v" + next(RELEASE.glob("*.whl")).name.split("-")[1]
    gitea.release("onebit-pins", version, RELEASE.iterdir())
    start = time.monotonic()
    run(f"sh {ROOT}/install.sh tool", HOME, ONEBIT_PINS_REPOSITORY=TOOL)
    print(f"installing from the release took {time.monotonic() - start:.1f} s", file=sys.stderr)


class Project:
    """An application with one gated submodule, and a default branch that requires both statuses."""

    def __init__(self, name, policy=POLICY, is_protected=True, install_from=TOOL):
        self.name, self.lib = name, gitea.repository(f"{name}-lib")
        self.app = gitea.repository(name)
        run(f"git submodule -q add ../{name}-lib.git lib", self.app)
        (self.app / "pins.toml").write_text(policy)
        self.tool(f"init --workflows --forge gitea --install-from {install_from}")
        run("git add . && git commit -qm 'Pin the library' && git push -q", self.app)
        if is_protected:
            rule = {"rule_name": "main", "enable_status_check": True}
            self.api("POST", "branch_protections", rule | {"status_check_contexts": ["pins", "hw-*"]})

    def api(self, method, path, body=None):
        return gitea.api(method, f"repos/bot/{self.name}/{path}", body)

    def tool(self, line, code=0, token=None):
        variables = gitea.variables(self.name) | {"GITEA_TOKEN": token or gitea.tokens["bot"]}
        return run(f"{HOME}/tool/bin/onebit-pins {line}", self.app, code, **variables)

    def upstream_adds(self, *names):
        for name in names:
            run(f"touch {name} && git add . && git commit -qm 'Add {name}'", self.lib)
        run("git push -q --force", self.lib)
        return run(f"git rev-list --reverse -{len(names)} HEAD", self.lib).split()

    def head(self, number):
        return self.api("GET", f"pulls/{number}")["head"]["sha"]

    def statuses(self, number):
        """Without those that Gitea sets for its jobs."""
        found = {}
        for page in itertools.count(1):
            listed = self.api("GET", f"commits/{self.head(number)}/statuses?page={page}")
            if not listed:
                return {name: it["status"] for name, it in found.items() if " / " not in name}
            for status in listed:
                if status["id"] > found.setdefault(status["context"], status)["id"]:
                    found[status["context"]] = status

    def at(self, rev):
        return run(f"git fetch -q --no-recurse-submodules && git rev-parse {rev}", self.app)


class Stories(unittest.TestCase):
    """After the schedule, each job is one that Gitea started because of what an earlier one did."""

    def test_a_good_bump_merges_itself(self):
        # The gate has one cell, so the second shard has nothing to do.
        project = Project("good", POLICY.replace("[gate]", "[gate]\nshards = 2"))
        runner = Runner(gitea, "good")
        *_, tip = project.upstream_adds("one", "two")
        gitea.start_schedule("good", "bumps.yml")
        runner.work_until("bump")

        pull = project.api("GET", "pulls/1")
        self.assertTrue(pull["merged"], runner.history())
        self.assertEqual([it["name"] for it in pull["labels"]], ["hw-gate"])
        self.assertIn("### Hardware gate: pass", pull["body"])
        self.assertEqual(project.statuses(1), {"pins": "success", "hw-gate": "success"})
        self.assertEqual(project.at("origin/main:lib"), tip)
        self.assertEqual(project.at("origin/main^{tree}"), project.at(f"{project.head(1)}^{{tree}}"))
        self.assertEqual(runner.failures(), [], runner.history())

        [bump] = runner.ran("bump")
        self.assertEqual(bump.event, "schedule")
        self.assertIn("Installed onebit-pins", bump.log)
        # Opening the pull request and labelling it have both started the gate's workflow.
        self.assertGreaterEqual(len(runner.ran("plan")), 2)
        self.assertEqual(runner.gate_runs(), [project.head(1)], runner.history())
        for status in project.api("GET", f"commits/{project.head(1)}/status")["statuses"]:
            self.assertIn("Actions", gitea.page(status["target_url"].removeprefix(URL).lstrip("/")))

    def test_a_bad_bump_ends_as_a_pull_request_at_the_last_good_commit(self):
        project = Project("bad")
        runner = Runner(gitea, "bad")
        _, good, culprit, *_ = project.upstream_adds("one", "two", "broken", "four", "five")
        gitea.start_schedule("bad", "bumps.yml")
        runner.work_until("bump")

        self.assertEqual(runner.failures(), ["run", "publish"], runner.history())
        old, new = (project.api("GET", f"pulls/{number}") for number in [1, 2])
        self.assertEqual([old["state"], new["state"]], ["closed", "open"])
        self.assertEqual(project.statuses(1)["hw-gate"], "failure")
        self.assertEqual(project.at(f"{project.head(2)}:lib"), good)
        self.assertRegex(new["body"], f"first bad commit of lib is .*{culprit[:12]}.* Add broken")
        comments = project.api("GET", "issues/1/comments")
        self.assertEqual(sum("first bad commit" in it["body"] for it in comments), 1)
        self.assertEqual(project.statuses(2), {"pins": "success", "hw-gate": "success"})
        self.assertEqual(runner.gate_runs(), [project.head(1), project.head(2)], runner.history())
        self.assertEqual(len(runner.ran("bisect")), 1, runner.history())
        self.assertIn("not merged", runner.ran("merge")[-1].log)
        self.assertIn("#2 records a bad commit", project.tool("bump lib --pr"))

    def test_a_green_status_is_taken_back_when_the_base_moves(self):
        project = Project("stale", POLICY.replace("automerge = true", ""), is_protected=False)
        runner = Runner(gitea, "stale")
        project.upstream_adds("one")
        by_hand = {"ref": "main", "inputs": {"name": "lib"}}
        project.api("POST", "actions/workflows/bumps.yml/dispatches", by_hand)
        runner.work_until("bump")
        self.assertEqual(project.statuses(1)["hw-gate"], "success", runner.history())

        stricter = (project.app / "pins.toml").read_text().replace("lib/broken", "lib/one")
        (project.app / "pins.toml").write_text(stricter)
        run("git commit -qam 'Test more' && git push -q", project.app)
        runner.work_until("recheck")
        self.assertEqual(project.statuses(1)["hw-gate"], "pending", runner.history())
        self.assertEqual(runner.gate_runs(), [project.head(1)])

    def test_the_watch_keeps_one_issue_until_the_pin_has_moved(self):
        project = Project("watch", "[pins.lib]\nmanual = true\n", is_protected=False)
        runner = Runner(gitea, "watch")
        project.api("POST", "issues", {"title": "Not the job's", "body": "<!-- onebit-pins:watch -->\nMine"})

        def watch():
            gitea.start_schedule("watch", "pins-watch.yml")
            runner.work_until("watch")
            return runner.ran("watch")[-1].log

        project.upstream_adds("one")
        self.assertIn("opened", watch())
        self.assertIn("nothing has changed", watch())
        self.assertIn("Add one", project.api("GET", "issues/2")["body"])
        project.tool("bump lib")
        run("git push -q", project.app)
        runner.work_until("recheck")
        self.assertIn("closed", watch())
        self.assertEqual([it["body"][-4:] for it in project.api("GET", "issues?state=open")], ["Mine"])
        self.assertEqual(runner.failures(), [], runner.history())


class Differences(unittest.TestCase):
    def test_a_declined_bump_stays_declined_after_its_branch_is_gone(self):
        project = Project("declined")
        for name in ["one", "two", "three"]:
            project.upstream_adds(name)
            project.tool("bump lib --pr")
        branch = project.api("PATCH", "pulls/3", {"state": "closed"})["head"]["ref"]
        project.api("DELETE", f"branches/{branch}")
        self.assertIn("a person closed", project.tool("bump lib --pr"))
        self.assertEqual(project.api("GET", "pulls?state=open"), [])

    def test_a_bump_that_must_be_up_to_date_is_made_again_and_then_merges(self):
        project = Project("behind", "[pins.lib]\nautomerge = true\n", is_protected=False)
        project.upstream_adds("one")
        project.tool("bump lib --pr")
        run("git commit -q --allow-empty -m Meanwhile && git push -q", project.app)
        project.api("POST", "branch_protections", {"rule_name": "main", "block_on_outdated_branch": True})
        # Gitea would merge it until it has noticed the push, and only its page shows when it has.
        gitea.wait_until(lambda: "blocked because it" in gitea.page("bot/behind/pulls/1"))
        gitea.wait_until(lambda: "made again" in project.tool("automerge"))
        gitea.wait_until(lambda: "#1: merged" in project.tool("automerge"))

    def test_a_rollback_gets_its_label(self):
        project = Project("rollback", is_protected=False)
        first = run("git rev-parse HEAD", project.lib)
        project.upstream_adds("one")
        project.tool("bump lib")
        run("git push -q", project.app)
        project.tool(f"bump lib --pr --to {first} --allow-rollback")
        labels = [it["name"] for it in project.api("GET", "pulls/1")["labels"]]
        self.assertEqual(labels, ["hw-gate", "pin rollback"])

    def test_a_pair_that_moves_sideways_is_a_draft(self):
        pair = gitea.repository("sdk")
        policy = f'[pins.lib]\n[pairs.sdk]\nurl = "{URL}/bot/sdk.git"\npins.lib = "lib"\n'
        project = Project("draft", policy, is_protected=False)
        (pair / ".gitmodules").write_text('[submodule "lib"]\npath = lib\nurl = ../draft-lib.git\n')

        def name_next(file):
            link = f"git update-index --add --cacheinfo 160000,{project.upstream_adds(file)[0]},lib"
            run(f"git add .gitmodules && {link} && git commit -qm {file} && git push -q", pair)

        name_next("dropped")
        project.tool("bump sdk")
        run("git push -q", project.app)
        run("git reset -q --hard HEAD~", project.lib)
        name_next("other")
        self.assertIn("as a draft", project.tool("bump sdk --pr"))
        self.assertTrue(project.api("GET", "pulls/1")["draft"])

    def test_doctor_reads_the_set_up_and_names_an_expired_token(self):
        project = Project("doctor")
        self.assertIn("there is no label `pin policy`", project.tool("doctor --only forge", 1))
        for name in ["hw-gate", "pin rollback", "pin policy"]:
            project.api("POST", "labels", {"name": name, "color": "#ededed"})
        self.assertIn("is that of bot", project.tool("doctor --only forge"))
        said = project.tool("doctor --only forge", 1, token="0" * 40)
        self.assertIn("the token in GITEA_TOKEN is wrong or has expired", said)
        self.assertRegex(said, "pass +remotes")

        project.api("PUT", "actions/workflows/bumps.yml/disable")
        self.assertIn("bumps.yml is disabled", project.tool("doctor --only forge", 1))
        gitea.api("PATCH", "repos/bot/doctor", {"has_actions": False})
        self.assertIn("Actions are turned off", project.tool("doctor --only forge", 1))

    def test_the_workflows_move_to_the_folder_that_gitea_reads(self):
        project = Project("hidden", is_protected=False)
        (project.app / ".gitea/workflows").mkdir(parents=True)
        theirs = "on: workflow_dispatch\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: make\n"
        (project.app / ".gitea/workflows/ci.yml").write_text(theirs)
        run("git add . && git commit -qm 'Add a workflow' && git push -q", project.app)
        self.assertIn("Gitea ignores .github/workflows/pins.yml", project.tool("doctor --only forge", 1))

        project.tool("init --workflows --update")
        run("git add . && git commit -qm 'Move the workflows' && git push -q", project.app)
        said = project.tool("doctor --only forge", 1)
        self.assertRegex(said, "pass +workflows")
        self.assertRegex(said, "pass +actions")


class Releasing(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.engine = Engine(gitea, TOOL)
        cls.proxy = KillingProxy()
        cls.addClassCleanup(cls.proxy.server_close)
        cls.addClassCleanup(cls.proxy.shutdown)

    def release(self, tag, folder, is_fatal):
        """Returns whether the run was killed. Gitea must never show half a release."""
        engine = self.engine
        code, output = self.proxy.run(engine.publishing(tag, folder), engine.clone, is_fatal, **engine.variables)
        self.assertIn(code, [0, -signal.SIGKILL], output)
        if self.proxy.last_step[2].endswith("git-receive-pack"):
            gitea.finish_background_work()
        releases = engine.releases(tag)
        self.assertLessEqual(len(releases), 1)
        self.assertTrue(code != 0 or not releases[0]["draft"])
        if releases and not releases[0]["draft"]:
            files = engine.verify(releases[0])
            self.assertEqual((files / "SHA256SUMS").read_text(), (engine.world / folder / "SHA256SUMS").read_text())
            self.assertEqual(releases[0]["body"].strip(), (files / "RELEASE-NOTES.md").read_text().strip())
            tagged = gitea.api("GET", f"repos/bot/engine/tags/{tag}")
            self.assertEqual(tagged["commit"]["sha"], run("git rev-parse HEAD", engine.clone))
            self.assertEqual(tagged["id"], run(f"git rev-parse {tag}", engine.clone))
        return code != 0

    def test_a_release_is_killed_at_each_step_and_resumed(self):
        killed_at = []

        def is_new(step):
            when, method, path = step
            kind = (when, method, re.sub(r"/attachments/.*|page=\d+", "", path))
            if kind in killed_at:
                return False
            killed_at.append(kind)
            return True

        while self.release("v1.0", "first", is_new):
            pass
        [release] = self.engine.releases("v1.0")
        uploads = [step for step in killed_at if "/assets?name=" in step[2]]
        self.assertEqual(len(uploads), 2 * len(release["assets"]))
        self.assertIn(("after", "POST", "/bot/engine.git/git-receive-pack"), killed_at)
        self.assertIn("engine.1.0.tar.gz", [asset["name"] for asset in release["assets"]])
        print(f"the release was killed at {len(killed_at)} steps", file=sys.stderr)

        other = " ".join(self.engine.publishing("v1.0", "other")[1:])
        self.assertIn("never changed", self.engine.tool(other, code=1))
        [after] = self.engine.releases("v1.0")
        self.assertEqual([it["id"] for it in after["assets"]], [it["id"] for it in release["assets"]])

    def test_a_rerun_with_other_packages_replaces_what_the_draft_had(self):
        self.assertTrue(self.release("v0.9", "old", lambda step: step[0] == "after" and step[2].endswith("SUMS")))
        [draft] = self.engine.releases("v0.9")
        gitea.upload("engine", draft, self.engine.world / "old/SHA256SUMS")
        self.assertFalse(self.release("v0.9", "new", lambda step: False))

    def test_pushing_its_tag_publishes_a_draft(self):
        """This is why the tag is pushed last."""
        clone = gitea.repository("early")
        draft = gitea.api("POST", "repos/bot/early/releases", {"tag_name": "v1", "draft": True})
        run("git tag v1 && git push -q origin v1", clone)
        gitea.wait_until(lambda: not gitea.api("GET", f"repos/bot/early/releases/{draft['id']}")["draft"])

    def test_a_private_repository_needs_a_users_token_to_read_its_files_back(self):
        """This is why the workflow has the bot's token."""
        project = Project("closed", "[pins.lib]\n", is_protected=False)
        runner = Runner(gitea, "closed")
        gitea.api("PATCH", "repos/bot/closed", {"private": True})
        gitea.finish_background_work()
        token = runner.call("FetchTask", {})["task"]["secrets"]["GITEA_TOKEN"]
        line = "release --tag v1 --out ../closed-files --publish"
        self.assertIn("404", project.tool(line, 2, token))
        project.tool(line)
        self.assertFalse(project.api("GET", "releases/tags/v1")["draft"])

    def test_the_workflow_runs_the_gate_and_publishes_a_signed_release(self):
        engine = self.engine
        runner = Runner(gitea, "engine", **engine.machine)
        gitea.api("PUT", "repos/bot/engine/actions/secrets/ONEBIT_PINS_RELEASE_KEY", {"data": engine.key.read_text()})
        gitea.start_schedule("engine", "pins-release.yml")
        runner.work_until("release")
        self.assertEqual(runner.failures(), [], runner.history())
        [release] = [it for it in engine.releases() if re.fullmatch(r"v\d{4}\.\d\d", it["tag_name"])]
        self.assertFalse(release["draft"])
        self.assertTrue((engine.verify(release) / "test-result.intoto.json").exists())
        self.assertIn("## Tested on", release["body"])
        self.assertNotIn(engine.key.read_text().splitlines()[2], runner.history())


class Installing(unittest.TestCase):
    def test_a_file_that_does_not_match_its_checksum_is_not_installed(self):
        changed = shutil.copytree(RELEASE, HOME / "changed", ignore=shutil.ignore_patterns("*.whl"))
        next(changed.glob("*.tar.gz")).write_text("something else")
        gitea.release("onebit-pins", "v9.0.0", changed.iterdir())
        for variables in [{"ONEBIT_PINS_VERSION": "v9.0.0"}, {"ONEBIT_PINS_SHA256": "0" * 64}]:
            said = run(f"sh {ROOT}/install.sh no", HOME, 1, ONEBIT_PINS_REPOSITORY=TOOL, **variables)
            self.assertIn("nothing was installed", said)
        self.assertEqual(list((HOME / "no").iterdir()), [])

    def test_without_a_release_the_action_builds_once_outside_the_checkout(self):
        Project("unreleased", "[pins.lib]\n", install_from=f"{URL}/bot/unreleased-lib")
        # A real build takes minutes, and would need the network.
        (HOME / "fake").mkdir()
        cargo = HOME / "fake/cargo"
        cargo.write_text(f'#!/bin/sh\necho "$(ls -A) $*" >>{HOME}/built\ncp -R {HOME}/tool/bin "$6"\n')
        cargo.chmod(0o755)
        runner = Runner(gitea, "unreleased", PATH=f"{HOME}/fake:{os.environ['PATH']}")
        runner.work_until("recheck")
        # The build has been kept twice: for hosted runners, and for a machine that can't use the cache.
        runner.machine.rename(HOME / "machine")
        gitea.start_schedule("unreleased", "bumps.yml")
        runner.work_until("bump")
        shutil.rmtree(runner.cache)
        shutil.rmtree(runner.machine, ignore_errors=True)
        (HOME / "machine").rename(runner.machine)
        gitea.start_schedule("unreleased", "bumps.yml")
        runner.work_until("bump")
        self.assertEqual(["up to date" in job.log for job in runner.ran("bump")], [True, True])
        built = (HOME / "built").read_text()
        self.assertEqual([built.count("install --locked"), built.count("pins.toml")], [1, 0])

    def test_the_wheel_runs_the_demo_with_no_rust(self):
        self.assertIsNone(shutil.which("cargo"))
        run([sys.executable, "-m", "venv", "venv"], HOME)
        run(f"venv/bin/pip install --no-index --find-links {RELEASE} onebit-pins", HOME)
        run("venv/bin/onebit-pins demo play --quiet && venv/bin/registry -C play/engine check-pins", HOME)

    def test_a_pre_commit_hook_installs_the_release(self):
        (HOME / "hooks/scripts").mkdir(parents=True)
        for path in ["Cargo.toml", "install.sh", "scripts/hook"]:
            shutil.copy(ROOT / path, HOME / "hooks" / path)
        hook = "hooks/scripts/hook registry --version"
        self.assertIn("Installed", run(hook, HOME, ONEBIT_PINS_REPOSITORY=TOOL))
        self.assertEqual(run(hook, HOME), f"registry {version[1:]}")


if __name__ == "__main__":
    unittest.main()

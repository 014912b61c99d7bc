"""The generated workflows on a real Gitea, from a release that it serves. Run by scripts/test-forge."""

import os
import shutil
import sys
import time
import unittest
from pathlib import Path

from gitea import URL, Gitea, run

ROOT = Path(__file__).parents[2]
HOME = Path.home()
RELEASE = Path(os.environ["RELEASE"])
TOOL = f"{URL}/bot/onebit-pins"
POLICY = """[pins.lib]
automerge = true

[gate]
pins = ["lib"]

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

    def __init__(self, name, policy=POLICY):
        self.name, self.lib = name, gitea.repository(f"{name}-lib")
        self.app = gitea.repository(name)
        run(f"git submodule -q add ../{name}-lib.git lib", self.app)
        (self.app / "pins.toml").write_text(policy)
        self.tool(f"init --workflows --forge gitea --install-from {TOOL}")
        run("git add . && git commit -qm 'Pin the library' && git push -q", self.app)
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

    def judge(self, number, gate_code=0):
        """What the forge starts when a pull request is opened."""
        head = self.api("GET", f"pulls/{number}")["head"]["sha"]
        gitea.act(self.name, "pins-trigger.yml", "pull_request", {"action": "opened"})
        event = {"workflow_run": {"event": "pull_request", "head_sha": head}}
        gitea.act(self.name, "pins.yml", "workflow_run", event)
        gitea.act(self.name, "hw-gate.yml", "workflow_run", event, gate_code)
        statuses = self.api("GET", f"commits/{head}/status")["statuses"]
        return head, {status["context"]: status["status"] for status in statuses}

    def at(self, rev):
        return run(f"git fetch -q --no-recurse-submodules && git rev-parse {rev}", self.app)


class Stories(unittest.TestCase):
    def test_a_good_bump_merges_itself(self):
        project = Project("good")
        *_, tip = project.upstream_adds("one", "two")
        self.assertIn("Installed onebit-pins", gitea.act("good", "bump-lib.yml", "schedule"))
        self.assertEqual([it["name"] for it in project.api("GET", "pulls/1")["labels"]], ["hw-gate"])
        self.assertIn("the gate is pending", project.tool("automerge"))

        tested, statuses = project.judge(1)
        self.assertEqual(statuses, {"pins": "success", "hw-gate": "success"})
        self.assertIn("### Hardware gate: pass", project.api("GET", "pulls/1")["body"])
        gitea.wait_until(lambda: project.api("GET", "pulls/1")["mergeable"])
        self.assertIn("#1: merged", gitea.act("good", "pins-automerge.yml", "workflow_run"))
        self.assertEqual([project.at("origin/main^2"), project.at("origin/main:lib")], [tested, tip])

    def test_a_bad_bump_ends_as_a_pull_request_at_the_last_good_commit(self):
        project = Project("bad")
        _, good, culprit, *_ = project.upstream_adds("one", "two", "broken", "four", "five")
        gitea.act("bad", "bump-lib.yml", "schedule")
        self.assertEqual(project.judge(1, gate_code=1)[1]["hw-gate"], "failure")

        old, new = (project.api("GET", f"pulls/{number}") for number in [1, 2])
        self.assertEqual([old["state"], new["state"]], ["closed", "open"])
        self.assertEqual(project.at(f"{new['head']['sha']}:lib"), good)
        self.assertRegex(new["body"], f"first bad commit of lib is .*{culprit[:12]}.* Add broken")
        comments = project.api("GET", "issues/1/comments")
        self.assertEqual(sum("first bad commit" in it["body"] for it in comments), 1)
        self.assertEqual(project.judge(2)[1], {"pins": "success", "hw-gate": "success"})
        self.assertIn("not merged", project.tool("automerge"))
        self.assertIn("#2 records a bad commit", project.tool("bump lib --pr"))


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
        project = Project("behind", "[pins.lib]\nautomerge = true\n")
        project.upstream_adds("one")
        project.tool("bump lib --pr")
        project.api("DELETE", "branch_protections/main")
        run("git commit -q --allow-empty -m Meanwhile && git push -q", project.app)
        project.api("POST", "branch_protections", {"rule_name": "main", "block_on_outdated_branch": True})
        # Gitea would merge it until it has noticed the push, and only its page shows when it has.
        gitea.wait_until(lambda: "blocked because it" in gitea.page("bot/behind/pulls/1"))
        gitea.wait_until(lambda: "made again" in project.tool("automerge"))
        gitea.wait_until(lambda: "#1: merged" in project.tool("automerge"))

    def test_a_rollback_gets_its_label(self):
        project = Project("rollback")
        first = run("git rev-parse HEAD", project.lib)
        project.upstream_adds("one")
        project.api("DELETE", "branch_protections/main")
        project.tool("bump lib")
        run("git push -q", project.app)
        project.tool(f"bump lib --pr --to {first} --allow-rollback")
        labels = [it["name"] for it in project.api("GET", "pulls/1")["labels"]]
        self.assertEqual(labels, ["hw-gate", "pin rollback"])

    def test_a_pair_that_moves_sideways_is_a_draft(self):
        pair = gitea.repository("pair")
        project = Project("draft", f'[pins.lib]\n[pairs.sdk]\nurl = "{URL}/bot/pair.git"\npins.lib = "lib"\n')
        project.api("DELETE", "branch_protections/main")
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
        project = Project("unreleased")
        project.api("DELETE", "branch_protections/main")
        project.tool(f"init --workflows --update --install-from {URL}/bot/unreleased-lib")
        run("git commit -qam 'Install from elsewhere' && git push -q", project.app)
        # A real build takes minutes, and would need the network.
        (HOME / "fake").mkdir()
        cargo = HOME / "fake/cargo"
        cargo.write_text(f'#!/bin/sh\necho "$(ls -A) $*" >>{HOME}/built\ncp -R {HOME}/tool/bin "$6"\n')
        cargo.chmod(0o755)
        for _ in range(2):
            path = f"{HOME}/fake:{os.environ['PATH']}"
            self.assertIn("up to date", gitea.act("unreleased", "bump-lib.yml", "schedule", PATH=path))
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

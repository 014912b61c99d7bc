"""The sample engine and its upstreams on Gitea, with a policy for releases."""

import os
import tempfile
import urllib.request
from pathlib import Path

from gitea import URL, run

RELEASE_POLICY = """
[release]
tag = "v{year}.{week}"
schedule = "7 4 * * 0"
package = [{ run = ["./package.sh", "{build}", "{out}", "{version}"], build = "public" }]
"""
PACKAGE = """#!/bin/sh
tar -czf "$2/engine $3.tar.gz" -C "$1" 1bit
# No two runs make the same file.
date +%s%N >"$2/built-$(date +%s%N).txt"
"""


class Engine:
    """Its default branch is pushed, and has passed the gate on this machine."""

    def __init__(self, gitea, install_from):
        self.gitea = gitea
        self.program = str(gitea.home / "tool/bin/onebit-pins")
        self.world = gitea.home / "sample"
        self.clone = self.world / "engine"
        # With no cmake on its path, the demo only makes the repositories.
        run([self.program, "demo", self.world, "--quiet"], gitea.home)
        self.machine = {
            "PATH": f"{os.environ['CMAKE_FOLDER']}:{os.environ['PATH']}",
            "ONEBIT_PINS_MODELS": str(self.world / "models"),
            "ONEBIT_PINS_PRIVATE": str(self.world / "gpu-kernels"),
        }
        self.variables = self.machine | gitea.variables("engine") | {"GITEA_TOKEN": gitea.tokens["bot"]}

        run("git branch -M main && git branch -qD by-hand cmake", self.clone)
        run(f"git remote add origin {URL}/bot/engine.git", self.clone)
        policy = self.clone / "pins.toml"
        policy.write_text(policy.read_text().replace("[gate]", '[gate]\nruns_on = ["self-hosted"]') + RELEASE_POLICY)
        (self.clone / "package.sh").write_text(PACKAGE)
        (self.clone / "package.sh").chmod(0o755)
        for name in ["llama.cpp", "hrx-system", "pair", "engine"]:
            gitea.api("POST", "user/repos", {"name": name, "default_branch": "main"})
            self.push(name)
        self.tool(f"init --workflows --forge gitea --install-from {install_from}")
        run("git add pins.toml package.sh .github && git commit -qm 'Release weekly'", self.clone)
        self.push("engine")
        self.tool("gate run")

        self.key = self.world / "key"
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], self.world)
        (self.world / "signers").write_text("release@example.test " + (self.world / "key.pub").read_text())

    def push(self, name):
        with_token = URL.replace("//", f"//bot:{self.gitea.tokens['bot']}@")
        run(f"git push -q {with_token}/bot/{name}.git main", self.world / name)

    def tool(self, line, code=0):
        return run(f"{self.program} {line}", self.clone, code, **self.variables)

    def publishing(self, tag, folder):
        """The command that releases HEAD."""
        options = ["--tag", tag, "--out", str(self.world / folder), "--key", str(self.key), "--publish"]
        return [self.program, "release", *options]

    def releases(self, tag=None):
        """Drafts too. The server's pages have two items."""
        found = []
        while page := self.gitea.api("GET", f"repos/bot/engine/releases?page={len(found) // 2 + 1}"):
            found += page
            if len(page) < 2:
                break
        return [release for release in found if tag in [None, release["tag_name"]]]

    def verify(self, release):
        """Downloads it as a stranger would, and returns the folder."""
        folder = Path(tempfile.mkdtemp(dir=self.world))
        for asset in release["assets"]:
            address = f"{URL}/bot/engine/releases/download/{release['tag_name']}/{asset['name']}"
            with urllib.request.urlopen(address) as reply, (folder / asset["name"]).open("xb") as file:
                file.write(reply.read())
        run([self.program, "release", "verify", folder, "--signers", self.world / "signers"], folder)
        return folder

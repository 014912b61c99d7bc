"""A real Gitea on loopback, and act to run the workflows of its repositories."""

import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

URL = "http://127.0.0.1:3000"
SETTINGS = """RUN_USER = nobody
[server]
HTTP_ADDR = 127.0.0.1
ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = warn
"""


def run(command, folder, code=0, **variables):
    """Runs a line of shell, or a list of arguments, and returns both streams."""
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == code, f"{command} exited {done.returncode}:\n{done.stdout}"
    return done.stdout.strip()


def turn_loopback_on():
    """It is off in the network namespace that scripts/test-forge makes."""
    set_flags, is_up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", is_up))


class Gitea:
    """`bot` owns the repositories, and `runner` stands for a workflow's own identity."""

    def __init__(self, home):
        self.home = home
        turn_loopback_on()
        work = home / "gitea"
        (work / "custom/conf").mkdir(parents=True)
        (work / "custom/conf/app.ini").write_text(SETTINGS.format(url=URL))
        # It refuses to run as root.
        gitea = ["unshare", "--map-user=65534", "--map-group=65534", "env", "USER=nobody"]
        gitea += [f"HOME={work}", shutil.which("gitea"), "--work-path", str(work)]
        run([*gitea, "migrate"], work)
        self.tokens = {}
        for name in ["bot", "runner"]:
            options = f"--username {name} --email {name}@example.test --random-password"
            options += " --must-change-password=false"
            run([*gitea, "admin", "user", "create", *options.split()], work)
            options = f"generate-access-token --username {name} --scopes all --raw"
            self.tokens[name] = run([*gitea, "admin", "user", *options.split()], work).split()[-1]
        with (work / "log.txt").open("w") as log:
            self.process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log)
        self.wait_until(lambda: self.api("GET", "version"))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def wait_until(self, condition):
        """For what Gitea does in the background."""
        for _ in range(600):
            try:
                if condition():
                    return
            except OSError:
                pass
            time.sleep(0.1)
        raise TimeoutError((self.home / "gitea/log.txt").read_text())

    def api(self, method, path, body=None):
        headers = {"Authorization": f"token {self.tokens['bot']}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{URL}/api/v1/{path}", data, headers, method=method)
        with urllib.request.urlopen(request) as reply:
            return json.loads(reply.read() or "null")

    def page(self, path):
        with urllib.request.urlopen(f"{URL}/{path}") as reply:
            return reply.read().decode()

    def repository(self, name):
        """Returns a clone with one commit."""
        self.api("POST", "user/repos", {"name": name, "auto_init": True, "default_branch": "main"})
        self.api("PUT", f"repos/bot/{name}/collaborators/runner", {"permission": "write"})
        run(f"git clone -q {URL}/bot/{name}.git", self.home)
        with_token = URL.replace("//", f"//bot:{self.tokens['bot']}@")
        run(f"git remote set-url --push origin {with_token}/bot/{name}.git", self.home / name)
        return self.home / name

    def release(self, name, tag, files):
        made = self.api("POST", f"repos/bot/{name}/releases", {"tag_name": tag})
        url = f"{URL}/api/v1/repos/bot/{name}/releases/{made['id']}/assets"
        for file in files:
            header = f"Authorization: token {self.tokens['bot']}"
            run(["curl", "-fsS", "-H", header, "-F", f"attachment=@{file}", url], self.home)

    def variables(self, name):
        return {
            "GITHUB_SERVER_URL": URL,
            "GITHUB_API_URL": f"{URL}/api/v1",
            "GITHUB_REPOSITORY": f"bot/{name}",
        }

    def act(self, name, workflow, event, payload=None, code=0, **variables):
        """Runs a workflow of the default branch on a fresh machine, and returns its log."""
        folder = Path(tempfile.mkdtemp(dir=self.home))
        run(f"git clone -q {URL}/bot/{name}.git clone", folder)
        payload = {"repository": {"default_branch": "main"}} | (payload or {})
        (folder / "event.json").write_text(json.dumps(payload))
        store = self.home / "store"
        shutil.rmtree(store / "artifacts", ignore_errors=True)
        store.mkdir(exist_ok=True)
        command = ["act", event, "-W", f".github/workflows/{workflow}", "-e", "../event.json"]
        command += ["-P", "ubuntu-latest=-self-hosted", "-P", "self-hosted=-self-hosted"]
        command += ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]
        command += ["--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]
        command += ["--action-cache-path", str(folder / "act")]
        command += ["-s", f"GITHUB_TOKEN={self.tokens['runner']}"]
        command += ["-s", f"HRX_BUMP_TOKEN={self.tokens['bot']}"]
        variables |= self.variables(name) | {"STORE": store, "ONEBIT_PINS_CACHE": folder / "cache"}
        variables["NO_COLOR"] = 1
        for key, value in variables.items():
            command += ["--env", f"{key}={value}"]
        files = (folder / "clone/.github").rglob("*.yml")
        used = re.findall(r"actions/(cache|\w+-artifact)[\w/]*@(\w+)", "".join(map(Path.read_text, files)))
        for action, commit in set(used):
            stand_in = Path(__file__).parent / "actions" / action
            command += ["--local-repository", f"actions/{action}@{commit}={stand_in}"]
        return run(command, folder / "clone", code, ACT_DISABLE_VERSION_CHECK="1")

"""A real Gitea on loopback, with Actions turned on."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import sqlite3
import struct
import subprocess
import time
import urllib.request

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
ENABLED = true
[log]
LEVEL = warn
"""


def run(command, folder, code=0, **variables):
    """Runs a line of shell, or a list of arguments, and returns both streams. `code=None` takes any."""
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
    assert code in [None, done.returncode], f"{command} exited {done.returncode}:\n{done.stdout}"
    return done.stdout.strip()


def turn_loopback_on():
    """It is off in the network namespace that scripts/test-forge makes."""
    set_flags, is_up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", is_up))


class Gitea:
    """`bot` owns the repositories, and `root` runs the server."""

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
        for name in ["bot", "root"]:
            options = f"--username {name} --email {name}@example.test --random-password"
            options += f" --must-change-password=false --admin={name == 'root'}"
            run([*gitea, "admin", "user", "create", *options.split()], work)
            options = f"generate-access-token --username {name} --scopes all --raw"
            self.tokens[name] = run([*gitea, "admin", "user", *options.split()], work).split()[-1]
        self.command = gitea
        with (work / "log.txt").open("w") as log:
            self.process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log)
        self.wait_until(lambda: self.api("GET", "version"))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def finish_background_work(self):
        run([*self.command, "manager", "flush-queues"], self.home / "gitea")

    def wait_until(self, condition):
        """For what Gitea does in the background."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                if condition():
                    return
            except OSError:
                pass
            time.sleep(0.1)
        raise TimeoutError((self.home / "gitea/log.txt").read_text())

    def api(self, method, path, body=None, user="bot"):
        headers = {"Authorization": f"token {self.tokens[user]}", "Content-Type": "application/json"}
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
        run(f"git clone -q {URL}/bot/{name}.git", self.home)
        with_token = URL.replace("//", f"//bot:{self.tokens['bot']}@")
        run(f"git remote set-url --push origin {with_token}/bot/{name}.git", self.home / name)
        return self.home / name

    def release(self, name, tag, files):
        made = self.api("POST", f"repos/bot/{name}/releases", {"tag_name": tag})
        for file in files:
            self.upload(name, made, file)

    def upload(self, name, release, file):
        url = f"{URL}/api/v1/repos/bot/{name}/releases/{release['id']}/assets"
        header = f"Authorization: token {self.tokens['bot']}"
        run(["curl", "-fsS", "-H", header, "-F", f"attachment=@{file}", url], self.home)

    def variables(self, name):
        return {
            "GITHUB_SERVER_URL": URL,
            "GITHUB_API_URL": f"{URL}/api/v1",
            "GITHUB_REPOSITORY": f"bot/{name}",
        }

    def start_schedule(self, name, workflow):
        """Has Gitea's own scheduler start a workflow, without waiting for its day to come."""
        make_due = """UPDATE action_schedule_spec SET next = 1 WHERE schedule_id IN
            (SELECT id FROM action_schedule WHERE repo_id = ? AND workflow_id = ?)"""
        repository = self.api("GET", f"repos/bot/{name}")["id"]
        database = sqlite3.connect(self.home / "gitea/data/gitea.db", timeout=60, isolation_level=None)
        with contextlib.closing(database):
            self.wait_until(lambda: database.execute(make_due, [repository, workflow]).rowcount)
        self.api("POST", "admin/cron/start_schedule_tasks", user="root")

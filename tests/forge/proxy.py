"""Stands between a run and Gitea on loopback, and kills the run at one of its requests."""

import contextlib
import http.client
import http.server
import os
import signal
import subprocess
import threading

from gitea import URL


class KillingProxy(http.server.HTTPServer):
    """Each request has two steps: Gitea gets it, and the run gets the reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.process = None
        self.is_fatal = None
        self.last_step = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def run(self, command, folder, is_fatal, **variables):
        """Kills the command at the first step that `is_fatal` accepts. Returns its exit code and output."""
        self.is_fatal = is_fatal
        variables["http_proxy"] = f"http://127.0.0.1:{self.server_port}"
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        output = self.process.communicate(timeout=300)[0]
        return self.process.returncode, output

    def kills_at(self, step):
        self.last_step = step
        if self.process.poll() is None and self.is_fatal(step):
            os.killpg(self.process.pid, signal.SIGKILL)
            return True
        return False


class Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        # A run that is killed may have had other requests under way.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            super().handle()

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.removeprefix(URL)
        if self.server.kills_at(("before", self.command, path)):
            return
        connection = http.client.HTTPConnection(URL.removeprefix("http://"))
        connection.request(self.command, path, body, self.headers)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        if self.server.kills_at(("after", self.command, path)):
            return
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ["content-length", "transfer-encoding", "connection"]:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = forward

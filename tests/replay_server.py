"""Stand in for llama-server by replaying its recorded responses. Usage: replay_server.py PORT [FAULT]"""

import json
import os
import re
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
FAULT = sys.argv[2] if len(sys.argv) > 2 else ""
LOADING = [True, True]


def recorded(name: str) -> tuple[int, bytes]:
    head, body = (SAMPLES / f"server-{name}.http").read_bytes().split(b"\r\n\r\n", 1)
    return int(head.split()[1]), body


def recall(prompt: str, code: str) -> tuple[int, bytes]:
    if FAULT == "small-context":
        return recorded("error-context")
    reply = json.loads(recorded("chat")[1])
    reply["choices"][0]["message"]["content"] = f"It is {code}."
    reply["usage"]["prompt_tokens"] = len(re.findall(r"\w+|\S", prompt))
    return 200, json.dumps(reply).encode()


class Handler(BaseHTTPRequestHandler):
    def send(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        if self.path == "/v1/models":
            self.send(*recorded("models"))
        elif FAULT == "never-loads" or (LOADING and LOADING.pop()):
            self.send(*recorded("health-loading"))
        else:
            self.send(*recorded("health-ready"))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert request["model"] == "smollm2-135m-f16.gguf" and request["temperature"] == 0
        assert request["chat_template_kwargs"] == {"enable_thinking": False}
        assert request["cache_prompt"] is False
        prompt = request["messages"][0]["content"]
        if LOADING:
            self.send(*recorded("health-loading"))
        elif FAULT == "crash":
            print("GGML_ASSERT failed", file=sys.stderr, flush=True)
            os._exit(3)
        elif FAULT == "hang":
            time.sleep(600)
        elif FAULT == "flood":
            self.send(200, b"x" * (8 << 20))
        elif code := re.search(r"\d{4}", prompt):
            self.send(*recall(prompt, code.group()))
        elif request["stream"] and FAULT == "no-done":
            self.send(200, (SAMPLES / "server-chat-stream-killed.sse").read_bytes())
        else:
            self.send(*recorded("chat-stream" if request["stream"] else "chat"))


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()

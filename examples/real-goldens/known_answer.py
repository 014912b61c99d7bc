"""Record a server's answer, or compare it with the record. Usage: known_answer.py record|check URL FILE"""

import json
import sys
from pathlib import Path
from urllib.request import Request, urlopen

mode, url, golden = sys.argv[1:]
question = {"messages": [{"role": "user", "content": "What is the capital of Italy?"}], "temperature": 0, "max_tokens": 8}
request = Request(f"{url}/v1/chat/completions", json.dumps(question).encode(), {"Content-Type": "application/json"})
with urlopen(request) as response:
    answer = json.load(response)["choices"][0]["message"]["content"]
if mode == "record":
    Path(golden).write_text(answer)
elif answer != Path(golden).read_text():
    sys.exit(f"the answer changed to {answer!r}")

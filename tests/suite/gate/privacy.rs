//! Which builds are private, and what their receipts keep.

use super::{Rig, cells, script};
use crate::support::MARKER;

const TELLS: &str = "cat ~/remotes/kernels.git/source; exit 1";

/// `kernels` is a private pin with these keys, and the check `tell` prints its source.
fn with_private_pin(keys: &str, builds: &str) -> Rig {
    let rig = Rig::new(&(builds.to_owned() + &script("tell", TELLS)));
    let kernels = rig.sandbox.remote("kernels");
    kernels.write("source", MARKER);
    let commit = kernels.commit("Start");
    match keys {
        "" => rig.app.add_submodule("kernels", &kernels),
        _ => rig.app.write("kernels.pin", commit),
    }
    let keys = keys.replace("URL", &kernels.url);
    rig.app.append("pins.toml", &format!("[pins.kernels]\nprivate = true\n{keys}\n"));
    rig.app.commit("Pin the kernels");
    rig
}

const IN_A_FILE: &str = "url = 'URL'\nfile = { path = 'kernels.pin' }";

#[test]
fn marking_one_build_private_leaves_the_others_no_less_able_to_read() {
    for keys in ["", IN_A_FILE] {
        let rig =
            with_private_pin(keys, "[gate.builds.one]\nprivate = true\n[gate.builds.other]\n");
        rig.run("gate run").exits(1).never_says(MARKER);
        assert!(cells(&rig.app).iter().all(|cell| cell["private"] == true));

        rig.app.replace("pins.toml", "other]", "other]\nprivate = false");
        rig.run("gate run").exits(1).says(MARKER);
    }
}

#[test]
fn a_private_builds_retries_still_count() {
    let report = r#"test -e ~/once && end= || end='<failure/>'; touch ~/once
        echo "<testsuite><testcase name='zzsecret' status='run'>$end</testcase></testsuite>" > $0
        test -z "$end""#;
    let rig = Rig::new(&format!(
        "[gate.builds.main]\nprivate = true\n[gate.checks.t]\nkind = 'ctest'\nflaky = ['*']\n\
         run = ['sh', '-c', '''{report} ''', '{{junit}}']\n"
    ));
    rig.run("gate run").exits(0).never_says(MARKER);
    rig.run("gate status").exits(0).says("1 case passed only on a retry");
    assert_eq!(cells(&rig.app)[0]["retried"], serde_json::json!(["(private)"]));
}

#[test]
fn a_private_builds_replies_stay_on_the_machine_and_still_show_a_drift() {
    let server = r#"
import http.server, json, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def say(self, body):
        body = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
    def do_GET(self):
        self.say({"data": [{"id": "m"}]})
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        word = open("lib/answer").read().split()[0]
        tokens = [{"token": word, "logprob": -0.1}]
        self.say({"choices": [{"message": {"content": word}, "logprobs": {"content": tokens}}]})
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"#;
    let rig = Rig::new(
        "[gate.builds.main]\nprivate = true\n[gate.checks.drift]\nkind = 'chat'\n\
         run = ['python3', 'server.py', '{port}']\nprompts = ['When?']\n",
    );
    rig.app.write("server.py", server);
    rig.app.commit("Add the server");
    rig.app.git("switch --quiet --create bump");
    rig.bump_to("good again");
    rig.run("gate run --out ../receipt.json").exits(0);
    let cell = &cells(&rig.app)[0];
    assert!(cell["baseline"]["key"].is_string() && cell["unjudged"].is_null(), "{cell}");
    assert!(!rig.app.read("../receipt.json").contains("logprob"));
    rig.run("gate run").exits(0).says("did not run again");

    rig.bump_to("other");
    rig.run("gate run --json").exits(1).never_says("logprob");
}

#[test]
fn a_private_submodule_that_a_program_checks_out_by_itself_is_not_shown() {
    let rig = with_private_pin("", "sources = ['lib']\n");
    let fetches = "git submodule update --init kernels; cat kernels/source; exit 1";
    rig.app.replace("pins.toml", TELLS, fetches);
    rig.run("gate run").exits(2).says("checked out private source in kernels").never_says(MARKER);
}

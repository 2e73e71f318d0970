"""Runs the main job through installed programs: installed.py FOLDER

It needs only Python's own library and `openssl`, and is both the remote model and the tool.
"""

import json
import os
import ssl
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PHONE = "13800138000"
CLOISTER = Path(sys.argv[1], "cloister").resolve()
TIMEOUT = 600

REMOTE = """
name = "support"
model = { url = "SERVER/v1", name = "scripted", ca = "server.pem" }

[tools.orders]
description = "Find a customer's order."
url = "SERVER/orders"
ca = "server.pem"
args.phone = { accepts = ["PHONE"] }
result.item = "verbatim"
"""
EMBEDDED = 'name = "assistant"\nmodel.name = "smollm2-135m-instruct"\n'

received = {"/orders": [], "/v1/chat/completions": []}


def complete(messages):
    """A model that calls the tool, and then reports its result."""
    if messages[-1]["role"] == "tool":
        item = json.loads(messages[-1]["content"])["item"]
        message, reason = {"content": f"[PHONE_1] ordered a {item}."}, "stop"
    else:
        function = {"name": "orders", "arguments": '{"phone": "[PHONE_1]"}'}
        message = {"tool_calls": [{"id": "1", "type": "function", "function": function}]}
        reason = "tool_calls"
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": reason}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        received[self.path].append(request)
        reply = {"item": "lamp"} if self.path == "/orders" else complete(request["messages"])
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve():
    """Starts the HTTPS server, and gives its address."""
    make_certificate = """openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out server.pem
        -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"""
    subprocess.run(make_certificate.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.pem", "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"https://127.0.0.1:{server.server_port}"


def ask(manifest, question):
    """The answer of a deployment of `manifest`, once its receipt has passed."""
    Path("manifest.toml").write_text(manifest)
    command = [CLOISTER, "up", "manifest.toml", "--state", "state", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        watchdog = threading.Timer(TIMEOUT, up.kill)
        watchdog.start()
        try:
            assert up.stdout.readline().startswith("ready"), "`cloister up` did not start"
            client = [CLOISTER, "--profile", "state/client.toml"]
            answer = subprocess.check_output([*client, "ask", "--json", question], timeout=TIMEOUT)
            Path("answer.json").write_bytes(answer)
            subprocess.check_output([*client, "receipt", "verify", "answer.json"])
            return json.loads(answer)["answer"]
        finally:
            watchdog.cancel()
            up.terminate()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["XDG_STATE_HOME"] = folder
    os.environ.pop("CLOISTER_TOKEN", None)

    answer = ask(REMOTE.replace("SERVER", serve()), f"What did the customer with {PHONE} order?")
    assert answer == f"{PHONE} ordered a lamp.", answer
    assert received["/orders"] == [{"phone": PHONE}], received
    assert PHONE not in json.dumps(received["/v1/chat/completions"]), received

    answer = ask(EMBEDDED, "What is the capital of France?")
    assert "Paris" in answer, answer

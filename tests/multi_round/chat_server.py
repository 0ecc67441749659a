"""An OpenAI-compatible server on this machine, which misbehaves as it is told to."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def sensible(request):
    """Favours the first few of the possible answers."""
    system, user = (message["content"] for message in request["messages"][:2])
    text = user if isinstance(user, str) else user[0]["text"]
    labels = re.search(r"Possible answers: (.*)", text)[1].split("; ")
    if '"answers"' in system:
        return json.dumps({"answers": labels[:2], "message": "=1+1 <b>", "done": "Round 2" in text})
    return json.dumps(
        {"probabilities": dict(zip(labels, (5, 3, 2), strict=False)), "message": "Hm."}
    )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        act = self.server.script.pop(0) if self.server.script else self.server.usually
        if callable(act):
            act = act(request)
        if isinstance(act, threading.Event):
            act.wait(60)
        elif isinstance(act, float):
            time.sleep(act)
        content = act if isinstance(act, str) else sensible(request)
        choice = {"message": {"content": content}, "finish_reason": "stop"}
        if act == "cut off":
            choice = {"message": {"content": sensible(request)[:25]}, "finish_reason": "length"}
        usage = {"prompt_tokens": 10, "completion_tokens": 3}
        body = json.dumps(
            {"choices": [choice], "usage": usage, "echo": self.headers["Authorization"]}
        )
        status = act if isinstance(act, int) else 200
        if isinstance(act, tuple):
            status, body = act[0], json.dumps(act[1], indent=1)
        with suppress(ConnectionError):
            self.send_response(status)
            if isinstance(act, int):
                self.send_header("Retry-After", "0")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: 10 if act == "broken" else None].encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Each entry of its `script` is a status, a delay, an event to wait for, or a reply's text.

    It may also be a status with a body, or a function from the request to any of these.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.script, server.usually = [], [], None
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()

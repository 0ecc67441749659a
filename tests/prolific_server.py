"""A stand-in for Prolific's API on this machine, which misbehaves as it is told to.

It follows Prolific's OpenAPI description (contract_test/publicapi.yaml in GitHub prolific-oss/cli),
and for projects, balances and currencies that client's own types. Its money and people are made up.
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "made-up-token"
STUDY, PROJECT, WORKSPACE = "5" * 24, "6" * 24, "7" * 24
STARTED_AT = "2026-03-04T10:11:12.123000Z"


class Refusal(Exception):
    pass


class Prolific:
    """One study in one workspace. Approvals and bonuses take effect at the next `catch_up`.

    `mishap(path)` may return a status to answer with, "lost request", "lost reply", or "error
    after", which carries the request out and answers 502.
    """

    def __init__(self):
        self.currency, self.balance, self.reward, self.keys = "USD", 10**8, 400, []
        self.submissions, self.bulks, self.queue, self.rewards, self.requests = {}, {}, [], [], []
        self.largest_page, self.ends_with_404, self.mishap = 20, False, lambda path: None
        self.project = PROJECT
        self.lock = threading.RLock()

    def submit(self, participant, status="AWAITING REVIEW", code="DONE"):
        id_ = f"{len(self.submissions) + 1:024x}"
        submission = {"id": id_, "participant": participant, "status": status}
        return self.submissions.setdefault(
            id_, submission | {"bonus_payments": [], "study_code": code}
        )

    def of(self, participant):
        return next(s for s in self.submissions.values() if s["participant"] == participant)

    def screen_out(self, participant, cents):
        self.of(participant)["status"] = "SCREENED OUT"
        self.top_up(participant, cents)

    def top_up(self, participant, cents):
        """Prolific's own payments are listed among the bonuses."""
        self.of(participant)["bonus_payments"].append(float(cents))

    def wait_21_days(self):
        """Whatever awaits review is approved, whichever code it has."""
        self.queue += [(submission, None) for submission in self.submissions.values()]
        self.catch_up()

    def paste(self, lines):
        """What a researcher does on Prolific's own site."""
        self.pay(self.set_up({"study_id": STUDY, "csv_bonuses": lines})[1]["id"])

    def paste_approvals(self, lines):
        self.queue += [(self.of(participant), None) for participant in lines.splitlines()]

    def catch_up(self):
        with self.lock:
            while self.queue:
                submission, cents = self.queue.pop(0)
                if cents:
                    submission["bonus_payments"].append(float(cents))
                elif submission["status"] == "AWAITING REVIEW":
                    submission["status"] = "APPROVED"
                    self.rewards.append(submission["participant"])

    def bonuses(self):
        self.catch_up()
        paid = (s for s in self.submissions.values() if s["bonus_payments"])
        return {s["participant"]: s["bonus_payments"] for s in paid}

    def answer(self, method, path, query, body):
        study = {"id": STUDY, "name": "Made up", "reward": float(self.reward)}
        study |= {"project": self.project, "currency_code": self.currency}
        project = {"id": PROJECT, "workspace": WORKSPACE}
        funds = {"currency_code": self.currency, "available_balance": self.balance}
        routes = {
            r"GET /\.well-known/study/jwks\.json": lambda: (200, {"keys": self.keys}),
            f"GET /api/v1/studies/{STUDY}/": lambda: (200, study),
            f"GET /api/v1/projects/{PROJECT}/": lambda: (200, project),
            f"GET /api/v1/workspaces/{WORKSPACE}/balance/": lambda: (200, funds),
            f"POST /api/v1/studies/{STUDY}/demographic-export/": self.demographics,
            "GET /api/v1/submissions/": lambda: self.page(query),
            r"GET /api/v1/submissions/(\w+)/": self.detail,
            "POST /api/v1/submissions/bulk-approve/": lambda: self.approve(body),
            "POST /api/v1/submissions/bonus-payments/": lambda: self.set_up(body),
            r"POST /api/v1/bulk-bonus-payments/(\w+)/pay/": self.pay,
        }
        for route, act in routes.items():
            if match := re.fullmatch(route, f"{method} {path}"):
                return act(*match.groups())
        raise Refusal(404, "Not found.")

    def demographics(self):
        lines = [
            f"{s['id']},{s['participant']},{s['status']},{STARTED_AT},{s.get('study_code', '')},"
            f"{600 + number},{100 + number},31,CONSENT_REVOKED"
            for number, s in enumerate(self.submissions.values())
        ]
        heading = (
            "Submission id,Participant id,Status,Started at,Completion code,Time taken,"
            "Total approvals,Age,Sex"
        )
        return 200, "\n".join([heading, *lines]).encode()

    def page(self, query):
        size = min(int(query.get("page_size", 20)), self.largest_page)
        first = (int(query.get("page", 1)) - 1) * size
        listed = [*self.submissions.values()] if query.get("study", STUDY) == STUDY else []
        if first and first >= len(listed) and self.ends_with_404:
            raise Refusal(404, "Invalid page.")
        short = {"started_at": STARTED_AT, "has_siblings": False}
        results = [
            short
            | {"id": s["id"], "participant_id": s["participant"], "status": s["status"]}
            | {"study_code": s.get("study_code")}
            for s in listed[first : first + size]
        ]
        return 200, {"results": results}

    def detail(self, id_):
        if id_ not in self.submissions:
            raise Refusal(404, "Not found.")
        return 200, self.submissions[id_] | {"started_at": STARTED_AT, "study_id": STUDY}

    def approve(self, body):
        ids = body["submission_ids"]
        if not 0 < len(ids) <= 1000 or set(ids) - self.submissions.keys():
            raise Refusal(400, "Give up to 1,000 submission ids.")
        self.queue += [(self.submissions[id_], None) for id_ in ids]
        return 200, "Bulk approve in progress"

    def set_up(self, body):
        known = {s["participant"]: s for s in self.submissions.values()} | self.submissions
        lines = [line.split(",") for line in body["csv_bonuses"].splitlines()]
        if wrong := [id_ for id_, amount in lines if id_ not in known or Decimal(amount) <= 0]:
            raise Refusal(400, f"These ids are incorrect: {wrong}")
        if body["study_id"] != STUDY or not 0 < len(lines) <= 200:
            raise Refusal(400, "Give a study and up to 200 bonuses.")
        id_ = f"b{len(self.bulks):023x}"
        self.bulks[id_] = [(known[who], int(Decimal(amount) * 100)) for who, amount in lines]
        amount = float(sum(cents for _, cents in self.bulks[id_]))
        costs = {"amount": amount, "fees": amount / 4, "vat": amount / 20}
        return 201, {"id": id_, "study": STUDY, **costs, "total_amount": sum(costs.values())}

    def pay(self, id_):
        """Sent twice, it pays twice."""
        if id_ not in self.bulks:
            raise Refusal(404, "Not found.")
        self.queue += self.bulks[id_]
        return 202, "The bonuses will be paid asynchronously."


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        prolific, url = self.server.prolific, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        with prolific.lock:
            prolific.requests.append(url.path)
            if (mishap := prolific.mishap(url.path)) == "lost request":
                return
            try:
                if isinstance(mishap, int):
                    raise Refusal(mishap, f"Not now, {self.headers['Authorization']}.")
                if self.headers["Authorization"] != f"Token {TOKEN}" and "/api/" in url.path:
                    raise Refusal(401, "Invalid token.")
                query = dict(parse_qsl(url.query))
                status, reply = prolific.answer(self.command, url.path, query, body)
            except Refusal as refusal:
                status, reply = refusal.args[0], {"error": {"detail": refusal.args[1]}}
        if mishap != "lost reply":
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(ConnectionError):
                self.send_response(502 if mishap == "error after" else status)
                self.send_header("Retry-After", "0")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def prolific_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.prolific = prolific = Prolific()
        prolific.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield prolific
        server.shutdown()

from argparse import ArgumentParser
from typing import Any

from labeling_study.console.accounts import console_line
from labeling_study.hosting.server import DEFAULT_PORT, LOOPBACK, base_url, listen, run_server
from labeling_study.management.base import ProductCommand, positive
from labeling_study.studies.enrolment.tokens import link_lines
from labeling_study.studies.models import Study


class Command(ProductCommand):
    help = "Run the production server, and print every study's links."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--port", type=positive, default=DEFAULT_PORT, metavar="N", help="default: %(default)s")
        add("--host", default=LOOPBACK, help="the address to listen on (default: %(default)s)")
        add(
            "--workers", type=positive, metavar="N", help="processes (default: one a core, up to 4)"
        )

    def handle(self, *, host: str, port: int, workers: int | None, **options: Any) -> None:
        listener = listen(host, port)
        self.say(f"Serving on {host}, port {port}. Stop with Ctrl-C.", console_line(base_url(port)))
        for study in Study.objects.order_by("pk"):
            self.say("", f"{study.slug} ({study.state})", *link_lines(study, base_url(port)))
        run_server(listener, workers)

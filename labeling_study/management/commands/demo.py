from argparse import ArgumentParser
from typing import Any

from labeling_study.console.accounts import console_line
from labeling_study.demo.setup import demo_study
from labeling_study.hosting.server import DEFAULT_PORT, LOOPBACK, base_url, listen, run_server
from labeling_study.management.base import ProductCommand, positive
from labeling_study.studies.enrolment.tokens import link_lines

DEMOS = {
    "demo": "The demo is a short study of 20 ImageNet photos, scored by ResNet-18. It pays nobody.",
    "demo-buttons": "The second has made-up shapes, buttons, a brief look and feedback.",
    "demo-saliency": "In the third you accept or reject a label, with or without a saliency map.",
    "demo-counting": "In the fourth you count shapes together with an AI.",
}


class Command(ProductCommand):
    help = "Build four small studies, two of them from 20 real photos, and serve them."
    needs_extra = "pipeline"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--port", type=positive, default=DEFAULT_PORT, metavar="N", help="default: %(default)s")
        add("--no-serve", action="store_true", help="build them, and stop")

    def handle(self, *, port: int, no_serve: bool, **options: Any) -> None:
        listener = None if no_serve else listen(LOOPBACK, port)
        for slug, about in DEMOS.items():
            self.say("", about, *link_lines(demo_study(slug), base_url(port)))
        self.say("", "The README leads from here to a real study.", console_line(base_url(port)))
        self.say("", "Serving. Stop with Ctrl-C." if listener else "Run serve to open these links.")
        if listener:
            run_server(listener)

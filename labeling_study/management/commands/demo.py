from argparse import ArgumentParser
from typing import Any

from labeling_study.console.accounts import console_line
from labeling_study.demo.setup import buttons_demo, counting_demo, demo_study, saliency_demo
from labeling_study.hosting.server import DEFAULT_PORT, LOOPBACK, base_url, listen, run_server
from labeling_study.management.base import ProductCommand, positive
from labeling_study.studies.enrolment.tokens import link_lines


class Command(ProductCommand):
    help = "Build three small studies from 20 real photos and a counting study, and serve them."
    needs_extra = "pipeline"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=positive, default=DEFAULT_PORT, metavar="N")
        parser.add_argument("--no-serve", action="store_true", help="build it, and stop")

    def handle(self, *, port: int, no_serve: bool, **options: Any) -> None:
        listener = None if no_serve else listen(LOOPBACK, port)
        study = demo_study()
        self.say(
            "",
            "The demo is a short study of 20 ImageNet photos, scored by ResNet-18 with a saved",
            "calibration. It has definitions in place of label pictures, and pays nobody.",
            *link_lines(study, base_url(port)),
            "",
            "The second has buttons, a brief look and feedback, and fits a phone.",
            *link_lines(buttons_demo(study), base_url(port)),
            "",
            "In the third you accept or reject the model's label, with or without a saliency map.",
            *link_lines(saliency_demo(), base_url(port)),
            "",
            "In the fourth you count shapes together with an AI.",
            *link_lines(counting_demo(), base_url(port)),
            "",
            "The README shows the way from here to a real study.",
            console_line(base_url(port)),
            "",
            "Serving. Stop with Ctrl-C." if listener else "Run serve to open these links.",
        )
        if listener:
            run_server(listener)

from argparse import ArgumentParser
from typing import Any

from labeling_study.console.accounts import LINK_LIFETIME, make_password_link
from labeling_study.hosting.server import base_url
from labeling_study.management.base import ProductCommand


class Command(ProductCommand):
    help = "Print a link at which to choose the password of a new or forgotten console account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")

    def handle(self, *, name: str, **options: Any) -> None:
        self.say(
            f"This works once, within {LINK_LIFETIME.days} days:",
            base_url() + make_password_link(name),
        )

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from labeling_study.console.accounts import (
    LINK_LIFETIME,
    account_named,
    add_account,
    make_password_link,
)
from labeling_study.hosting.server import base_url
from labeling_study.management.base import ProductCommand


class Command(ProductCommand):
    help = "Print a link at which to choose the password of a new or forgotten console account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the name to log in with")

    def handle(self, *, name: str, **options: Any) -> None:
        if account := account_named(name):
            act = f"This resets the password of {account}."
        else:
            others = ", ".join(User.objects.order_by("username").values_list("username", flat=True))
            act = f"{(account := add_account(name))} is a NEW account, with full rights."
            act += f" If you meant one of {others}, remove it under Accounts." * bool(others)
        self.say(
            act,
            f"The link works once, within {LINK_LIFETIME.days} days:",
            base_url() + make_password_link(account),
        )

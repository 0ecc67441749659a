"""One page per trial. The trial's events come with its answer, which is the cheapest way."""

from typing import Any

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "labeling"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 16


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    label = models.IntegerField(min=0, max=999)
    response_ms = models.IntegerField(min=0)
    events = models.LongStringField()


class Trial(Page):
    form_model = "player"
    form_fields = ["label", "response_ms", "events"]

    @staticmethod
    def js_vars(player: Player) -> dict[str, Any]:
        return {"predictions": list(range(10)), "earnings": str(player.participant.payoff)}

    @staticmethod
    def before_next_page(player: Player, timeout_happened: bool) -> None:
        if player.label == player.round_number:
            player.payoff = 0.25


page_sequence = [Trial]

import pickle

from user_errors import UserError, named, phrase

LABELS = {"stimuli.count": "Count", "--leave-out": "Leave out incomplete items"}


def too_many() -> UserError:
    return UserError(
        phrase('{stimuli.count} is {count:,}, and "{file}" has fewer.', count=1200, file="{a} --b"),
        phrase("Add {--leave-out} {kind}.", "Tick {--leave-out}.", kind="missing-photos"),
        phrase("Or give {option}.", option=named("--second-folder")),
        phrase("Then run it again.", page=""),
        details="  line 3",
    )


def test_the_command_line_names_settings_and_options():
    assert str(too_many()) == (
        'stimuli.count is 1,200, and "{a} --b" has fewer. Add --leave-out missing-photos. '
        "Or give --second-folder. Then run it again.\n  line 3"
    )


def test_a_page_uses_its_labels_and_offers_only_what_it_can_do():
    assert too_many().message.on_page(LABELS) == (
        '“Count” is 1,200, and "{a} --b" has fewer. Tick “Leave out incomplete items”.\n  line 3'
    )


def test_an_error_keeps_its_place_on_the_way_from_another_process():
    assert pickle.loads(pickle.dumps(too_many())).message.place == "stimuli.count"

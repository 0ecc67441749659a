import ast
import pickle
from pathlib import Path

from django.core.management import load_command_class

from labeling_study.counting.settings import CountingFile
from labeling_study.labeling.design.displays import DISPLAYS
from labeling_study.labeling.design.settings import StudyFile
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


def test_every_name_in_a_phrase_is_a_value_a_setting_or_an_option():
    parser = load_command_class("labeling_study", "build_stimuli").create_parser("", "")
    known = {"", *parser._option_string_actions}
    for model in (StudyFile, CountingFile, *DISPLAYS.values()):
        for key, field in model.model_fields.items():
            known |= {key, *(f"{key}.{n}" for n in getattr(field.annotation, "model_fields", ()))}
    root, names = Path(__file__).parents[1], set()
    for path in (*root.glob("labeling_study/**/*.py"), *root.glob("stimuli_pipeline/**/*.py")):
        for call in ast.walk(ast.parse(text)) if "phrase(" in (text := path.read_text()) else ():
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "phrase":
                template = call.args[0]
                assert not isinstance(template, ast.JoinedStr), path
                values = {keyword.arg: 0 for keyword in call.keywords if keyword.arg != "page"}
                if isinstance(template, ast.Constant) and None not in values:
                    pieces = phrase(template.value, **values).pieces
                    names |= {name.partition(" ")[0] for _, name in pieces}
    assert "stimuli.alpha" in names
    assert names - known == set()

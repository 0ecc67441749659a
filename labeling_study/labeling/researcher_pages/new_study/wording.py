"""Say what `build_stimuli` says in the words of the page, which has no options and no TOML."""

import re

# The settings that are fixed once the stimuli are built, each with its section of study.toml.
SETTINGS = {
    **dict.fromkeys(("sampling", "count", "calibration_share", "alpha", "method"), "stimuli"),
    **dict.fromkeys(("coverage_for", "match_top_k", "least_accuracy"), "stimuli"),
    "practice": "trials",
}
LABELS = {
    "file": "Picture",
    "text": "Text",
    "id": "Id",
    "label": "True label",
    "group": "Group",
    "note": "Note",
    "split": "Split",
    "factor": "Factor",
    "scores": "Predictions",
    "kind": "Kind of score",
    "classes": "Classes",
    "score_columns": "Score columns",
    "decode_html": "Decode HTML",
    "leave_out": "Leave out incomplete items",
    **{name: name.replace("_", " ").capitalize() for name in SETTINGS},
}
_SETTING = "|".join(SETTINGS)
# In order. `{name}` stands for a field's label.
_REWORDINGS = {
    r"add --leave-out[ \w-]*": "tick {leave_out}.",
    r"add --decode-html": "build again with {decode_html} ticked.",
    r"add --columns '?scores=(.*?)'?(?=\n|$)": r"write this under {score_columns}: \1",
    r"--columns scores=": "{score_columns}.",
    r"add --columns split=(?=\n|$)": "choose None under {split}.",
    r"add --columns split=.*": "choose that column under {split}.",
    r"give --classes a file with the model's classes": "list the model's classes under {classes}",
    r"give --classes": "list them under {classes}",
    r"(any )?--classes": "{classes}",
    r"give the file with --probabilities in place of --logits": "choose Probabilities as {kind}",
    r"(give them with|use) --probabilities": "choose Probabilities as {kind}",
    r"give logits with --logits": "choose Logits as {kind}",
    r"give --labels a file with the columns \w+ and label": "choose their column under {label}",
    r"give --labels a file with": "upload a table with",
    r"--columns (\w+)= names": r"{\1} names",
    r"Number the rows with --columns id=": "Choose None under {id}.",
    r"with --columns '?(\w+)=[^.\n]*\.?": r"under {\1}.",
    r"(For a study without sets), write .*": r"\1, choose a design that has none.",
    r"stimuli\.factors": "{factor}",
    rf"\b(?:stimuli|trials(?=\.practice))\.({_SETTING})\b": r"{\1}",
    rf"(?<![\w.“])({_SETTING})(?= =| does not| needs| must)": r"{\1}",
    r"In \[stimuli\], write": "Set",
    r" (under \[stimuli\]|in study\.toml)": "",
    r"\bwrite (?={)": "set ",
    r"\bWrite (?={)": "Set ",
    r"run build_stimuli again": "build again",
    r"build_stimuli": "The build",
    # What is left of this kind is advice that only the command line can follow.
    r"(?<=[.:] )[A-Z][^.\n]* --[a-z][^.\n]*\.": "",
}


def in_page_words(message: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return re.sub(r"{(\w+)}", lambda m: f"“{LABELS[m[1]]}”" if m[1] in LABELS else m[0], message)

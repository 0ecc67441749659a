"""The set methods by name. They are not imported, so that a web host can check settings."""

SET_METHODS = {
    "raps": "stimuli_pipeline.conformal:Raps",
    "aps": "stimuli_pipeline.conformal:Aps",
    "lac": "stimuli_pipeline.conformal:Lac",
    "saps": "stimuli_pipeline.conformal:Saps",
}

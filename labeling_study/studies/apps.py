from django.apps import AppConfig
from django.utils.translation import trans_real

from labeling_study.studies.language.active import ActiveTranslations


class StudiesConfig(AppConfig):
    name = "labeling_study.studies"

    def ready(self) -> None:
        trans_real.translation("en").add_fallback(ActiveTranslations())

from django.apps import AppConfig

from labeling_study.studies.language.active import connect_to_gettext


class StudiesConfig(AppConfig):
    name = "labeling_study.studies"

    def ready(self) -> None:
        connect_to_gettext()

from django.apps import AppConfig


class LabelingConfig(AppConfig):
    name = "labeling_study.labeling"

    def ready(self) -> None:
        from labeling_study.labeling.task import LabelingTask
        from labeling_study.studies.tasks import register

        register(LabelingTask())

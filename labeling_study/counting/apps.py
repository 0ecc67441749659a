from django.apps import AppConfig


class CountingConfig(AppConfig):
    name = "labeling_study.counting"

    def ready(self) -> None:
        from labeling_study.counting.task import CountingTask
        from labeling_study.studies.tasks import register

        register(CountingTask())

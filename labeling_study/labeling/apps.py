from django.apps import AppConfig

from labeling_study.hosting.plugins import PLUGINS


class LabelingConfig(AppConfig):
    name = "labeling_study.labeling"

    def ready(self) -> None:
        from labeling_study.labeling.task import LabelingTask
        from labeling_study.studies.tasks import register

        register(LabelingTask())
        for plugin in PLUGINS:
            plugin.load()

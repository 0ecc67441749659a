import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dialogues", "0001_initial"),
        ("labeling", "0005_delete_survey"),
    ]

    operations = [
        migrations.CreateModel(
            name="Dialogue",
            fields=[
                ("harm_threshold", models.FloatField(default=0)),
                ("complementarity_threshold", models.FloatField(default=0)),
                ("began_after", models.PositiveIntegerField(default=0)),
                (
                    "trial",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="labeling.trial",
                    ),
                ),
                ("human_sets", models.JSONField(default=list)),
                ("ai_sets", models.JSONField(default=list)),
                (
                    "update",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="dialogues.update",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0003_question_answers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Stream",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("harm_threshold", models.FloatField(default=0)),
                ("complementarity_threshold", models.FloatField(default=0)),
                (
                    "cohort",
                    models.CharField(
                        choices=[
                            ("real", "Real"),
                            ("simulated", "Simulated"),
                            ("preview", "Preview"),
                        ],
                        max_length=12,
                    ),
                ),
                ("condition", models.CharField(max_length=30)),
                ("length", models.PositiveIntegerField(default=0)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="streams",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Update",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("harm_threshold", models.FloatField(default=0)),
                ("complementarity_threshold", models.FloatField(default=0)),
                ("number", models.PositiveIntegerField()),
                ("began_after", models.PositiveIntegerField()),
                ("harm_error", models.BooleanField()),
                ("complementarity_error", models.BooleanField()),
                ("harm_fired", models.BooleanField()),
                ("complementarity_fired", models.BooleanField()),
                ("set_size", models.PositiveIntegerField()),
                (
                    "stream",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="updates",
                        to="dialogues.stream",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.UniqueConstraint(
                fields=("study", "cohort", "condition"), name="one_stream_a_condition"
            ),
        ),
        migrations.AddConstraint(
            model_name="update",
            constraint=models.UniqueConstraint(
                fields=("stream", "number"), name="one_update_a_number"
            ),
        ),
    ]

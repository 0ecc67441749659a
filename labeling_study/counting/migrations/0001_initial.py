import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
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
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("harm_threshold", models.FloatField(default=0)),
                ("complementarity_threshold", models.FloatField(default=0)),
                ("position", models.PositiveIntegerField()),
                ("number", models.PositiveIntegerField(help_text="Empty in practice.", null=True)),
                ("bucket", models.PositiveSmallIntegerField()),
                ("difficulty", models.CharField(max_length=8)),
                ("target", models.CharField(max_length=12)),
                ("truth", models.PositiveIntegerField()),
                ("shapes", models.JSONField()),
                ("step", models.PositiveSmallIntegerField(default=1)),
                ("looks_served", models.PositiveSmallIntegerField(default=0)),
                ("began_after", models.PositiveIntegerField(default=0)),
                (
                    "participant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="counts",
                        to="studies.participant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("low", models.PositiveSmallIntegerField()),
                ("response_ms", models.PositiveBigIntegerField()),
                (
                    "look",
                    models.CharField(
                        blank=True,
                        choices=[("whole", "Whole"), ("hidden", "Hidden"), ("lost", "Lost")],
                        max_length=8,
                    ),
                ),
                ("exposure_ms", models.FloatField(null=True)),
                ("frames", models.PositiveIntegerField(null=True)),
                ("frame_ms", models.FloatField(null=True)),
                (
                    "asked_at",
                    models.DateTimeField(
                        help_text="When a process last took on the reply.", null=True
                    ),
                ),
                ("probabilities", models.JSONField(null=True)),
                ("ai_set", models.JSONField(null=True)),
                ("ai_failure", models.TextField(blank=True)),
                ("saved_at", models.DateTimeField()),
                (
                    "trial",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rounds",
                        to="counting.trial",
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
                ("set_size", models.PositiveSmallIntegerField()),
                (
                    "stream",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="updates",
                        to="counting.stream",
                    ),
                ),
                (
                    "trial",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="counting.trial"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="studies.participant",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "cohort"), name="one_seat_each")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.UniqueConstraint(
                fields=("study", "cohort", "condition"), name="one_stream_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                fields=("participant", "position"), name="one_count_a_place"
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(
                fields=("trial", "number"), name="one_guess_a_round"
            ),
        ),
        migrations.AddConstraint(
            model_name="update",
            constraint=models.UniqueConstraint(
                fields=("stream", "number"), name="one_update_a_place"
            ),
        ),
    ]

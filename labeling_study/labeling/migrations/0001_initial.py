import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Materials",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="materials",
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("bundle_checksum", models.CharField(max_length=64)),
                ("stimuli", models.JSONField()),
                ("practice", models.CharField(max_length=80)),
                ("label_pictures", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=200)),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("keep", "Keep"),
                            ("reject", "Reject"),
                            ("undo", "Undo"),
                            ("swap", "Swap"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("wrong_label", "The label is wrong"),
                            ("text_overlay", "Text gives the label away"),
                            ("no_focal_object", "No one clear object"),
                            ("unusual_dimensions", "Unusual dimensions"),
                            ("small_multiples", "Small multiples"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reviewer", models.CharField(max_length=150)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("willingness_to_pay", models.JSONField()),
                ("strategy", models.TextField(blank=True)),
                (
                    "participant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="survey",
                        to="studies.participant",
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
                ("position", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("practice", "Practice"),
                            ("scored", "Scored"),
                            ("attention", "Attention"),
                        ],
                        max_length=12,
                    ),
                ),
                ("block", models.PositiveIntegerField()),
                ("number", models.PositiveIntegerField(null=True)),
                ("condition", models.CharField(max_length=30)),
                (
                    "candidate",
                    models.CharField(
                        blank=True, help_text="Empty in an attention check.", max_length=80
                    ),
                ),
                ("true_label", models.PositiveIntegerField()),
                ("steps", models.PositiveIntegerField(default=1)),
                (
                    "step",
                    models.PositiveIntegerField(
                        default=1, help_text="The one due; past `steps` when done."
                    ),
                ),
                ("shown_at", models.DateTimeField(null=True)),
                (
                    "participant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="studies.participant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("step", models.PositiveIntegerField()),
                ("label", models.PositiveIntegerField()),
                (
                    "found_by",
                    models.CharField(
                        choices=[
                            ("dropdown", "Dropdown"),
                            ("keyword", "Keyword"),
                            ("bottom_up", "Bottom Up"),
                            ("kept", "Kept"),
                        ],
                        max_length=12,
                    ),
                ),
                ("confidence", models.PositiveSmallIntegerField(null=True)),
                ("response_ms", models.PositiveBigIntegerField()),
                ("drawn_width", models.FloatField()),
                ("drawn_height", models.FloatField()),
                ("pixel_ratio", models.FloatField()),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "trial",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="labeling.trial",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StrategyCode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=80)),
                ("description", models.CharField(blank=True, max_length=500)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="strategy_codes",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="one_code_a_number")
                ],
            },
        ),
        migrations.CreateModel(
            name="Coding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("coder", models.CharField(max_length=150)),
                ("codes", models.JSONField()),
                ("first_codes", models.JSONField()),
                ("codes_up_to", models.PositiveIntegerField()),
                (
                    "survey",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="codings",
                        to="labeling.survey",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("survey", "coder"), name="one_coding_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cohort", models.CharField(max_length=12)),
                ("counts", models.JSONField(default=list)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "cohort"), name="one_tally_each")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                fields=("participant", "position"), name="one_trial_a_place"
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                fields=("participant", "number"), name="one_trial_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(fields=("trial", "step"), name="one_answer_a_step"),
        ),
    ]

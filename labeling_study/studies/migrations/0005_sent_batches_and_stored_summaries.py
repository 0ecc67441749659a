import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0004_names_and_archiving"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredSummary",
            fields=[
                (
                    "participant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="stored_summary",
                        serialize=False,
                        to="studies.participant",
                    ),
                ),
                ("seen_at", models.DateTimeField(null=True)),
                (
                    "response_ms",
                    models.TextField(blank=True, help_text="With spaces between them."),
                ),
                ("flags", models.TextField(blank=True, help_text="With spaces between them.")),
                ("n_correct", models.PositiveIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="batch",
            name="prolific_study",
            field=models.CharField(blank=True, max_length=40),
        ),
        migrations.AddField(
            model_name="batch",
            name="sent_at",
            field=models.DateTimeField(
                help_text="Saved before the request to pay is sent.", null=True
            ),
        ),
    ]

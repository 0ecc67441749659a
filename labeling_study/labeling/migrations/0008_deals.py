import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0007_late_answers"),
        ("studies", "0006_state_reason"),
    ]

    operations = [
        migrations.CreateModel(
            name="Deal",
            fields=[
                (
                    "participant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="deal",
                        serialize=False,
                        to="studies.participant",
                    ),
                ),
                ("pairs", models.BinaryField()),
            ],
        ),
        migrations.DeleteModel(
            name="Tally",
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0006_state_reason"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="payment",
            name="paid_once",
        ),
        migrations.AddField(
            model_name="participant",
            name="decisions",
            field=models.TextField(
                blank=True,
                help_text="Each `Decision` on their pay, with spaces between. The last holds.",
            ),
        ),
        migrations.AddField(
            model_name="payment",
            name="state",
            field=models.CharField(
                choices=[
                    ("open", "waits to be paid"),
                    ("struck", "was shown, and then taken back"),
                    ("awaited", "is not shown by Prolific yet"),
                    ("paid", "was paid"),
                    ("seen", "is shown as paid by the recruiter"),
                ],
                default="open",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="study",
            name="reward",
            field=models.DecimalField(
                decimal_places=2,
                help_text="What an approval pays, if known.",
                max_digits=10,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="scrubbed_at",
            field=models.DateTimeField(
                help_text="When the times and the typed ids that identify people were removed.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="batch",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approval", "Approvals"),
                    ("bonus", "Bonuses"),
                    ("direct", "Direct payments"),
                    ("approved", "Found at the recruiter"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="participant",
            name="is_confirmed",
            field=models.BooleanField(
                default=False, help_text="They have no id, or the recruiter lists it."
            ),
        ),
        migrations.AlterField(
            model_name="payment",
            name="part",
            field=models.CharField(
                choices=[
                    ("reward", "Base pay"),
                    ("base", "Base pay, without an approval"),
                    ("bonus", "Bonus"),
                    ("unknown", "A payment that was not made here"),
                    ("extra", "A screen-out reward or a top-up"),
                ],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="unchecked_since",
            field=models.DateTimeField(
                help_text="Restored from a backup of this time, and not checked yet.", null=True
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open")),
                fields=("participant", "part"),
                name="in_one_batch",
            ),
        ),
    ]

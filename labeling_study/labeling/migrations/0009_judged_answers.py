from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0008_deals")]

    operations = [
        migrations.AddField("answer", "value", models.JSONField(null=True)),
        migrations.AddField("answer", "correct", models.BooleanField(default=False)),
        migrations.AddField(
            "answer", "score", models.DecimalField(decimal_places=6, default=0, max_digits=9)
        ),
        migrations.AddField("answer", "shown", models.JSONField(default=dict)),
        migrations.AlterField("answer", "found_by", models.CharField(max_length=12)),
        migrations.AddField(
            "trial",
            "closing",
            models.CharField(blank=True, help_text="The step after the answers.", max_length=12),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0005_sent_batches_and_stored_summaries"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="state_reason",
            field=models.TextField(blank=True, help_text="Why the study set its state itself."),
        ),
        migrations.AddField(
            model_name="study",
            name="state_since",
            field=models.DateTimeField(null=True),
        ),
    ]

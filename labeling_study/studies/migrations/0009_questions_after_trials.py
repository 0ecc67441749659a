from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studies", "0008_states_of_payments")]

    operations = [
        migrations.RemoveConstraint("questionanswer", "question_answered_once"),
        migrations.AddField(
            "questionanswer",
            "trial",
            models.PositiveIntegerField(db_default=0, help_text="The one that it follows, or 0."),
        ),
        migrations.AddConstraint(
            "questionanswer",
            models.UniqueConstraint(
                fields=("participant", "questionnaire", "question", "trial"),
                name="question_answered_once",
            ),
        ),
    ]

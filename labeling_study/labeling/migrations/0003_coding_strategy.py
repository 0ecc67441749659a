import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0002_phases_and_buttons"), ("studies", "0003_question_answers")]

    operations = [
        migrations.AddField(
            model_name="coding",
            name="strategy",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="codings",
                to="studies.questionanswer",
            ),
        ),
    ]

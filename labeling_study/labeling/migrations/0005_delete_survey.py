import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0004_surveys_to_answers")]

    operations = [
        migrations.RemoveConstraint(model_name="coding", name="one_coding_each"),
        migrations.RemoveField(model_name="coding", name="survey"),
        migrations.AlterField(
            model_name="coding",
            name="strategy",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="codings",
                to="studies.questionanswer",
            ),
        ),
        migrations.AddConstraint(
            model_name="coding",
            constraint=models.UniqueConstraint(
                fields=("strategy", "coder"), name="one_coding_each"
            ),
        ),
        migrations.DeleteModel(name="Survey"),
    ]

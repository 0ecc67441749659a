from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("labeling", "0010_fill_in_what_was_shown")]

    operations = [migrations.RemoveField("trial", "in_feedback")]

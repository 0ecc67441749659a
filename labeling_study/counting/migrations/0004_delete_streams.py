from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("counting", "0003_move_streams")]

    operations = [migrations.DeleteModel("Update"), migrations.DeleteModel("Stream")]

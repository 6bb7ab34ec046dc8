"""Makes the tables."""

from django.db import migrations, models

ID = {"auto_created": True, "primary_key": True, "serialize": False, "verbose_name": "ID"}


class Migration(migrations.Migration):
    """The first one."""

    initial = True
    operations = (
        migrations.CreateModel(
            "Visit",
            [("id", models.BigAutoField(**ID)), ("at", models.DateTimeField(auto_now_add=True))],
        ),
        migrations.CreateModel(
            "Report",
            [
                ("id", models.BigAutoField(**ID)),
                ("tick", models.DateTimeField()),
                ("attempt", models.IntegerField()),
                ("visits", models.IntegerField()),
            ],
        ),
    )

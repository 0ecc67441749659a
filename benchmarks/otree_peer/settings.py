"""The same trial as an oTree project. It runs in oTree's own environment: see server_cpu.py."""

SESSION_CONFIGS = [{"name": "labeling", "app_sequence": ["labeling"], "num_demo_participants": 1}]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1, "participation_fee": 4, "doc": ""}
LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "USD"
USE_POINTS = False
ADMIN_USERNAME = "admin"
ADMIN_PASSWORD = None
SECRET_KEY = "only for a benchmark on this machine"

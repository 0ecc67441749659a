"""The Settings page: a form that is made from the declarations of the settings."""

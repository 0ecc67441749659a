"""Language models as agents: through an OpenAI-compatible server, or from Hugging Face."""

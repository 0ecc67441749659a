"""Run on a web host: the data folder, the server, its limits, its health and its log."""

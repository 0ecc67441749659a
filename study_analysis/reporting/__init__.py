"""Put a report together, and write it to its folder."""

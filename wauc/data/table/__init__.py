"""Users' tables: reading them as they were really saved, and turning columns into features."""

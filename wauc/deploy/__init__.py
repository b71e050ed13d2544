"""What is deployed: a schema, members and a decision rule."""

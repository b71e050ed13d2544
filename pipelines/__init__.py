"""The orchestration behind the `wauc` command. Its modules are not a public API."""

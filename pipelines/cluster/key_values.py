"""The actor through which a trial's workers find each other. It has a file of its own, so that it imports no torch."""


class KeyValues:
    """A table of bytes by key."""

    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}

    def set(self, key: str, value: bytes) -> None:
        """Stores a value."""
        self._values[key] = value

    def get(self, key: str) -> bytes | None:
        """A key's value, or None if it has none yet."""
        return self._values.get(key)

    def add(self, key: str, amount: int) -> int:
        """Adds to a counter that starts at 0, and returns its new value."""
        total = int(self._values.get(key, 0)) + amount
        self._values[key] = str(total).encode()
        return total

"""Files of a user's, for tests of what wauc leaves alone."""


def put(folder, texts):
    """Writes each text at its path within the folder, and returns them as `contents` would."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {name: text.encode() for name, text in texts.items()}


def contents(folder):
    """The bytes of every file under the folder, by its path within it."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

"""What the command cannot do on Windows. A study needs symbolic links and a POSIX shell, and Ray is in beta there."""

import platform

from wauc.errors import InputError

# These need neither a study nor Ray.
COMMANDS_FOR_WINDOWS = ("predict", "monitor", "recalibrate", "evaluate")


def refuse_on_windows(command: str) -> None:
    """Stops `wauc COMMAND` on Windows, and says what to do. Under WSL, the system is Linux."""
    if platform.system() == "Windows":
        raise InputError(
            f"on Windows, `wauc {command}` needs WSL. Run `wsl --install`, and install wauc there. Without WSL, you "
            f"can use wauc.compare in Python, and the commands {', '.join(COMMANDS_FOR_WINDOWS)}"
        )

"""A trial's TensorBoard events, as Tune's own logger names them.

That logger starts a thread for each trial and waits for the disk at each epoch, which slows a sweep of small trials.
"""

import struct
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c
from tensorboardX.summary import hparams


def log_events(
    folder: Path, results: list[dict[str, Any]], logged: int, started: float, config: dict[str, Any] | None
) -> None:
    """Appends the results after the first `logged` to a trial's events.

    `config` is given once the trial has ended, and fills TensorBoard's table of settings.
    """
    events = []
    for result in results[logged:]:
        summary = Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in _scalars(result).items()])
        ended = started + result["time_total_s"]
        events.append(Event(summary=summary, step=result["training_iteration"], wall_time=ended))
    if config and results:
        shown = {name: value if isinstance(value, int | float) else str(value) for name, value in config.items()}
        events += [Event(summary=summary, wall_time=started) for summary in hparams(shown, _scalars(results[-1]))]
    with (folder / "events.out.tfevents.wauc").open("ab") as file:
        for event in events:
            file.write(_framed(event.SerializeToString()))


def _scalars(result: dict[str, Any]) -> dict[str, float]:
    return {f"ray/tune/{name}": value for name, value in result.items() if "val_" in name or name == "train_loss"}


def _framed(content: bytes) -> bytes:
    """The content as one record of a TensorBoard file: its length and itself, each with a checksum."""
    length = struct.pack("<Q", len(content))
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (length, content))

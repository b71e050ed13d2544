"""A trial's TensorBoard events, as Tune's own logger names them.

That logger starts a thread for each trial and waits for the disk at each epoch, which slows a sweep of small trials.
It also writes through tensorboardX, which imports torch.
"""

from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter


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
        settings = hparams_pb(shown, trial_id=folder.name, start_time_secs=started)
        events.append(Event(summary=settings, wall_time=started))
    with (folder / "events.out.tfevents.wauc").open("ab") as file:
        writer = RecordWriter(file)
        for event in events:
            writer.write(event.SerializeToString())


def _scalars(result: dict[str, Any]) -> dict[str, float]:
    return {f"ray/tune/{name}": value for name, value in result.items() if "val_" in name or name == "train_loss"}

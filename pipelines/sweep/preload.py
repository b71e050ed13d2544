"""The workers of a sweep on this machine import this as they start, so that they are ready for their first job."""

import gc

from wauc.common.collector import collector_paused

with collector_paused():
    from . import trainable, worker_group  # noqa: F401
# What these imports have made never dies, so no later collection need scan it.
gc.freeze()

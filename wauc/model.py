"""Pickled models of earlier releases name the modules of wauc.deploy as those of wauc.model."""

import sys

from .deploy import drift, model

sys.modules |= {f"{__name__}.drift": drift, f"{__name__}.model": model}

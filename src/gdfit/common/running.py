"""The frame around a stage's script. Nothing else may import this: it sets up the process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from gdfit.common.errors import reported
from gdfit.common.process import prepare_process
from gdfit.common.stage import as_experiment

prepare_process()
gc.disable()  # the script's further imports make many objects and no garbage


@contextmanager
def running(section: str = "data") -> Iterator[None]:
    """Ends the stage on a mistake with one message, and the experiment that mends it."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
    with reported(partial(as_experiment, section=section)):
        yield

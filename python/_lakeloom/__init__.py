"""The Python side of Lakeloom, which speaks the protocol of docs/internals/python-protocol.md.

Each layer imports only from those before it:

1. `sources`, `places`, `output`, `pacing`, `remedies`, `problems`, `interrupts`, `engine`, `keyboard`, `mounts`,
   `explain` and `udfs` carry messages, and tie errors to lines.
2. `pyspark.sql` turns DataFrames into SQL.
3. `notebook` has the vendors' utilities, and `pipeline` declares datasets. `dlt`, `fmlv` and the like only name them.
4. `orders` runs the user's code when the engine says so, with `cells`, `magics`, `imports`, `notebooks` and `replay`.

Importing the first layer runs this file, so the browser's two entries below import the last one late.
"""

import json
from typing import Any, Callable


def serve(exchange: Callable[[str], str], first_order: str) -> None:
    """Carries out orders until `exit`. A page has no terminal, so standard error is printed like other output."""
    import signal
    import time
    from contextlib import redirect_stderr

    from . import interrupts, orders, output

    def on_interrupt(number: int, frame: Any) -> None:
        interrupts.is_due = True
        interrupts.on_signal(number, frame)

    interrupts.is_due = False
    signal.signal(signal.SIGINT, on_interrupt)
    vars(time)["sleep"] = interrupts.sleep
    with redirect_stderr(output.stream):
        orders.serve(exchange, first_order)


def call(order: str) -> str:
    """Runs a UDF over one batch."""
    from . import udfs

    return udfs.call(json.loads(order))

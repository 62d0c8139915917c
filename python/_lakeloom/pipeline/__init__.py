"""The functions of `dlt` and `pyspark.pipelines`, which are the same here.

A call checks its `arguments` and leaves a declaration. Once every file is loaded, the engine asks for each one's
`statement`: the SQL that a .sql file would have, with every part tied to the Python that it came from.
"""

from .cdc import create_auto_cdc_flow, create_auto_cdc_from_snapshot_flow
from .datasets import (
    append_flow,
    create_streaming_table,
    materialized_view,
    read,
    read_stream,
    replace_flow,
    table,
    temporary_view,
    update_flow,
)
from .expectations import expect, expect_all, expect_all_or_drop, expect_all_or_fail, expect_or_drop, expect_or_fail
from .hooks import on_event_hook
from .sinks import create_sink, foreach_batch_sink

# Older names.
apply_changes = create_auto_cdc_flow
apply_changes_from_snapshot = create_auto_cdc_from_snapshot_flow
create_streaming_live_table = create_target_table = create_streaming_table
create_table = table
create_view = view = temporary_view
readStream = read_stream

__all__ = [
    "append_flow",
    "apply_changes",
    "apply_changes_from_snapshot",
    "create_auto_cdc_flow",
    "create_auto_cdc_from_snapshot_flow",
    "create_sink",
    "create_streaming_live_table",
    "create_streaming_table",
    "create_table",
    "create_target_table",
    "create_view",
    "expect",
    "expect_all",
    "expect_all_or_drop",
    "expect_all_or_fail",
    "expect_or_drop",
    "expect_or_fail",
    "foreach_batch_sink",
    "materialized_view",
    "on_event_hook",
    "read",
    "readStream",
    "read_stream",
    "replace_flow",
    "table",
    "temporary_view",
    "update_flow",
    "view",
]

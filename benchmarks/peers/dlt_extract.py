"""dlt's incremental REST source. Only the extract step runs, which is the least that stores items and a cursor."""

import json
import os
import sys
import time

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"

import dlt
from dlt.sources.rest_api import rest_api_source

url, state = sys.argv[1:]
endpoint = {
    "path": "tasks",
    "params": {"updated_since": "{incremental.start_value}"},
    "incremental": {"cursor_path": "updated_at", "initial_value": "2000-01-01T00:00:00Z"},
    "paginator": {"type": "json_link", "next_url_path": "next"},
    "data_selector": "data",
}
resources = [{"name": "tasks", "primary_key": "id", "endpoint": endpoint}]

began, cpu_before = time.monotonic(), time.process_time()
source = rest_api_source({"client": {"base_url": url}, "resources": resources})
dlt.pipeline("benchmark", pipelines_dir=state).extract(source)
cpu = time.process_time()
print(json.dumps({"seconds": time.monotonic() - began, "cpu_seconds": cpu - cpu_before, "process_cpu_seconds": cpu}))

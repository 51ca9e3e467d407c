"""The least that any poller must do: fetch, parse, and encode each item again. It keeps no state and checks nothing."""

import json
import sys
import time

import requests

began, cpu_before = time.monotonic(), time.process_time()
following = f"{sys.argv[1]}/tasks"
with requests.Session() as session:
    session.trust_env = False
    while following:
        page = session.get(following, timeout=20).json()
        for task in page["data"]:
            json.dumps(task)
        following = page["next"]
cpu = time.process_time()
print(json.dumps({"seconds": time.monotonic() - began, "cpu_seconds": cpu - cpu_before, "process_cpu_seconds": cpu}))

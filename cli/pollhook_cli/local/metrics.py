"""Turns logged metrics (CloudWatch's embedded metric format) into real ones, as CloudWatch does on AWS."""

import json
from typing import Any


def is_metric_line(line: str) -> bool:
    return line.startswith("{") and '"CloudWatchMetrics"' in line


def publish_metrics(cloudwatch: Any, line: str) -> None:
    entry = json.loads(line)
    for directive in entry["_aws"]["CloudWatchMetrics"]:
        data = [
            {
                "MetricName": metric["Name"],
                "Dimensions": [{"Name": name, "Value": entry[name]} for name in dimensions],
                "Value": value,
            }
            for dimensions in directive["Dimensions"]
            for metric in directive["Metrics"]
            for value in _listed(entry[metric["Name"]])
        ]
        cloudwatch.put_metric_data(Namespace=directive["Namespace"], MetricData=data)


def _listed(values: float | list[float]) -> list[float]:
    return values if isinstance(values, list) else [values]

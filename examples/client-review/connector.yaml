description: The tasks of a project tool
needs:
  config:
    base_url: The API's root
  secrets:
    token: An API token that can read every project
request:
  url: "{{ config.base_url }}/tasks"
  params: {updated_since: "{{ cursor }}", sort: updated_at, limit: 100}
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.data
primary_key: id
version: version
cursor: {type: timestamp, field: updated_at, order: ascending, lookback: 60s}
pagination: {type: url, next: body.next}
# The tool allows 20 a minute, and another job uses 8 of them.
rate_limit: {requests: 10, per: 1m}
# Deletes are silent, and bulk edits leave updated_at alone: only a sweep can find either.
sweeps:
  - {cron: "0 2 * * *", request: {params: {project: active}}, covers: "project == 'active'"}
  - {every: 7d}

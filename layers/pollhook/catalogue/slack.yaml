description: Messages of a Slack channel, without thread replies
needs:
  config:
    base_url: The API's root
    channel: The channel's id, such as C0123456789
  secrets:
    token: A token with the channels:history scope, of a member of the channel
config:
  base_url: https://slack.com/api
request:
  url: "{{ config.base_url }}/conversations.history"
  params: {channel: "{{ config.channel }}", oldest: "{{ cursor }}", inclusive: "true", limit: 200, cursor: "{{ page }}"}
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.messages
primary_key: ts
# Each page is newest first, but with `oldest` the pages themselves may start at the old end.
cursor: {type: timestamp, field: ts, format: epoch_seconds, order: unknown}
pagination: {type: token, next: body.response_metadata.next_cursor}
responses:
  # Errors come with status 200.
  - when: body.error == 'ratelimited'
    then: wait
  - when: contains(['service_unavailable', 'internal_error', 'fatal_error', 'request_timeout'], body.error)
    then: retry
    message: body.error
  - when: "body.ok == `false`"
    then: fail
    message: body.error
rate_limit: {requests: 50, per: 1m}
# An edit keeps its message's ts, so only a sweep sees it. No sweep is full, since plans hide old messages.
sweeps:
  - {every: 1h, since: 1d}
  - {every: 1d, since: 30d}

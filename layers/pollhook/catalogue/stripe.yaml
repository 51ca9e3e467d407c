description: Events of a Stripe account
needs:
  config:
    base_url: The API's root
  secrets:
    api_key: A secret or restricted key that may read events
config:
  base_url: https://api.stripe.com
request:
  url: "{{ config.base_url }}/v1/events"
  params: {"created[gte]": "{{ cursor }}", limit: 100, starting_after: "{{ page }}"}
auth: {type: bearer, token: "{{ secrets.api_key }}"}
items: body.data
primary_key: id
immutable: true
# An event can be listed some time after its `created`, hence the long lookback.
cursor: {type: timestamp, field: created, format: epoch_seconds, order: descending, lookback: 10m}
pagination: {type: token, next: "body.data[-1].id", more: body.has_more}
rate_limit: {requests: 10, per: 1s}

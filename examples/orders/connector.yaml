description: The orders of a shop
needs:
  config:
    base_url: The API's root
  secrets:
    token: An API token that can read orders
request:
  url: "{{ config.base_url }}/orders"
  params: {updated_since: "{{ cursor }}", limit: 25}
  timeout: 10s
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.orders
primary_key: id
# An order can show up a little after its updated_at, so each poll overlaps the last.
cursor: {type: timestamp, field: updated_at, order: ascending, lookback: 2m}
pagination: {type: link}
rate_limit: {requests: 1000, per: 1h}

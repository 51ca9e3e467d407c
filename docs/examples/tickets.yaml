description: Tickets of the sample help desk
config:
  base_url: http://127.0.0.1:8500
request:
  url: "{{ config.base_url }}/tickets"
  params: {since: "{{ cursor }}", sort: updated_at, offset: "{{ page }}"}
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.tickets
primary_key: id
ignore: [views]
cursor: {type: timestamp, field: updated_at, order: ascending}
pagination: {type: offset}
responses:
  - {when: body.error, then: fail, message: body.error}
rate_limit: {requests: 300, per: 1m}
sweeps:
  - every: 1d

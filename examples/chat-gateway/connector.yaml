description: The messages of a chat channel
needs:
  config:
    base_url: The API's root
    hold: Seconds for which the API may hold a request open, up to 25
  secrets:
    token: The bot's token
    signing: The secret with which the API signs its webhooks
config: {hold: 0}
request:
  url: "{{ config.base_url }}/messages"
  params: {after: "{{ cursor }}", hold: "{{ config.hold }}"}
  timeout: 30s
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.messages
primary_key: id
immutable: true
cursor: {type: number, field: id, order: ascending}
pagination: {type: cursor, more: body.has_more}
# With no `items` here, a webhook only starts a poll. So the order of the messages is the API's, not the webhooks'.
push:
  verify: {type: hmac_sha256, secret: "{{ secrets.signing }}", header: X-Signature, prefix: sha256=}

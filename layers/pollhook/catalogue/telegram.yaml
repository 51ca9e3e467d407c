description: Updates sent to a Telegram bot
needs:
  config:
    base_url: The API's root
    hold: Seconds for which Telegram may hold a request open, up to 25; set it with schedule.long_poll
  secrets:
    token: The bot's token
config:
  base_url: https://api.telegram.org
  hold: 0
request:
  url: "{{ config.base_url }}/bot{{ secrets.token }}/getUpdates"
  params: {offset: "{{ cursor }}", limit: 100, timeout: "{{ config.hold }}"}
  timeout: 30s
items: body.result
primary_key: update_id
immutable: true
# Sending an offset discards the updates before it.
cursor: {type: number, field: update_id, order: ascending, add: 1}
pagination: {type: cursor}
responses:
  - {when: body.parameters.retry_after, then: wait, seconds: body.parameters.retry_after}
  - {when: "body.ok == `false` && status < `500`", then: fail, message: body.description}

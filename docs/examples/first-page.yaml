config:
  base_url: http://127.0.0.1:8500
request:
  url: "{{ config.base_url }}/tickets"
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.tickets
primary_key: id

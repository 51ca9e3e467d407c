description: Records of an Airtable table
needs:
  config:
    base_url: The API's root
    base: The base's id, such as appXXXXXXXXXXXXXX
    table: The table's id or name
  secrets:
    token: An access token with the data.records:read scope
config:
  base_url: https://api.airtable.com
request:
  url: "{{ config.base_url }}/v0/{{ config.base }}/{{ config.table }}"
  params:
    filterByFormula: "IS_AFTER(LAST_MODIFIED_TIME(),'{{ cursor }}')"
    pageSize: 100
    offset: "{{ page }}"
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.records
primary_key: id
ignore: [fields.*.*.url, fields.*.*.thumbnails]  # an attachment's links expire and are renewed
# Records carry no time of change, so the reply's Date header serves.
cursor: {type: timestamp}
pagination: {type: token, next: body.offset}
responses:
  - {when: "status == `429`", then: wait, seconds: "`30`"}
rate_limit: {requests: 4, per: 1s, key: "airtable/{{ config.base }}"}
# Computed fields change without moving LAST_MODIFIED_TIME(), so only a sweep sees them.
sweeps:
  - every: 1d

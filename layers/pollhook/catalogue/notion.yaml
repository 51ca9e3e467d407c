description: Pages of a Notion data source, which is a table of a database
needs:
  config:
    base_url: The API's root
    data_source: The data source's id, which is not its database's
  secrets:
    token: The token of an integration that the database is shared with
config:
  base_url: https://api.notion.com
request:
  method: POST
  url: "{{ config.base_url }}/v1/data_sources/{{ config.data_source }}/query"
  headers: {Notion-Version: "2025-09-03"}
  body:
    filter: {timestamp: last_edited_time, last_edited_time: {on_or_after: "{{ cursor }}"}}
    sorts: [{timestamp: last_edited_time, direction: ascending}]
    page_size: 100
    start_cursor: "{{ page }}"
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body.results
primary_key: id
ignore: [cover.file, icon.file, properties.*.files.*.file]  # signed links, new in each reply
cursor: {type: timestamp, field: last_edited_time, order: ascending, lookback: 3m, initial: "1970-01-01T00:00:00Z"}
pagination: {type: token, next: body.next_cursor, more: body.has_more}
responses:
  # A query ends silently at 10,000 results. Times are whole minutes, so page on while a page is all one minute.
  - when: >-
      body.request_status.type == 'incomplete'
      && (body.has_more == `false` || body.results[0].last_edited_time != body.results[-1].last_edited_time)
    then: truncated
rate_limit: {requests: 3, per: 1s}
sweeps:
  - every: 1d

description: Records of a Kinto collection
needs:
  config:
    base_url: The server's URL, with /v1
    bucket: The bucket's id
    collection: The collection's id
    username: An account that may read the collection
  secrets:
    password: That account's password
config:
  base_url: http://localhost:8888/v1
request:
  url: "{{ config.base_url }}/buckets/{{ config.bucket }}/collections/{{ config.collection }}/records"
  params: {_since: "{{ cursor }}", _sort: last_modified, _limit: 200}
auth: {type: basic, username: "{{ config.username }}", password: "{{ secrets.password }}"}
items: body.data
primary_key: id
tombstone: deleted
# Tombstones are listed only with _since, so even the first walk sends one.
cursor: {type: timestamp, field: last_modified, format: epoch_millis, order: ascending, lookback: 10s, initial: 0}
pagination: {type: url, next: 'headers."next-page"'}

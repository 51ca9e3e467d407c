description: One user's notes
needs:
  config:
    base_url: The API's root
  secrets:
    key: The user's own API key
config: {base_url: "https://notes.example.com/api"}
request:
  url: "{{ config.base_url }}/changes"
  params: {sync_token: "{{ cursor }}"}
auth: {type: header, name: X-Api-Key, value: "{{ secrets.key }}"}
items: body.notes
primary_key: id
cursor: {type: token, next: body.sync_token}
pagination: {type: cursor, more: body.has_more}
tombstone: deleted

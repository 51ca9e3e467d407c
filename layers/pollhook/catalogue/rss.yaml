description: Entries of an RSS or Atom feed
needs:
  config:
    url: The feed's URL
request:
  # No Accept header for feeds: some servers, Gitea among them, then send another feed than the URL names.
  url: "{{ config.url }}"
format: feed
items: body.entries
primary_key: id || title  # `id` is the guid, or else the link; RSS requires neither

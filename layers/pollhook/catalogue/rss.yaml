description: Entries of an RSS or Atom feed
needs:
  config:
    url: The feed's URL
request:
  url: "{{ config.url }}"
  headers: {Accept: "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.8"}
format: feed
items: body.entries
primary_key: id || title  # `id` is the guid, or else the link; RSS requires neither

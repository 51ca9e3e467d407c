description: The 30 newest stories on Hacker News
config: {base_url: "https://hacker-news.firebaseio.com/v0"}
request:
  url: "{{ config.base_url }}/newstories.json"
  params: {orderBy: '"$key"', limitToFirst: 30}
items: body
primary_key: "@"
immutable: true
# A story can be listed before it can be read. Its detail is null until then, which is tried again.
detail: {url: "{{ config.base_url }}/item/{{ key }}.json"}

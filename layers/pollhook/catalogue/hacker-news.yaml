description: Hacker News stories, each announced once, when it first enters a list
needs:
  config:
    base_url: The API's root
    list: newstories, topstories, beststories, askstories, showstories or jobstories
config:
  base_url: https://hacker-news.firebaseio.com/v0
  list: newstories
request:
  url: "{{ config.base_url }}/{{ config.list }}.json"
items: body
primary_key: "@"
immutable: true
detail:
  url: "{{ config.base_url }}/item/{{ key }}.json"
  gone: body.deleted || body.dead

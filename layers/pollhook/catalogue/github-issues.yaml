description: Issues of a GitHub repository, without its pull requests
needs:
  config:
    base_url: The API's root; https://HOST/api/v3 for GitHub Enterprise Server
    owner: The user or organisation that owns the repository
    repo: The repository's name
  secrets:
    token: An access token that may read issues
config:
  base_url: https://api.github.com
request:
  url: "{{ config.base_url }}/repos/{{ config.owner }}/{{ config.repo }}/issues"
  params: {state: all, sort: updated, direction: asc, since: "{{ cursor }}", per_page: 100}
  headers: {Accept: application/vnd.github+json}
auth: {type: bearer, token: "{{ secrets.token }}"}
items: body
primary_key: id
ignore: [milestone.open_issues, milestone.closed_issues, milestone.updated_at]
# Pull requests come in the same list. As tombstones they announce nothing, yet still move the cursor.
tombstone: "pull_request != `null`"
cursor: {type: timestamp, field: updated_at, order: ascending}
pagination: {type: link}
responses:
  # A secondary rate limit may name no time, and only its message tells it from a refusal.
  - when: >-
      status >= `403` && contains(body.message || '', 'rate limit')
      && headers."retry-after" == `null` && headers."x-ratelimit-remaining" != '0'
    then: wait
    seconds: "`60`"
rate_limit: {requests: 80, per: 1m}
sweeps:
  - every: 1d

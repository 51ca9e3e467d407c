description: Issues of a GitLab project
needs:
  config:
    base_url: The API's root; https://HOST/api/v4 for your own GitLab
    project: The project's id, or its path, such as group/project
  secrets:
    token: An access token with the read_api scope
config:
  base_url: https://gitlab.com/api/v4
request:
  url: "{{ config.base_url }}/projects/{{ config.project }}/issues"
  params: {order_by: updated_at, sort: asc, updated_after: "{{ cursor }}", per_page: 100}
auth: {type: header, name: PRIVATE-TOKEN, value: "{{ secrets.token }}"}
items: body
primary_key: id
cursor: {type: timestamp, field: updated_at, order: ascending}
pagination: {type: link}
rate_limit: {requests: 10, per: 1s}
sweeps:
  - every: 1d

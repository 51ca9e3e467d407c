description: Events of a Google calendar
needs:
  config:
    base_url: The API's root
    token_url: Google's OAuth token endpoint
    calendar: The calendar's id
    client_id: The id of your OAuth client
  secrets:
    client_secret: That client's secret
    refresh_token: The user's refresh token, with the calendar.events.readonly scope
config:
  base_url: https://www.googleapis.com/calendar/v3
  token_url: https://oauth2.googleapis.com/token
  calendar: primary
request:
  url: "{{ config.base_url }}/calendars/{{ config.calendar }}/events"
  params: {syncToken: "{{ cursor }}", pageToken: "{{ page }}", maxResults: 250}
auth:
  type: oauth2
  token_url: "{{ config.token_url }}"
  client_id: "{{ config.client_id }}"
  client_secret: "{{ secrets.client_secret }}"
  refresh_token: "{{ secrets.refresh_token }}"
items: body.items
primary_key: id
tombstone: status == 'cancelled'
cursor: {type: token, next: body.nextSyncToken}
pagination: {type: token, next: body.nextPageToken}
responses:
  - {when: "status == `410`", then: reset}
  - {when: "body.error.errors[?reason == 'rateLimitExceeded' || reason == 'userRateLimitExceeded']", then: wait}
rate_limit: {requests: 5, per: 1s}
# With a sweep, the read after a reset also finds what was deleted in the gap.
sweeps:
  - every: 7d

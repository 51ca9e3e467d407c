description: Messages of an Outlook mail folder, from a Microsoft Graph delta query
needs:
  config:
    base_url: The API's root
    token_url: The OAuth token endpoint; a single-tenant app has its directory's id in place of common
    folder: The folder's id, or a well-known name
    select: The fields to read, separated by commas
    client_id: The id of your app registration
  secrets:
    client_secret: That app's client secret
    refresh_token: The user's refresh token, with the Mail.Read scope
config:
  base_url: https://graph.microsoft.com/v1.0
  token_url: https://login.microsoftonline.com/common/oauth2/v2.0/token
  folder: inbox
  select: subject,from,toRecipients,receivedDateTime,bodyPreview,isRead,webLink
request:
  url: "{{ config.base_url }}/me/mailFolders/{{ config.folder }}/messages/delta"
  params: {$select: "{{ config.select }}"}
  headers: {Prefer: odata.maxpagesize=100}
auth:
  type: oauth2
  token_url: "{{ config.token_url }}"
  client_id: "{{ config.client_id }}"
  client_secret: "{{ secrets.client_secret }}"
  refresh_token: "{{ secrets.refresh_token }}"
items: body.value
primary_key: id
merge: true
tombstone: '"@removed" != `null`'
cursor: {type: url, next: 'body."@odata.deltaLink"'}
pagination: {type: url, next: 'body."@odata.nextLink"'}
responses:
  - {when: "status == `410` || contains(['syncStateNotFound', 'SyncStateNotFound'], body.error.code)", then: reset}
rate_limit: {requests: 10, per: 1s}
# With a sweep, the read after a reset also finds what was deleted in the gap.
sweeps:
  - every: 7d

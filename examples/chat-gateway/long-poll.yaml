# In place of subscription.yaml, where the API's webhooks cannot be used.
connector: chat
config: {base_url: "https://chat.example.com/api", hold: 25}
schedule: {every: 1m, long_poll: true}
start: now
ordering: subscription
destination: {type: webhook, url: "https://app.example.com/hooks"}

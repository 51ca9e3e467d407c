connector: chat
config: {base_url: "https://chat.example.com/api"}
schedule: {every: 1m, idle_every: 16m}
start: now
ordering: subscription
destination: {type: webhook, url: "https://app.example.com/hooks"}

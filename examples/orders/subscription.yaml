connector: orders
config: {base_url: "https://shop.example.com/api"}
schedule: {every: 1m}
start: beginning
destination: {type: webhook, url: "https://app.example.com/hooks"}

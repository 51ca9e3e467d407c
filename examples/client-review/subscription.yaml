connector: client-review
config: {base_url: "https://pm.example.com/api"}
schedule: {every: 2m}
start: now
triggers: {ready: "status == 'ready for client review'"}
events: [trigger.*]
destination: {type: handler, name: client_update}

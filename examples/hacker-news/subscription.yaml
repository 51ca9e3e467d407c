connector: newest-stories
schedule: {every: 15m}
start: beginning
max_items_per_poll: 5
retry: {attempts: 3, delay: 1s}
events: [item.created, batch.completed]
batch_timeout: 600s
destination: {type: handler, name: reading_list}

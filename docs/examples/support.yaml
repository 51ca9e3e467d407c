connector: tickets
schedule: {every: 1m}
start: now
destination: {type: none}

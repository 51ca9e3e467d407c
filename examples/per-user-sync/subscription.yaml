# app.py makes one of these for each user, and adds that user's key.
connector: notes
schedule: {every: 15m}
destination: {type: none}

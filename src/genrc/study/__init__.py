"""The study folder. Each stage has a package, whose `verbs` are methods of `Study`.

The modules beside them are what the stages share: paths, locks, the database and its tables.
"""

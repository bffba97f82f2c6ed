# What every kernel target holds. Each part is written once, over the row operations.


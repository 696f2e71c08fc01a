"""The benchmark behind bench/state.

query    an aggregate over two processes, and how to fill its state
measure  everything that is measured at one size
report   the tables              main  the options, and the servers
"""

"""Producer-to-consumer latency through one broker.

contenders  what is measured     measure  one measurement
main        the whole run        report   its table
"""

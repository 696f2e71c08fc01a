"""rtq beside other engines: the benchmark behind bench/run and bench/report.

workloads   what is computed           contenders  who computes it, and with which settings
rtq, peers  how each is started        entrant     one contender at one workload, taking turns
phases      what is measured, in order samples     the file of measurements
tables, plot, publish                  the report
"""

from benchmarks.online.accuracy import batches, credit, streams
from benchmarks.online.drift import alarms, strategies
from benchmarks.online.memory import cap, pruning
from benchmarks.online.speed import interfaces, one_dict, processes, throughput

TITLE = "Online probit regression and drift"
BENCHMARKS = [
    streams,
    batches,
    credit,
    throughput,
    one_dict,
    interfaces,
    processes,
    pruning,
    cap,
    alarms,
    strategies,
]

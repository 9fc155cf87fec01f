from benchmarks.online.accuracy import batches, credit, streams
from benchmarks.online.drift import alarms, strategies
from benchmarks.online.memory import cap, pruning
from benchmarks.online.speed import interfaces, one_dict, processes, throughput
from benchmarks.online.targets import class_loss, regression_loss, target_speed

TITLE = "Online learning and drift"
BENCHMARKS = [
    streams,
    batches,
    credit,
    regression_loss,
    class_loss,
    throughput,
    target_speed,
    one_dict,
    interfaces,
    processes,
    pruning,
    cap,
    alarms,
    strategies,
]

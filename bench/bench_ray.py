"""Training on Ray against one machine. Run it where there is no network:

    unshare -n sh -c 'ip link set lo up && python bench/bench_ray.py quality glove speed traffic'

Every node is a Ray node of its own on this machine, so rows pass between object stores over TCP.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import corpora
import psutil
import quality
from harness import CACHE, measure, print_header, print_row, stopwatch
from namespace import require_loopback_alone
from threadpoolctl import threadpool_limits

METHODS = ("skipgram", "cbow", "fasttext")
STORE_BYTES = 600 << 20
MIN_COUNT = 5
TIMES = 10


@contextmanager
def engine(nodes: int, machines: int) -> Iterator[Any]:
    """Nodes on a new cluster, whose machines have one core each. 0 nodes is the local engine."""
    if not nodes:
        yield None
        return
    require_loopback_alone()
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    from ray.cluster_utils import Cluster

    from fastvec.distributed import Ray

    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as os.environ["RAY_TMPDIR"]:
        cluster = Cluster()
        try:
            for machine in range(machines):
                os.sched_setaffinity(0, [cores[machine % len(cores)]])  # its processes inherit it
                store = STORE_BYTES * -(-nodes // machines)
                cluster.add_node(num_cpus=1, object_store_memory=store, include_dashboard=False)
            os.sched_setaffinity(0, cores[:machines])  # the driver gets no core of its own
            ray.init(cluster.address, logging_level="ERROR")
            yield Ray(nodes)
        finally:
            ray.shutdown()
            cluster.shutdown()


def train(path: Path, method: str, nodes: int, folder: Path | None, **settings: Any) -> Any:
    from fastvec import Model

    with engine(nodes, min(nodes, 2)) as chosen:
        model = Model(path, method, engine=chosen, workers=1, progress=False, **settings)
        sent = psutil.net_io_counters().bytes_sent  # loopback is the only interface
        with stopwatch():
            model.train()
        sent = psutil.net_io_counters().bytes_sent - sent
        processes = psutil.Process().children(recursive=True)
        actors = [p.pid for p in processes if p.name().startswith("ray::Node")]
        peaks = [Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1] for pid in actors]
    keys, vectors = model.wv.index_to_key, model.wv.vectors
    return {
        "scores": quality.word_scores(keys, vectors, folder),
        "vectors": vectors,
        "epochs": sum(epoch.seconds for epoch in model.history),
        "bytes": sent / sum(epoch.words for epoch in model.history),
        "node_mb": max((int(peak.split()[0]) / 1024 for peak in peaks), default=0),
    }


def compare_quality(text: Path, arguments: argparse.Namespace) -> None:
    print_header("Model", "Nodes", "Similarity", "Against one machine", "Analogy", "Against")
    for method in arguments.method or METHODS:
        first = None
        for nodes in (0, *arguments.nodes):
            scores = measure(train, text, method, nodes, arguments.word_pairs).result["scores"]
            first = first or scores
            cells = [
                (f"{own:.3f}", f"{own - one:+.3f}") for own, one in zip(scores, first, strict=True)
            ]
            print_row(method, nodes or "no engine", *cells[0], *cells[1])


def compare_glove(text: Path, arguments: argparse.Namespace) -> None:
    print_header("Nodes", "Same bytes as one machine", "Similarity", "Analogy")
    first = None
    for nodes in (0, *arguments.nodes):
        result = measure(train, text, "glove", nodes, arguments.word_pairs).result
        first = first or result["vectors"].tobytes()
        scores = (f"{score:.3f}" for score in result["scores"])
        print_row(nodes or "no engine", result["vectors"].tobytes() == first, *scores)


def compare_speed(text: Path, arguments: argparse.Namespace) -> None:
    """All of train() is timed. Starting Ray and reading the files come before it."""
    print_header(
        *("Model", "Nodes of 1 core", "train() s", "Against the first", "Of which epochs"),
        *("Bytes sent a token or pair", "Peak MB, driver / node", "Similarity", "Analogy"),
    )
    settings = {"min_count": MIN_COUNT * TIMES, "epochs": arguments.epochs}
    with tempfile.NamedTemporaryFile(dir=CACHE) as large:
        large.writelines([text.read_bytes()] * TIMES)
        large.flush()
        for method in arguments.method or ["skipgram"]:
            first = None
            for nodes in arguments.speed_nodes:
                run = measure(train, large.name, method, nodes, arguments.word_pairs, **settings)
                first = first or run.seconds
                print_row(
                    *(method, nodes or "no engine", f"{run.seconds:.1f}"),
                    *(f"{first / run.seconds:.2f}x", f"{run.result['epochs']:.1f}"),
                    f"{run.result['bytes']:.1f}",
                    f"{run.peak_mb:,.0f} / {run.result['node_mb']:,.0f}",
                    *(f"{score:.3f}" for score in run.result["scores"]),
                )


def traffic(path: Path, method: str, nodes: int, **settings: Any) -> dict[str, float]:
    """The same nodes as objects in this process, where their calls can be timed one by one."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from in_process import InProcess

    from fastvec import Model
    from fastvec.distributed.node import Node

    seconds, sent, call = Counter[str](), Counter[str](), Node.call

    def timed(node: Node, name: str, *args: Any) -> Any:
        start = time.thread_time()  # rounds train on other threads
        result = call(node, name, *args)
        seconds[name] += time.thread_time() - start
        if name == "work.turn":
            sent["rounds"] += 1
            sent["bytes"] += sum(array.nbytes for part in result[1:] for array in part.values())
        return result

    with patch.object(Node, "call", timed), threadpool_limits(1):
        model = Model(path, method, engine=InProcess(nodes), workers=1, **settings).train()
    epochs = nodes * len(model.history)
    return {
        "rounds": sent["rounds"] / epochs,
        # A node sends the others their parts of its changes, and its merged part to each of them.
        "bytes": 2 * sent["bytes"] * (nodes - 1) / nodes / epochs,
        "turn": seconds["work.turn"] / epochs,
        "merge": seconds["work.merge"] / epochs,
        "tokens": model.corpus_total_words,
    }


def compare_traffic(text: Path, arguments: argparse.Namespace) -> None:
    print_header(
        *("Model", "Nodes", "Rounds an epoch", "MB that a node sends an epoch"),
        *("Bytes a token, all nodes", "Taking and applying changes, s", "Merging, s"),
    )
    for method in arguments.method or ["skipgram"]:
        for nodes in arguments.nodes:
            run = measure(traffic, text, method, nodes).result
            print_row(
                *(method, nodes, f"{run['rounds']:.0f}", f"{run['bytes'] / 1e6:.0f}"),
                f"{run['bytes'] * nodes / run['tokens']:.0f}",
                *(f"{run['turn']:.2f}", f"{run['merge']:.2f}"),
            )


def main() -> None:
    tables = {
        "quality": compare_quality,
        "glove": compare_glove,
        "speed": compare_speed,
        "traffic": compare_traffic,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--method", action="append", choices=[*METHODS, "glove"])
    parser.add_argument("--nodes", type=int, nargs="+", default=[4, 8])
    parser.add_argument("--speed-nodes", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--epochs", type=int, default=1, help="of the speed table")
    parser.add_argument("--word-pairs", type=Path, help="a folder of word similarity sets")
    arguments = parser.parse_args()
    require_loopback_alone()
    for name in arguments.tables:
        tables[name](corpora.dictionary(), arguments)


if __name__ == "__main__":
    main()

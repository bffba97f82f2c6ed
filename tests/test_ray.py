"""Training on a real Ray cluster: unshare -n sh -c 'ip link set lo up && pytest -m ray'"""

import gc
import logging
import runpy
import socket
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from commands import refused, run
from corpora import topic_accuracy, write
from in_process import InProcess

from fastvec import Callback, FastText, GloVe, Model, Word2Vec, distributed
from fastvec.distributed import NodeLostError
from fastvec.models import glove_blocks

BENCH = Path(__file__).parents[1] / "bench"
require_loopback_alone = runpy.run_path(str(BENCH / "namespace.py"))["require_loopback_alone"]

STORE_BYTES = 80 << 20
SMALL = {"vector_size": 16, "workers": 1, "epochs": 4}

# Ray leaves its log files and child processes for the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore::FutureWarning:ray",
    "ignore::DeprecationWarning:ray",
)


@pytest.fixture(autouse=True)
def no_thread_outlives_a_test():
    """Ray's own do."""
    yield
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fastvec")]


@contextmanager
def isolated_ray(folder):
    require_loopback_alone()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("RAY_TMPDIR", str(folder))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES", str(STORE_BYTES))
        import ray

        try:
            yield ray
        finally:
            ray.shutdown()
            gc.collect()


@pytest.fixture(scope="class")
def ray():
    # pytest's own folders are too long for the name of a socket.
    with TemporaryDirectory() as folder, isolated_ray(folder) as module:
        yield module


@pytest.fixture(scope="class")
def cluster(ray):
    """A head without CPUs, and three machines."""
    from ray.cluster_utils import Cluster

    checks = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
    cluster = Cluster()
    try:
        add = partial(cluster.add_node, object_store_memory=STORE_BYTES)
        add(num_cpus=0, include_dashboard=False, _system_config=checks)
        for _ in range(3):
            add(num_cpus=1)
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


@pytest.fixture
def file(topics, tmp_path):
    return write(tmp_path / "topics.txt", topics)


def eventually(holds):
    assert any(holds() or time.sleep(0.1) for _ in range(600))


def kill_during(method, call, cluster, machines, monkeypatch):
    """Kills machines at the driver's nth call of a method."""
    from fastvec.distributed.ray_engine import RayTeam, ray

    real, calls = RayTeam.call, []

    def counting(team, node, name, *args, **options):
        calls.append(name)
        if name == method and calls.count(name) == call:
            for machine in list(cluster.worker_nodes)[:machines]:
                cluster.remove_node(machine, allow_graceful=False)
            # Its actors outlive a machine by a moment, in which they could finish so small a job.
            eventually(
                lambda: sum(n["Alive"] for n in ray.nodes()) == 1 + len(cluster.worker_nodes)
            )
        return real(team, node, name, *args, **options)

    monkeypatch.setattr(RayTeam, "call", counting)


def test_ray_is_not_started_beside_another_interface(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(RuntimeError, match=r"eth0.*unshare -n"):
        require_loopback_alone()


@pytest.mark.ray
class TestOnACluster:
    """The tests run in order, on a cluster that loses its machines."""

    def test_it_joins_and_gives_what_the_nodes_give_in_process(self, cluster, file, ray, capsys):
        seen = []

        class Watch(Callback):
            def on_epoch_end(self, model):
                seen.append(model.wv.most_similar("3_0", topn=1))

        engine = distributed.Ray(address=cluster.address, exchanges=4)
        make = partial(FastText, file, sg=1, preprocess=lambda token: [token[:3]], **SMALL)
        model = make(engine=engine, progress=True).train(callbacks=[Watch()])
        alive = partial(ray._private.state.actors, actor_state_name="ALIVE")
        places = [actor["Address"]["NodeID"] for actor in alive().values()]
        assert sorted(places) == sorted(node.node_id for node in cluster.worker_nodes)
        assert (len(seen), topic_accuracy(model.wv)) == (4, 1)
        assert "epoch 4/4" in capsys.readouterr().err
        expected = FastText(file, sg=1, engine=InProcess(3, 4), **SMALL).wv.vectors
        assert np.allclose(model.wv.vectors, expected, atol=1e-4)

        del model
        gc.collect()
        eventually(lambda: not alive())

    def test_the_command_trains_there_and_resumes_here(self, cluster, file, monkeypatch):
        monkeypatch.chdir(file.parent)
        line = f"train {file.name} -d 16 -m glove --checkpoint run"
        run(f"{line} -o there.vec --ray {cluster.address} --nodes 2")
        run(f"{line} -o again.vec")
        run(f"{line}2 -o here.vec")
        assert len({Path(f"{name}.vec").read_bytes() for name in ("there", "again", "here")}) == 1
        run(f"train {file.name} -d 16 --epochs 1 --phrases -o model --ray {cluster.address}")
        assert len(Model.load("model").history) == 1
        assert "--nodes needs --ray" in refused(f"train {file.name} -o model --nodes 2")

    def test_a_node_s_error_is_raised_as_itself(self, cluster, tmp_path):
        (tmp_path / "a").write_bytes(b"a b\n" * 9 + b"caf\xe9\n")
        with pytest.raises(ValueError, match="line 10 is not utf-8") as raised:
            Word2Vec(tmp_path, engine=distributed.Ray(2, cluster.address))
        assert raised.type is ValueError

    def test_glove_gives_the_same_bytes_though_a_machine_dies(self, cluster, file, monkeypatch):
        monkeypatch.setattr(glove_blocks, "PAIRS_PER_BLOCK", 400)  # 5 groups
        kill_during("work.trainer.train", 3 * 7, cluster, 1, monkeypatch)
        model = GloVe(file, engine=distributed.Ray(3, cluster.address), **SMALL).train()
        assert len(cluster.worker_nodes) == 2
        assert np.array_equal(model.wv.vectors, GloVe(file, **SMALL).wv.vectors)

    def test_word2vec_goes_on_after_a_machine_dies(self, cluster, topics, monkeypatch, caplog):
        kill_during("work.start", 4, cluster, 1, monkeypatch)
        with caplog.at_level(logging.WARNING, "fastvec"):
            model = Model(topics, engine=distributed.Ray(2, cluster.address, 4), **SMALL).train()
        assert "node was lost" in caplog.text
        assert [epoch.words for epoch in model.history] == [36_000] * 4
        assert topic_accuracy(model.wv) == 1

    def test_with_no_machine_left_the_checkpoint_is_whole(self, cluster, file, monkeypatch):
        kill_during("work.start", 3, cluster, 3, monkeypatch)
        model = Model(file, engine=distributed.Ray(1, cluster.address, 4), **SMALL)
        with pytest.raises(NodeLostError, match="has a CPU"):
            model.train(checkpoint=file.with_suffix(".checkpoint"))
        loaded = Model.load(file.with_suffix(".checkpoint"), corpus=file)
        assert len(loaded.history) == 2
        assert np.array_equal(loaded.wv.vectors, model.wv.vectors)
        assert topic_accuracy(loaded.train().wv) == 1


@pytest.mark.ray
class TestWithoutACluster:
    @pytest.mark.parametrize("address", ["auto", "127.0.0.1:1"])
    def test_the_command_says_how_to_get_one(self, ray, file, address):
        error = refused(f"train {file} -o {file}.vec --ray {address}")
        assert f"at --ray '{address}'" in error
        assert "--ray 'local'" in error

    def test_a_wrong_address_in_the_environment_is_named(self, ray, file, monkeypatch):
        monkeypatch.setenv("RAY_ADDRESS", "localhost:1")
        with pytest.raises(ConnectionError, match="localhost:1"):
            Word2Vec(file, engine=distributed.Ray())

    def test_it_starts_one_with_usage_reporting_off(self, ray, file, monkeypatch):
        from ray._common.usage.usage_lib import usage_stats_enabled

        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
        monkeypatch.chdir(file.parent)
        model = Word2Vec(file.name, sg=1, engine=distributed.Ray(nodes=3), **SMALL).train()
        assert (len(ray.nodes()), usage_stats_enabled()) == (1, False)
        assert topic_accuracy(model.wv) == 1
        ray.shutdown()
        model.engine = None
        assert len(model.train(epochs=1).history) == 5

    @pytest.mark.parametrize(
        "bad", [{"nodes": 0}, {"nodes": "4"}, {"address": 1}, {"exchanges": 0}]
    )
    def test_bad_settings_are_refused(self, ray, bad):
        with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
            distributed.Ray(**bad)

import gzip
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import as_json, invoke, refused, run, start
from corpora import topic_accuracy, write
from in_process import InProcess

from fastvec import Callback, KeyedVectors, Model, Phrases, distributed
from fastvec.cli.train import byte_count, train
from fastvec.picker import METHODS

SMALL = "--dim 16 --workers 1"


@pytest.fixture(autouse=True)
def text(tmp_path, monkeypatch, topics):
    monkeypatch.chdir(tmp_path)
    return write(Path("text.txt"), topics)


def library(method="skipgram", **settings):
    return Model("text.txt", method, vector_size=16, workers=1, **settings)


def assert_same(file, model):
    vectors = KeyedVectors.load(file)
    assert vectors.index_to_key == model.wv.index_to_key
    np.testing.assert_array_equal(vectors.vectors, model.wv.vectors)


@pytest.mark.parametrize("method", METHODS)
def test_it_trains_as_the_library_does(method):
    result = run(f"train text.txt -o m.safetensors -m {method} {SMALL}")
    model = library(method)
    assert_same("m.safetensors", model)
    assert type(Model.load("m.safetensors")) is type(model)
    assert not result.stdout
    assert result.stderr.count(" epoch ") == model.epochs


def test_the_help_states_the_librarys_methods_and_defaults():
    options = {option.name: option for option in train.params}
    assert list(options["method"].type.choices) == list(METHODS)
    fasttext, glove, checked = Model(method="fasttext"), Model(method="glove"), 0
    for name, option in options.items():
        text = getattr(option, "help", None) or ""
        if stated := re.search(r"default: ([\d.]+)(?:; glove ([\d.]+))?", text):
            owner = next(x for x in (fasttext, glove, Phrases()) if hasattr(x, name))
            assert getattr(owner, name) == float(stated[1])
            assert getattr(glove, name, float(stated[1])) == float(stated[2] or stated[1])
            checked += 1
    assert checked > 10


def test_settings_reach_the_model_and_json_is_all_that_is_printed():
    Path("spill").mkdir()
    flags = "--hs --negative 0 --epochs 2 --max-final-vocab 50 --memory 4GB --temp-dir spill"
    report = as_json(f"train text.txt -o m {SMALL} {flags}")
    model = Model.load("m")
    assert (model.hs, model.negative, len(model.wv)) == (1, 0, 50)
    assert (report["keys"], report["tokens"]) == (50, 36_000)
    assert report["loss"] == [epoch.loss for epoch in model.history]
    assert not run(f"train text.txt -o m {SMALL} --quiet").output


def test_the_budget_reaches_the_model(monkeypatch):
    made = []
    monkeypatch.setattr("fastvec.cli.checkpoints.finish", lambda model, _: made.append(model))
    run(f"train text.txt -o m {SMALL} --memory 2GiB --temp-dir .")
    assert (made[0].memory, made[0].temp_dir) == (2 << 30, ".")


def test_sizes():
    sizes = {"4GB": 4e9, "1.5 gb": 1.5e9, "4G": 4 << 30, "500MiB": 500 << 20, "4e9": 4e9, "9B": 9}
    assert {text: byte_count(text) for text in sizes} == sizes


@pytest.mark.parametrize("output", ["v.txt", "v.bin", "v.vec.gz", "v --format vectors"])
def test_other_outputs(output):
    assert_same(as_json(f"train text.txt {SMALL} -o {output}")["output"], library())


def test_files_and_folders_are_read_in_order(topics):
    Path("parts").mkdir()
    write(Path("first.txt"), topics[:1000])
    write(Path("parts/a.txt"), topics[1000:2000])
    Path("parts/b.gz").write_bytes(gzip.compress(write(Path("b"), topics[2000:]).read_bytes()))
    run(f"train first.txt parts -o m {SMALL}")
    assert_same("m", library())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(text, pack):
    with start(f"train - -o m {SMALL} -q") as process:
        assert process.communicate(pack(text.read_bytes())) == (b"", b"")
    assert_same("m", library())


def test_standard_input_that_is_the_output_is_refused(text):
    with text.open() as file, start("train - -o text.txt", stdin=file) as process:
        assert b"would replace the input" in process.communicate()[1]
    assert process.returncode == 1


def test_phrases_of_raw_text(topics):
    write(Path("raw.txt"), [[*s, "New", "York!"] if n < 50 else s for n, s in enumerate(topics)])
    flags = "--preprocess words --phrases --save-phrases p --checkpoint c"
    run(f"train raw.txt -o m {SMALL} {flags}")
    assert "new_york" in Model.load("m").wv
    assert Phrases.load("p")[["new", "york"]] == ["new_york"]
    assert "5 of 5 epochs" in run(f"train raw.txt -o m {SMALL} {flags}").stderr
    assert "--phrases" in refused(f"train raw.txt -o m {SMALL} --preprocess words --checkpoint c")


class StopAfterTwo(Callback):
    def on_epoch_end(self, model):
        model.stop_training = len(model.history) == 2


@pytest.mark.parametrize("method", METHODS)
def test_resuming_gives_the_vectors_of_an_unbroken_run(method):
    library(method).train(callbacks=[StopAfterTwo()], checkpoint="c")
    result = run(f"train text.txt -o m -m {method} {SMALL} --checkpoint c --memory 1GB")
    assert "Resuming from c: 2 of" in result.stderr
    assert " epoch 1/" not in result.stderr
    assert_same("m", library(method))


@pytest.mark.parametrize("callbacks", [[StopAfterTwo()], []], ids=["stopped", "finished"])
def test_a_checkpoint_of_another_run_is_refused_and_kept(callbacks, topics):
    library(window=3).train(callbacks=callbacks, checkpoint="c")
    before = Path("c").read_bytes()
    write(Path("other.txt"), [["0_0", *topics[0][1:]], *topics[1:]])
    for change, cause in {
        "text.txt": "--window 3 (now 5)",
        "text.txt --window 3 --epochs 9": "--epochs 5 (now 9)",
        "text.txt --window 3 --hs": "--hs 0 (now 1)",
        "text.txt --window 3 --preprocess words": "--preprocess",
        "text.txt --window 3 -m cbow": "--method skipgram (now cbow)",
        "other.txt --window 3": "other text",
    }.items():
        assert cause in refused(f"train {change} -o m {SMALL} --checkpoint c")
    assert Path("c").read_bytes() == before
    assert not Path("m").exists()


def test_an_empty_file_is_a_free_place_for_a_checkpoint():
    Path("c").touch()
    run(f"train text.txt -o m {SMALL} --checkpoint c")
    assert_same("c", library())


def test_ctrl_c_saves_the_checkpoint():
    with start(f"train text.txt -o m {SMALL} --epochs 100000 --checkpoint c") as process:
        next(line for line in process.stderr if b"epoch 3/" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read().decode()
    assert process.returncode == 130
    assert rest.splitlines()[-1] == "Interrupted. Saved c: the same command resumes from it."
    assert sorted(path.name for path in Path().iterdir()) == ["c", "text.txt"]
    assert topic_accuracy(Model.load("c", corpus="text.txt").wv) > 0.9


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("text.txt -o none/m", "none/m: No such file"),
        ("text.txt -o books", "Is a directory"),
        ("text.txt -o new/", "not a folder"),
        ("text.txt -o -", "name of a file"),
        ("text.txt -o m --checkpoint none/c", "none/c: No such file"),
        ("text.txt -o ./text.txt", "would replace the input"),
        ("text.txt -o soft.txt", "would replace the input"),
        ("text.txt -o hard.txt", "would replace the input"),
        ("text.txt -o m --checkpoint text.txt", "would replace the input"),
        ("text.txt -o m --checkpoint books/a.txt", "not written by fastvec"),
        ("text.txt -o m --checkpoint ./m", "two outputs"),
        ("books -o books/a.txt", "would replace the input"),
        ("books -o books/v.txt", "inside the input folder"),
        ("none.txt -o m", "none.txt: No such file"),
        ("- - -o m", "only once"),
        ("text.txt -o m --x-max 3", "--x-max does not apply to --method skipgram"),
        ("text.txt -o m -m glove --sample 0", "--sample does not apply"),
        ("text.txt -o m -m lsa", "'lsa' is not one of"),
        ("text.txt -o m.bin -m fasttext", "either kind"),
        ("text.txt -o m --format fasttext", "for fastText models"),
        ("text.txt -o m --window 0", "--window 0: give a whole number"),
        ("text.txt -o m --min-count 9999", "Lower --min-count"),
        ("text.txt -o m --alpha 50", "would make training diverge"),
        ("text.txt -o m --memory lots", "such as 4GB"),
        ("text.txt -o m --temp-dir none", "does not exist"),
        ("text.txt -o m --phrase-threshold 3", "need --phrases"),
        ("text.txt -o m --phrases --phrase-threshold 0", "--phrase-threshold 0"),
        ("min_count=5.txt -o m", "min_count=5.txt, line 1 is not utf-8"),
        ("min_count=5.txt -o m", '--encoding "cp1252"'),
    ],
)
def test_refused_before_training(line, cause):
    Path("books").mkdir()
    Path("books/a.txt").write_text("a b c")
    Path("min_count=5.txt").write_bytes("café au lait".encode("cp1252"))
    Path("soft.txt").symlink_to("text.txt")
    os.link("text.txt", "hard.txt")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert cause in refused(f"train {line}")
    assert files() == before


def test_without_ray_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "fastvec.distributed.ray_engine", raising=False)
    monkeypatch.delitem(vars(distributed), "Ray", raising=False)
    assert refused("train text.txt -o m --ray local").endswith("pip install ray")


def in_place_of_ray(monkeypatch, on_call):
    monkeypatch.setitem(vars(distributed), "Ray", lambda nodes, _: InProcess(nodes, 2, on_call))


def test_what_the_cluster_prints_stays_out_of_the_json(monkeypatch):
    in_place_of_ray(monkeypatch, print)
    assert as_json(f"train text.txt -o m {SMALL} --ray auto --nodes 2")["tokens"] == 36_000


def test_a_lost_cluster_is_one_line_and_the_run_resumes_without_it(monkeypatch):
    def fail_in_epoch_two(method):
        if Path("c").exists():
            raise distributed.NodeLostError("it died")

    in_place_of_ray(monkeypatch, fail_in_epoch_two)
    line = f"train text.txt -o m {SMALL} -m glove --phrases --checkpoint c"
    result = invoke(f"{line} --ray auto --nodes 2")
    assert result.exit_code == 1
    assert re.fullmatch("Error: the cluster failed .* it died", result.stderr.splitlines()[-1])
    assert "1 of 15 epochs" in run(line).stderr

import itertools
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from commands import refused, run
from matplotlib import pyplot
from matplotlib.text import Text

from fastvec import KeyedVectors, Model, plot

ODD = ["$x^2$", r"$\bad{$", "a\tb", "line\nend", "<b>&amp;", "_hidden", "\0", "caf\udce9"]
ODD_SHOWN = [
    "$x^2$",
    r"$\bad{$",
    r"a\tb",
    r"line\nend",
    "<b>&amp;",
    "_hidden",
    r"\x00",
    r"caf\udce9",
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


@pytest.fixture(scope="module")
def model(topics):
    return Model(topics, vector_size=16, workers=1).train()


def labelled(ax):
    return {text.get_text(): text for text in ax.texts if text.get_text()}


def assert_readable(ax):
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in labelled(ax).values()]
    dots = ax.transData.transform(ax.collections[0].get_offsets())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert not any(box.count_contains(dots) for box in boxes)
    assert all(ax.bbox.count_contains(box.corners()) == 4 for box in boxes)


def svg_texts(file):
    return [node.text for node in ElementTree.parse(file).iter("{http://www.w3.org/2000/svg}text")]


def test_a_map_keeps_topics_together_and_labels_apart(model):
    ax = plot.neighbours(model, [f"{topic}_0" for topic in range(10)], topn=9, file="map.png")
    labels = labelled(ax)
    assert set(labels) == set(model.wv.index_to_key)
    points = np.array([label.xy for label in labels.values()])
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(len(points))
    topic = np.array([key[0] for key in labels])
    assert (topic[distances.argmin(axis=1)] == topic).all()
    assert_readable(ax)
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (30, 4)])
def test_equal_vectors_with_long_keys_are_still_readable(shape):
    keys = [f"{n}{'w' * 3 * n}" for n in range(shape[0])]
    ax = plot.neighbours(KeyedVectors.from_arrays(keys, np.ones(shape)), "0", 50, file="map.png")
    assert len(labelled(ax)) == len(keys)
    assert_readable(ax)


def test_it_draws_on_given_axes_or_for_pyplot(model):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4))
    assert plot.neighbours(model.wv, "0_0", ax=left) is left
    assert_readable(left)
    assert not right.texts
    assert plot.loss(model).figure is pyplot.gcf() is not figure
    pyplot.close("all")


def test_keys_stay_text(rng, model):
    vectors = KeyedVectors.from_arrays([*ODD, " ", 7], rng.random((len(ODD) + 2, 5)))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot.neighbours(vectors, 7, 9, title="$5 to $6", file="map.svg")
        plot.analogy(vectors, *ODD[:3], file="analogy.svg")
        plot.loss(dict.fromkeys(ODD, model), file="loss.svg")
    assert sorted(svg_texts("map.svg")) == sorted([*ODD_SHOWN, '" "', "7", "$5 to $6"])
    assert set(ODD_SHOWN[:3]) < set(svg_texts("analogy.svg"))
    assert set(ODD_SHOWN) < set(svg_texts("loss.svg"))


def test_a_letter_comes_from_another_font_or_is_shown_as_its_code():
    in_stix, in_none = "\N{SCRIPT SMALL G}", "\U000e0fff"  # matplotlib brings the STIX fonts
    vectors = KeyedVectors.from_arrays([in_stix, in_none], np.eye(2))
    with pytest.warns(UserWarning, match="no installed font"):
        ax = plot.neighbours(vectors, in_stix, file="map.png")
    assert set(labelled(ax)) == {in_stix, r"\U000e0fff"}


def test_an_exact_analogy_has_equal_arrows():
    keys = ["king", "man", "woman", "queen", "stone"]
    rows = [[1, 1, 1], [-1, 1, 1], [-1, -1, 1], [1, -1, 1], [0, 0, -1]]
    ax = plot.analogy(KeyedVectors.from_arrays(keys, rows), *keys[:3], file="analogy.pdf")
    assert ax.get_title() == "king − man + woman ≈ queen  (cosine 1.00)"
    at = {key: np.array(label.xy) for key, label in labelled(ax).items()}
    for start, end in [("man", "king"), ("woman", "queen")]:
        np.testing.assert_allclose(at[end] - at[start], [0, 2 / 3**0.5], atol=1e-6)
    assert_readable(ax)


def test_the_loss_curve_is_the_history(topics):
    pending = Model(topics, vector_size=8, epochs=3)
    (line,) = plot.loss(pending, file="loss.png").lines
    assert line.get_xydata().tolist() == [[n + 1, pending.history[n].loss] for n in range(3)]


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda model: plot.neighbours(model, []), "nothing to draw"),
        (lambda model: plot.neighbours(model, range(500), 0), "limit is 400"),
        (lambda model: plot.neighbours(model, "0_0", file="map.txt"), "no kind of picture"),
        (lambda model: plot.analogy(model, "0_0", "0_0", "1_0"), "three different"),
        (lambda model: plot.loss(Model()), "has not finished an epoch"),
    ],
)
def test_refusals(draw, cause, model):
    with pytest.raises(ValueError, match=cause):
        draw(model)
    assert not [*Path().iterdir(), *pyplot.get_fignums()]


def test_the_projector_gets_one_line_for_each_key(rng):
    keys = [*ODD, "", " ", "\xa0", 7]
    vectors = KeyedVectors.from_arrays(keys, rng.normal(size=(len(keys), 3)).astype(np.float32))
    plot.projector(vectors, "logs/run")
    labels = Path("logs/run/metadata.tsv").read_text("utf-8").split("\n")
    assert labels == [*ODD_SHOWN, '""', '" "', r'"\xa0"', "7", ""]
    numbers = np.loadtxt("logs/run/vectors.tsv", np.float32, delimiter="\t", comments=None)
    np.testing.assert_array_equal(numbers, vectors.vectors)
    plot.projector(vectors, "logs/run", limit=2)
    assert len(np.loadtxt("logs/run/vectors.tsv")) == 2


@pytest.mark.parametrize("name", ["metadata.tsv", "projector_config.pbtxt"])
def test_the_projector_keeps_other_programs_files(name, model):
    Path(name).write_text("theirs")
    with pytest.raises(FileExistsError, match=name):
        plot.projector(model, ".")
    assert [path.read_text() for path in Path().iterdir()] == ["theirs"]


def test_the_commands(model):
    model.save("m")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        for kind in ("", "neighbours", "neighbors"):
            run(f"plot {kind} m 0_0 1_0 -n 2 -o map.svg")
            assert sorted(text[0] for text in svg_texts("map.svg")) == list("000111")
        run("plot analogy m 0_0 0_1 1_1 -o analogy.svg --title Topics")
        run("plot loss m -o loss.svg")
    assert {"0_0", "0_1", "1_1", "Topics"} < set(svg_texts("analogy.svg"))
    assert {"epoch", "m"} < set(svg_texts("loss.svg"))
    assert "No such file" in refused("plot m 0_0 -o none/map.png")
    assert "would replace the input" in refused("plot loss loss.svg -o loss.svg")


def test_only_the_projector_works_without_matplotlib(model, monkeypatch):
    model.save("m")
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)
    assert "pip install matplotlib" in refused("plot m 0_0 -o map.png")
    with pytest.raises(ImportError, match="pip install"):
        plot.loss(model)
    run("plot projector m -o logs --limit 7")
    assert Path("logs/metadata.tsv").read_text().split() == model.wv.index_to_key[:7]


def test_keys_are_never_handed_to_tex(model):
    with pytest.raises(ValueError, match=r"use \.png"):
        plot.neighbours(model, "0_0", file="map.pgf")


def test_the_projector_leaves_out_rows_that_have_no_key_yet():
    vectors = KeyedVectors(2, count=5)
    vectors.add_vector("a", np.array([1, 2]))
    plot.projector(vectors, "logs")
    assert Path("logs/metadata.tsv").read_text() == "a\n"
    assert np.loadtxt("logs/vectors.tsv").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("draw", "rest"), [(plot.neighbours, "a"), (plot.analogy, "abc"), (plot.projector, ["logs"])]
)
def test_a_path_in_place_of_vectors_is_told_how_to_load_them(draw, rest):
    with pytest.raises(TypeError, match=r"KeyedVectors\.load\(path\)"):
        draw("model.safetensors", *rest)

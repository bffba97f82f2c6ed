"""The manual's code runs, its links lead somewhere, and its API reference matches the code."""

import gzip
import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from commands import COMMAND, run
from corpora import write
from in_process import InProcess
from optional import gensim, require

import fastvec
from fastvec import Cooccurrence, Model, distributed
from fastvec.data.cooccurrence.stanford import RECORD
from fastvec.data.wordnet import DEBIAN
from fastvec.sklearn import DocumentVectorizer
from fastvec.training.model import BaseModel

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [
        ROOT / "README.md",
        ROOT / "examples/README.md",
        *sorted(ROOT.glob("docs/**/*.md")),
    ]
}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)

# The code

# No block is left out. These are the only changes made to one.
CHANGES = {
    "/data/": "data/",
    "/scratch": "scratch",
    "n_jobs=-1": "n_jobs=1",  # joblib's workers would outlive the test
    "fastvec skipgram": "fastvec skipgram -bucket 1000",  # all 2 million make a file of 1.6 GB
}
# These pages resume from a checkpoint after a crash, and here nothing has crashed.
RESUMING = ["docs/cluster.md", "docs/steering.md"]
WORDS = """anger bank blue bread cat copper dog england france frog ice italy king kite man of paris
    planet red sky solid steam tablet the violin wolf woman"""
TEXTS = """corpus.txt text8 reviews.txt contracts.txt this_week.txt books/1.txt crawl/1.txt
    1950s/1.txt 2020s/1.txt data/corpus/1.txt bench/.cache/dictionary.txt"""


def steps(page):
    """A page's Python blocks and its shell commands that run fastvec, in order."""
    for language, code in BLOCK.findall(PAGES[page]):
        for old, new in CHANGES.items():
            code = code.replace(old, new)
        if language == "python":
            yield run_python, code
            continue
        for command in re.split(r"\n|&&", code.replace("\\\n", "").replace(".venv/bin/", "")):
            if re.search(r"(^|\|)\s*fastvec ", command):
                yield run_shell, command


def run_python(code, names):
    if "import gensim" in code:
        gensim.models.Word2Vec(corpus_file="corpus.txt", workers=1, epochs=1).save("old.model")
    if "from_wordnet()" in code:
        require(Path(DEBIAN).exists(), "WordNet")
    exec(code, names)


def run_shell(command, names):
    feeder, _, command = command.rpartition("|")
    words = shlex.split(command, comments=True)[1:]
    if not feeder:
        run(words)
        return
    if sys.platform == "win32":
        pytest.skip("the input - needs /dev/stdin")
    assert "--ray" not in command  # another process has no stand-in for it
    text = subprocess.check_output(shlex.split(feeder))
    subprocess.run([*COMMAND, *words], input=text, check=True)


@pytest.fixture(scope="module")
def sentences():
    vocabulary = WORDS.split() + [f"word{i}" for i in range(100)]
    return np.random.default_rng(0).choice(vocabulary, (400, 10)).tolist()


@pytest.fixture(scope="module")
def files(tmp_path_factory, sentences):
    """A folder with the files that the pages take for granted."""
    folder = tmp_path_factory.mktemp("manual")
    for name in TEXTS.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, sentences)
    for name in "scratch", "docs/images":
        (folder / name).mkdir(parents=True)
    (folder / "corpus.txt.gz").write_bytes(gzip.compress((folder / "corpus.txt").read_bytes()))
    write(folder / "reviews.tsv", [["5\tgood", *sentence] for sentence in sentences])
    for name in "pairs.tsv", "wordsim353.tsv":
        (folder / name).write_text("cat\tdog\t8\nking\tman\t5\nice\tviolin\t1\n")
    (folder / "questions-words.txt").write_text(": capitals\nparis france england italy\n")

    model = Model(sentences).train()
    model.save(folder / "model.safetensors")
    model.wv.save_word2vec_format(folder / "vectors.txt")
    model.wv.save_word2vec_format(folder / "vectors.bin", binary=True)
    for size in 100, 300:
        wv = Model(sentences, vector_size=size).wv
        wv.save_word2vec_format(folder / f"glove.6B.{size}d.txt", write_header=False)
    write(folder / "vocab.txt", [["ice", "9"], ["steam", "7"]])
    np.array([(1, 2, 6.0), (2, 1, 6.0)], RECORD).tofile(folder / "cooccurrence.bin")
    return folder


def given(page, sentences):
    """The variables that a page takes for granted."""
    match Path(page).stem:
        case "formats" | "pictures":
            return {"model": Model.load("model.safetensors")}
        case "glove":
            counts = Cooccurrence(sentences)
            return {"matrix": counts.to_scipy(), "keys": counts.keys}
        case "ids":
            return {"walks": np.random.default_rng(0).integers(-1, 50, (200, 10))}
        case "sklearn":
            return {"texts": [" ".join(words) for words in sentences], "labels": [0, 1] * 200}
        case "vectors":
            return {"matrix": np.ones((3, 100), np.float32)}
    return {}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page,
            marks=[pytest.mark.filterwarnings("ignore:the model is already trained")]
            * (page in RESUMING),
        )
        for page in PAGES
        if any(steps(page))
    ],
)
def test_the_code_runs(page, files, sentences, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    # Ray cannot even be imported, and nodes in this process stand in for it.
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setitem(vars(distributed), "Ray", lambda nodes, address=None: InProcess(nodes))
    names = given(page, sentences)
    for runner, code in steps(page):
        print(code)  # a failure shows the page up to here
        runner(code, names)


# The links


def anchors(text):
    """The headings' anchors, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", BLOCK.sub("", PAGES[page])):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.read_text("utf-8")), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\((docs/[\w-]+\.md)\)", PAGES["README.md"], re.MULTILINE))
    assert listed == {page for page in PAGES if Path(page).parent.name == "docs"}


@pytest.mark.skipif(not (ROOT / "fastvec").exists(), reason="the tests are apart from the source")
def test_the_files_that_are_named_exist():
    paths = re.findall(r"`((?:fastvec|tests)/[\w/.]*)`", "".join(PAGES.values()))
    assert paths
    assert not [path for path in paths if not (ROOT / path).exists()]


# The API reference

SECTIONS = dict(
    section.split("\n", 1) for section in re.split(r"^## ", PAGES["docs/api.md"], flags=re.M)[1:]
)
# Members without an underscore that are not for users. gensim 3's only say what replaces them.
UNLISTED = {
    "Cooccurrence": "bands checksum from_bands renumbered",
    "Corpus": "budget checksum from_ids same_as",
    "KeyedVectors": "composes index2entity index2word syn0 vectors_norm vocab",
}


def entries(section):
    """{name: its text} for the code in the first column of a section's tables."""
    cells = re.findall(r"^\| (`.*?`) \|", SECTIONS[section], re.MULTILINE)
    return {code.split("(")[0]: code for code in re.findall("`(.*?)`", "".join(cells))}


def parameters(function):
    if isinstance(function, type) and issubclass(function, BaseModel):
        return parameters(function.__init__)[1:]  # __new__ takes anything
    return [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
    ]


def spelling(name, value):
    """How the reference must write it."""
    is_error = isinstance(value, type) and issubclass(value, Exception)
    if not callable(value) or is_error or name in ("Phraser", "CallbackAny2Vec"):
        return name
    if isinstance(value, type) and issubclass(value.__base__, BaseModel):
        own = [str(each) for each in parameters(value) if each not in parameters(value.__base__)]
        text = f"({', '.join(['...', *own])})"
    else:
        text = str(inspect.Signature(parameters(value)))
    return name + text.replace("<class 'numpy.float32'>", "float32").replace("'", '"')


def members(instance):
    return {name for name in dir(instance) if not name.startswith("_")}


@pytest.fixture(scope="module")
def instances(sentences):
    """For each class: an instance, and the names that another section has to list."""
    word2vec, fasttext, glove = (Model(sentences, m).train() for m in ("cbow", "fasttext", "glove"))
    phrases, callback = fastvec.Phrases(sentences), fastvec.Callback()
    shared = members(word2vec) & members(glove)
    return {
        "BaseModel": (word2vec, members(word2vec) - shared),
        "Word2Vec": (word2vec, shared),
        "FastText": (fasttext, members(word2vec)),
        "GloVe": (glove, shared),
        "Callback": (callback, set()),
        "EarlyStopping": (fastvec.EarlyStopping(len), members(callback)),
        "KeyedVectors": (word2vec.wv, set()),
        "FastTextKeyedVectors": (fasttext.wv, members(word2vec.wv)),
        "Corpus": (fastvec.Corpus(sentences), set()),
        "Cooccurrence": (Cooccurrence(sentences), set()),
        "Phrases": (phrases, set()),
        "FrozenPhrases": (phrases.freeze(), members(phrases)),
        "Lexicon": (fastvec.Lexicon(), set()),
    }


@pytest.mark.parametrize("section", [title for title in SECTIONS if title.isalnum()])
def test_the_reference_has_each_member_as_it_is(section, instances):
    instance, elsewhere = instances[section]
    cls = BaseModel if section == "BaseModel" else getattr(fastvec, section)
    methods = {name for name in dir(cls) if inspect.isroutine(getattr(cls, name))}
    keywords = {parameter.name for parameter in parameters(cls)} - methods
    names = members(instance) - elsewhere - keywords - set(UNLISTED.get(section, "").split())
    wanted = {
        name: spelling(name, getattr(instance, name) if name in methods else None) for name in names
    }
    assert entries(section) == wanted | {section: spelling(section, cls)}


def test_the_reference_has_each_module_s_names(monkeypatch):
    for name in "ray", "ray.exceptions", "ray.util.scheduling_strategies":
        monkeypatch.setitem(sys.modules, name, Mock())  # a signature does not need Ray
    monkeypatch.delitem(sys.modules, "fastvec.distributed.ray_engine", raising=False)
    engine = runpy.run_module("fastvec.distributed.ray_engine")
    others = set(fastvec.__all__) - SECTIONS.keys() - {"plot"}
    modules = {
        "Functions and constants": {name: getattr(fastvec, name) for name in others},
        "fastvec.plot": {name: getattr(fastvec.plot, name) for name in fastvec.plot.__all__},
        "fastvec.distributed": {name: engine[name] for name in distributed.__all__},
        "fastvec.sklearn": {"DocumentVectorizer": DocumentVectorizer},
    }
    for section, values in modules.items():
        assert entries(section) == {name: spelling(name, value) for name, value in values.items()}

"""DocumentVectorizer, alone and inside scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from fastvec import KeyedVectors, Model
from fastvec.sklearn import DocumentVectorizer

TEXTS = ["A red\xa0KITE!", "\ufeffkite, kite", "", "nothing known"]
FEATURES = [[0.5, 0.5], [0, 1], [0, 0], [0, 0]]


@pytest.fixture
def given():
    wv = KeyedVectors.from_arrays(["red", "kite"], [[2, 0], [0, 3]])
    return DocumentVectorizer(wv, normalize=False)


def test_a_grid_search_over_a_pipeline(topics):
    texts = [" ".join(sentence) for sentence in topics[:900]]
    labels = [np.bincount([int(word[0]) for word in s]).argmax() for s in topics[:900]]
    steps = [("words", DocumentVectorizer(epochs=20)), ("topic", LogisticRegression())]
    grid = {"words__vector_size": np.array([1, 16]), "words__method": ["skipgram", "glove"]}
    search = GridSearchCV(Pipeline(steps), grid, cv=2, error_score="raise")
    search.fit(texts[:700], labels[:700])
    assert search.best_params_["words__vector_size"] == 16
    assert search.score(texts[700:], labels[700:]) > 0.9


@pytest.mark.parametrize(
    ("method", "settings"), [("cbow", {"negative": 3}), ("glove", {}), ("fasttext", {"bucket": 99})]
)
def test_the_features_are_the_library_s(topics, method, settings):
    documents = [*topics[:200], ["unseen"]]
    ours = DocumentVectorizer(method=method, vector_size=8, settings=settings, weighting="sif")
    wv = Model(documents, method, vector_size=8, workers=1, **settings).wv
    expected = wv.embed(documents, "sif", post_normalize=True)
    np.testing.assert_array_equal(ours.fit_transform(iter(documents)), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).transform(documents), expected)


@pytest.mark.parametrize(
    "form",
    [
        iter,
        np.array,
        pd.Series,
        pd.DataFrame,
        lambda texts: np.array(texts)[:, None],
        lambda _: [("red", "kite"), ["kite"], [], ["Red"]],
    ],
)
def test_the_forms_of_documents(given, form):
    np.testing.assert_array_equal(given.fit_transform(form(TEXTS)), FEATURES)


def test_rows_of_ids():
    ids = KeyedVectors.from_arrays([7, 9], np.eye(2))
    features = DocumentVectorizer(ids, normalize=False).fit_transform(np.array([[7, 9], [9, 0]]))
    np.testing.assert_array_equal(features, FEATURES[:2])


def test_a_column_with_named_output(given):
    frame = pd.DataFrame({"text": TEXTS, "other": 1}, index=[5, 6, 7, 8])
    columns = make_column_transformer((given, "text"), verbose_feature_names_out=False)
    result = columns.set_output(transform="pandas").fit_transform(frame)
    assert list(result.columns) == ["documentvectorizer0", "documentvectorizer1"]
    assert (list(result.index), result.to_numpy().tolist()) == ([5, 6, 7, 8], FEATURES)


def test_vectors_are_shared_by_clones_or_read_from_a_file(given, tmp_path):
    twin = clone(given.fit(TEXTS))
    assert twin.get_params() == given.get_params()
    assert twin.vectors is given.vectors
    with pytest.raises(NotFittedError):
        twin.transform(TEXTS)
    given.vectors.save_word2vec_format(tmp_path / "vectors.txt")
    twin.set_params(vectors=tmp_path / "vectors.txt")
    np.testing.assert_array_equal(twin.fit_transform(TEXTS), FEATURES)


@pytest.mark.parametrize(
    ("documents", "error", "message"),
    [
        ("a red kite", TypeError, "list of documents"),
        (pd.Series(["kite", None]), TypeError, "1 .*missing values"),
        (pd.DataFrame({"red": TEXTS, "kite": TEXTS}), ValueError, "one column"),
        ([["a red kite"]], ValueError, "no token has a vector"),
        (["blue sky"], ValueError, "no token has a vector"),
    ],
)
def test_what_is_not_documents(given, documents, error, message):
    with pytest.raises(error, match=message):
        given.fit(documents)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"weighting": "idf"}, "weighting="), ({"settings": {"seed": 2}}, "as seed=")],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        DocumentVectorizer(**options).fit(TEXTS)

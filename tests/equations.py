"""Word2vec's training in plain NumPy, as the oracle for the kernels."""

import numpy as np

BATCH = 4
MASK = 2**64 - 1


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def random_bits(key, position):
    """SplitMix64"""
    z = (key + position * 0x9E3779B97F4A7C15) & MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def logistic_loss(scores, positives, weights):
    return (positives * np.logaddexp(0, -scores)).sum() + (
        (weights - positives) * np.logaddexp(0, scores)
    ).sum()


class NegativeSampling:
    """It follows the kernel's stream of draws as far as the first refill."""

    def __init__(self, outputs, plan, key):
        self.outputs, self.plan, self.cursor = outputs, plan, 0
        size = len(plan.alias)
        first = (random_bits(~key & MASK, 0) >> 32) * size >> 32
        self.draws = []
        for i in range(1024):
            threshold, word, alias = plan.alias[(first + i) % size].tolist()
            self.draws.append(word if random_bits(key, i) >> 32 < threshold else alias)

    def predict(self, hidden, targets, predicts, alpha):
        """predicts[j, b] says whether window b predicts targets[j]. Returns (gradients, loss)."""
        assert self.cursor <= 512
        due = predicts.sum(axis=0)
        shared = self.plan.shared[int(due.max())]
        shared += (len(targets) + shared) % 2
        rows = [*targets, *self.draws[self.cursor :: self.plan.spread][:shared]]
        self.cursor += self.plan.fresh[int(due.max())]
        positives = np.vstack([predicts, np.zeros((shared, len(due)))])
        weights = np.vstack([predicts, np.tile(self.plan.negative * due / shared, (shared, 1))])
        scores = self.outputs[rows] @ hidden.T
        steps = alpha * (positives - weights * sigmoid(scores))
        gradients = steps.T @ self.outputs[rows]
        np.add.at(self.outputs, rows, steps @ hidden)
        return gradients, logistic_loss(scores, positives, weights)


class HierarchicalSoftmax:
    def __init__(self, nodes, starts, turns):
        self.nodes, self.paths = nodes, np.split(turns, starts[1:-1])

    def predict(self, hidden, targets, predicts, alpha):
        gradients, loss = np.zeros_like(hidden), 0
        for h, gradient, wanted in zip(hidden, gradients, predicts.T, strict=True):
            groups = [[]]
            for word in targets[wanted == 1]:
                if len(groups[-1]) >= 24:
                    groups.append([])
                groups[-1] += self.paths[word].tolist()
            for turns in groups:
                nodes, branches = np.divmod(np.array(turns, int), 2)
                scores = self.nodes[nodes] @ h
                loss += logistic_loss(scores, branches, 1)
                for node, step in zip(nodes, alpha * (branches - sigmoid(scores)), strict=True):
                    gradient += step * self.nodes[node]
                    self.nodes[node] += step * h
        return gradients, loss


class Softmax:
    def __init__(self, outputs):
        self.outputs = outputs

    def predict(self, hidden, targets, predicts, alpha):
        counts = np.zeros((len(self.outputs), len(hidden)))
        np.add.at(counts, targets, predicts)
        exponentials = np.exp(self.outputs @ hidden.T)
        probabilities = exponentials / exponentials.sum(axis=0)
        steps = alpha * (counts - counts.sum(axis=0) * probabilities)
        gradients = steps.T @ self.outputs
        self.outputs += steps @ hidden
        return gradients, -(counts * np.log(probabilities)).sum()


def train(
    inputs,
    objectives,
    words,
    spans,
    alphas,
    skipgram,
    mean,
    batch=BATCH,
    most_targets=16,
    locks=None,
    sizes=None,
):
    """Trains `inputs` and the objectives in place. Returns (loss, predictions).

    In fastText's CBOW, each input is the mean of as many rows as `sizes` says.
    """
    loss = predictions = 0
    for i in range(0, len(spans), batch):
        first, centre, end = spans[i : i + batch].T
        at = np.arange(first.min(), end.max())[:, None]
        context = ((first <= at) & (at < end) & (at != centre)).astype(float)
        whole = words[at[:, 0]], context
        middle = words[centre], np.diag(context.any(axis=0)).astype(float)
        (sources, uses), (targets, predicts) = (middle, whole) if skipgram else (whole, middle)
        rows = 1 if sizes is None else sizes[sources, None]
        shares = uses / np.maximum((uses * rows).sum(axis=0), 1)
        count, parts = len(targets), []
        while count:  # as few steps as will do, of even sizes
            size = -(-count // -(-count // most_targets))
            parts.append(np.arange(size) + len(targets) - count)
            count -= size
        for part in parts:
            predictions += predicts[part].sum()
            for objective in objectives:
                hidden = (rows * (shares if mean else uses)).T @ inputs[sources]
                gradients, part_loss = objective.predict(
                    hidden, targets[part], predicts[part], alphas(i, len(centre))
                )
                updates = (uses if mean else shares) @ gradients
                np.add.at(inputs, sources, updates * (1 if locks is None else locks[sources, None]))
                loss += part_loss
    return loss, predictions

"""Do near-copies fool the forecast? Each corpus is trained as it is, and with three kinds added."""

import numpy as np
from common import SUITE, Rows, arguments, load, print_header, print_machine, print_row

from guileless import TextClassifier

REPLIES = (
    *("Any news on this?", "Thanks.", "See below.", "Passing this on to you.", "I agree."),
    *("Sorry for the late answer.", "Could you have a look today?", "Best regards."),
)


def resent(rows, random):
    """A third of the rows again, as a mail program or a help desk sends them."""
    texts = rows.texts
    chosen = random.choice(len(texts), len(texts) // 3, replace=False)
    return chosen, [f"Re: {texts[i]} (ref {random.integers(10**5, 10**6)})" for i in chosen]


def quoted(rows, random):
    """A third of the rows again, each quoted under a short reply that says nothing of its class."""
    chosen = random.choice(len(rows.texts), len(rows.texts) // 3, replace=False)

    def reply(words):
        own = " ".join(random.choice(REPLIES, 2, replace=False))
        when = f"{random.integers(1, 29)} May at {random.integers(24)}:{random.integers(60):02}"
        lines = (" ".join(words[start : start + 12]) for start in range(0, len(words), 12))
        return f"{own}\n\nOn {when} you wrote:\n> " + "\n> ".join(lines)

    return chosen, [reply(rows.texts[i].split()) for i in chosen]


def augmented(rows, random):
    """Two more of each row, with a tenth of the words dropped."""
    texts = rows.texts
    chosen = np.tile(np.arange(len(texts)), 2)
    return chosen, [" ".join(w for w in texts[i].split() if random.random() > 0.1) for i in chosen]


KINDS = {kind.__name__: kind for kind in (resent, quoted, augmented)}


def with_copies(rows, kind):
    """A copy has its original's label. Where rows have times, it comes at any later one."""
    random = np.random.default_rng(0)
    chosen, texts = kind(rows, random)
    times = None
    if rows.times is not None:
        ordered = np.sort(rows.times)
        later = random.integers(np.searchsorted(ordered, rows.times[chosen]), len(ordered))
        times = np.append(rows.times, ordered[later])
    return Rows(rows.texts + texts, np.append(rows.labels, rows.labels[chosen]), times)


def forecast_and_score(train, test):
    model = TextClassifier().fit(train.texts, train.labels, times=train.times)
    return model.report_.to_dict()["forecast"]["score"], model.score(test.texts, test.labels)


if __name__ == "__main__":
    given = arguments(
        __doc__,
        KINDS,
        on={"nargs": "+", "choices": SUITE, "default": SUITE},
        rows={"type": int, "help": "take at most this many training rows, before any are added"},
    )
    print_machine()
    print_header("Forecast / test", "As it is", *given.only)
    results = []
    for name in given.on:
        train, test = (load(given.corpora, name, part) for part in ("train", "test"))
        some = np.random.default_rng(0).permutation(len(train.texts))[: given.rows]
        train = train.take(np.sort(some))
        variants = [train, *(with_copies(train, KINDS[kind]) for kind in given.only)]
        results.append([forecast_and_score(each, test) for each in variants])
        print_row(name, *(f"{forecast:.3f} / {score:.3f}" for forecast, score in results[-1]))
    moves = np.abs(np.array(results)[:, 1:] - np.array(results)[:, :1])
    print_row("mean move", "", *(f"{f:.3f} / {s:.3f}" for f, s in moves.mean(0)))
    print_row("within 0.02 / 0.01", "", *(f"{f} / {s}" for f, s in (moves <= [0.02, 0.01]).sum(0)))

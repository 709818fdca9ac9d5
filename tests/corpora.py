"""Small labelled corpora, made from a seed."""

import random
from typing import NamedTuple

import numpy as np


class Corpus(NamedTuple):
    texts: list
    labels: list

    def take(self, rows):
        return Corpus([self.texts[i] for i in rows], [self.labels[i] for i in rows])

    def plus(self, other):
        return Corpus(self.texts + other.texts, self.labels + other.labels)


# Small enough to work out on paper: P(weather | rain) = 21/26 and P(sport | goal) = 10/17.
TINY = Corpus(["rain cloud rain", "cloud wind", "goal match"], ["weather", "weather", "sport"])

TOPICS = {"weather": 5, "sport": 3, "food": 2}


def topics(rows=120, seed=0, *, shares=TOPICS, words=150, longest=14, signal=0.3):
    """Uneven classes whose words overlap and have a long tail, so that settings matter."""
    rng = random.Random(seed)
    common = [f"w{rank}" for rank in range(words)]
    frequencies = [1 / (rank + 1) for rank in range(words)]
    own = {label: random.Random(str(label)).sample(common, words) for label in shares}
    labels = rng.choices(list(shares), list(shares.values()), k=rows)

    def text(label):
        size = rng.randint(2, longest)
        sources = [own[label] if rng.random() < signal else common for _ in range(size)]
        return " ".join(rng.choices(source, frequencies)[0] for source in sources)

    return Corpus([text(label) for label in labels], labels)


def bulk(rows, seed=0):
    """About 500 characters a row, from many words: enough for the core to share among threads."""
    rng = random.Random(seed)
    words = [f"{stem}{n}" for n in range(3000) for stem in ("w", "Größe", "λόγος", "averylongstem")]
    labels = rng.choices("abc", k=rows)
    own = {"a": words[:9000], "b": words[1500:10500], "c": words[3000:]}
    return Corpus([" ".join(rng.choices(own[label], k=55)) for label in labels], labels)


def inflected(rows=400, seed=0):
    """`topics` with an ending on each word, so that many are new but their spelling tells."""
    rng = random.Random(seed)
    texts, labels = topics(rows, seed, words=60, signal=0.4)

    def spelled(word):
        stem = "".join(random.Random(word).choices("bdfgklmnprstv", k=5))
        return stem + "".join(rng.choices("aeiouy", k=2))

    return Corpus([" ".join(map(spelled, text.split())) for text in texts], labels)


# No word tells its class twice, so only a pretrained encoder can learn these.
WORDS_OF_KIND = {
    "animal": "dog cat horse cow sheep goat lion tiger wolf bear fox rabbit deer zebra monkey "
    "elephant giraffe camel otter donkey",
    "city": "paris london berlin madrid rome vienna oslo tokyo moscow dublin lisbon prague "
    "athens cairo sydney boston chicago munich warsaw seoul",
    "tool": "hammer wrench drill chisel pliers screwdriver shovel axe crowbar clamp trowel "
    "spanner mallet hacksaw rake scissors lathe sander chainsaw vise",
}
KINDS = Corpus(
    [f"about the {word}" for words in WORDS_OF_KIND.values() for word in words.split()],
    [kind for kind, words in WORDS_OF_KIND.items() for _ in words.split()],
)
NEW_OF_EACH_KIND = ["about the leopard", "about the amsterdam", "about the pickaxe"]


TAGS = {"bug": 0.4, "docs": 0.25, "Food, drink": 0.15, "windows": 0.08}


def tagged(rows=200, seed=0, *, tags=TAGS, signal=0.8):
    """Each row has a sorted list of tags, which may be empty, and mostly some words of each."""
    rng = random.Random(seed)
    common = [f"w{rank}" for rank in range(60)]
    own = {tag: [f"t{number}x{n}" for n in range(5)] for number, tag in enumerate(tags)}
    labels = [sorted(t for t, share in tags.items() if rng.random() < share) for _ in range(rows)]

    def text(row):
        words = [rng.choice(own[tag]) for tag in row * 2 if rng.random() < signal]
        words += [*rng.choices(common, k=5), *rng.choice(list(own.values()))[: rng.random() < 0.2]]
        return " ".join(rng.sample(words, len(words)))

    return Corpus(list(map(text, labels)), labels)


def tickets(rows, seed):
    """The label follows the word in the title, whatever the body holds, and mostly the tier."""
    import pandas as pd

    random = np.random.default_rng(seed)
    labels, words = random.integers(2, size=rows), np.array(["crash", "wish"])
    said = np.where(random.random(rows) < 0.8, labels, 1 - labels)
    table = {
        "title": [f"{word} n{random.integers(50)}" for word in words[said]],
        "body": [
            f"b{random.integers(50)} {word} b{random.integers(50)}" for word in words[1 - said]
        ],
        "tier": np.where(random.random(rows) < 0.7, labels, 1 - labels),
        "amount": random.normal(2 * labels, 1),
    }
    return pd.DataFrame(table), labels


def in_one_batch(rows):
    """A `Pass` over these rows."""
    return lambda: iter([rows])


HELP_DESK = {
    "billing": "billing invoice refund charged payment receipt price subscription",
    "LoginProblem": "login password locked reset username signin account verification",
    "late_shipping": "shipping parcel courier delivery tracking package arrived warehouse",
}


def help_desk(rows=600, seed=0, *, several=False):
    """One text in four has a word of its class's name. Only other texts show what the rest mean."""
    rng = random.Random(seed)
    common = [f"w{rank}" for rank in range(80)]
    sizes = [rng.choice([1, 1, 2]) if several else 1 for _ in range(rows)]
    labels = [sorted(rng.sample(list(HELP_DESK), size)) for size in sizes]

    def text(row):
        words = [word for label in row for word in rng.sample(HELP_DESK[label].split(), 2)]
        words += rng.choices(common, k=5)
        return " ".join(rng.sample(words, len(words)))

    return Corpus(list(map(text, labels)), labels if several else [row[0] for row in labels])


def as_part(rows, threads=1):
    """These rows as a large file's are handed to a family."""
    from guileless.features.row_store import RowStore
    from guileless.training.stored_part import StoredPart
    from guileless.work import Work

    return StoredPart(
        RowStore.of(rows), rows.texts.lengths().mean(), None, True, Work(threads, print)
    )

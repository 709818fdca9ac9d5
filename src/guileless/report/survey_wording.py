"""Words that a survey's terminal view and its page share."""

from guileless.schema import ClassShare, SurveyData, SurveyPart


def largest_first(part: SurveyPart) -> list[str]:
    return sorted(part["shares"], key=lambda label: -part["shares"][label]["share"])


def interval(share: ClassShare) -> str:
    if share["low"] is None or share["high"] is None:
        return ""
    return f"{share['low']:.1%} to {share['high']:.1%}"


def count_interval(share: ClassShare) -> str:
    if share["count_low"] is None or share["count_high"] is None:
        return ""
    return f"{share['count_low']:,} to {share['count_high']:,}"


def assumption(data: SurveyData) -> str:
    if data["labelled"] == data["rows"]:
        return "Every row has a label, so the shares are counted, not estimated."
    if data["from_labels"]:
        return (
            f"The {data['labelled']:,} labelled rows correct the shares. If they were drawn at "
            "random, the intervals hold whatever has changed since training."
        )
    if not any(map(interval, data["shares"].values())):
        return (
            "The shares are the model's mean probabilities, and may be far off. Label a random "
            "sample of the rows to correct them and get intervals."
        )
    return (
        "The intervals assume that each class is written about as it was in training, and that "
        "no new class has appeared. Otherwise they are too narrow. Label a random sample of the "
        "rows, say 200, for intervals that hold whatever has changed."
    )


def unfamiliar(data: SurveyData) -> str:
    if data["unfamiliar"] is None:
        return ""
    return f"{data['unfamiliar']:.1%} of the texts are unfamiliar. About 5% is usual."

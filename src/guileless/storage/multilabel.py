"""What a file must hold for its model to give several labels a row."""

from guileless.errors import require
from guileless.members.against_rest import is_possible_against_rest
from guileless.model.model import Model


def check_multilabel(model: Model) -> None:
    stacks, record = model.stacks, model.record
    require(len({stack.head for stack in stacks}) == 1, "its stacks have different heads")
    if not model.is_multilabel:
        require(record.label_form is None, "it names a form for labels that it can't give")
        return
    require(all(stack.log_factors is not None for stack in stacks), "its thresholds are missing")
    blended = [each.settings for each in model.naive_bayes.blend]
    require(blended == [model.settings], "its stack has other settings")
    settings = model.settings
    is_known = settings.view in [("binary", (1, longest), 1) for longest in (1, 2)]
    require(is_known and settings.tokens.is_usual, "its settings are unknown")
    require(settings.smoothing != "penalty" and settings.balance == "none", "its settings are odd")
    require(is_possible_against_rest(model.counts), "its counts contradict each other")
    require(set(model.counts.sums) <= {model.settings.untuned().view}, "it has unknown counts")
    require(model.naive_bayes.baseline_counts is None, "it has parts to spare")
    require(record.search is not None, "its search is missing")
    if form := record.label_form:
        require(sorted(form["order"]) == list(range(len(model.classes))), "a label is missing")

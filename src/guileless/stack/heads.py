"""The one place that chooses between the heads."""

from guileless.stack.head import Head
from guileless.stack.sigmoid.head import SigmoidHead
from guileless.stack.softmax.head import SoftmaxHead


def head_for(is_multilabel: bool) -> Head:
    return SigmoidHead() if is_multilabel else SoftmaxHead()

from guileless.data import read as read
from guileless.estimators.fixed import TextNB as TextNB
from guileless.estimators.functions import evaluate as evaluate
from guileless.estimators.functions import load as load
from guileless.estimators.functions import survey as survey
from guileless.estimators.stacked import TextClassifier as TextClassifier
from guileless.estimators.tuned import TextNBCV as TextNBCV
from guileless.predict.predictor import Predictor as Predictor

__version__: str

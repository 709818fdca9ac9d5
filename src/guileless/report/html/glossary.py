"""Plain words for a reader who is new to the subject."""

from guileless.report.wording import BALANCE_NAMES

METRICS = {
    "f1_macro": "Macro-F1 runs from 0 to 1. It is high only when every class, small or large, is "
    "both found and named correctly.",
    "accuracy": "Accuracy is the share of rows that get the right label, from 0 to 1.",
    "balanced_accuracy": "Balanced accuracy runs from 0 to 1. It is the share of a class's rows "
    "that get the right label, averaged over the classes.",
    "f1_weighted": "Weighted F1 runs from 0 to 1. It is high when classes are both found and named "
    "correctly, and large classes count for more.",
    "matthews_corrcoef": "Matthews correlation is 1 when every label is right, 0 for guessing, and "
    "negative for worse than guessing.",
    "f1": "F1 runs from 0 to 1. It is high only when the positive class is both found and named "
    "correctly.",
    "roc_auc": "ROC AUC is how often a row of a class is ranked above a row of another: 1 at best, "
    "and 0.5 for guessing.",
    "neg_log_loss": "Negative log loss judges the confidences, and punishes a sure mistake most. "
    "The nearer to 0, and the shorter its bar, the better.",
}
MEMBERS = {
    "Naive Bayes": "counts each class's words",
    "word SVM": "weighs words and pairs",
    "character SVM": "weighs pieces of words",
    "NBSVM": "corrects the weights of Naive Bayes",
    "encoder": "knows from pretraining which texts mean the same",
    "word prototypes": "compares the words with each class's name and rows, labelled or not",
    "encoder prototypes": "compares the meaning with each class's name and rows, labelled or not",
}
ADDITIONS = {
    "winner": "the best candidate alone",
    "calibration": "rescales the probabilities",
    "blend": "mixes in other candidates",
    "stack": "adds the other members",
    "decision rule": "shifts the borders between classes",
}
SETTINGS = {
    "weighting": "How words are counted",
    "ngram_range": "Single words or phrases",
    "smoothing": "How unseen words are treated",
    "complement": "Rows a class learns from",
    "balance": "Uneven classes",
    "prior": "Odds before reading the text",
    "min_df": "Rows a word must occur in",
}
_VALUES = {
    "weighting": {"count": "bag of words", "binary": "set of words", "log-tfidf": "log-tfidf bag"},
    "ngram_range": {"1-1": "unigrams", "1-2": "with bigrams", "1-3": "with trigrams"},
    "complement": {"False": "its own", "True": "all the others"},
    "balance": BALANCE_NAMES,
    "prior": {"empirical": "by class size", "uniform": "equal"},
}


def value_name(setting: str, value: str) -> str:
    return _VALUES.get(setting, {}).get(value, value)

"""The model file. docs/model-file.md describes the format."""

from guileless.atomic import locked
from guileless.storage.model_file import load_model, save_model

__all__ = ["load_model", "locked", "save_model"]

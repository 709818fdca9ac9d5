"""Find an encoder's files, in a folder or on the hub, and read how it wants to be run."""

import hashlib
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from guileless.errors import InputError

EXAMPLE = "Xenova/all-MiniLM-L6-v2"
POOLINGS = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")

# Full precision first: quantised weights answer by their batch, and differ between processors.
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
# Only data is fetched, never code.
_SETTINGS = [
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "*Pooling/config.json",
]
_USUAL_MAX_TOKENS = 512
_IN_PYTHON = "In Python, you can pass a SentenceTransformer as the encoder."

Shape = TypeVar("Shape")
Length = Annotated[int, msgspec.Meta(gt=2)]


class Procedure(NamedTuple):
    """What happens before and after the network, in sentence-transformers' terms."""

    max_tokens: int
    lowercase: bool
    prompt: str
    pooling: tuple[str, ...]  # side by side; empty if the network must give the whole vector
    unit_length: bool


class EncoderFiles(NamedTuple):
    """Where an encoder's files lie on this disk, and how they are to be run."""

    name: str  # on the hub, or a folder's absolute path
    revision: str | None  # the hub's commit
    weights: Path
    tokenizer: Path
    procedure: Procedure
    checksum: str  # of all that decides a vector
    external: tuple[str, ...]  # files in which the weights continue, by their path from `weights`
    checksum_in_format_2: str  # which those models hold. It covers only the usual such names.


def find_files(name: str, revision: str | None = None) -> EncoderFiles:
    """A folder wins over the hub's model of the same name, unless a revision is asked for."""
    _require_extra()
    folder = Path(os.path.expanduser(name))
    if name and revision is None and os.path.isdir(folder):
        name = str(folder := folder.absolute())
    elif re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and (revision or not folder.exists()):
        folder = _fetch(name, revision)
        revision = folder.name
    else:
        raise InputError(
            f"The encoder {name!r} is neither a folder nor a name on the Hugging Face hub, "
            f"such as {EXAMPLE}."
        )
    weights, tokenizer = _weights_in(folder), folder / "tokenizer.json"
    if weights is None:
        raise InputError(
            f"The encoder {name} has no ONNX weights (onnx/model.onnx or model.onnx). Choose one "
            f"that has, such as {EXAMPLE}, or convert it with `optimum-cli export onnx` and name "
            f"the folder. {_IN_PYTHON}"
        )
    if not tokenizer.is_file():
        raise InputError(f"The encoder {name} has no tokenizer.json. {_IN_PYTHON}")
    procedure = _read_procedure(folder)
    checksum, external = hashlib.sha256(msgspec.json.encode(procedure)), _external_data(weights)

    def with_files(paths: list[Path]) -> str:
        for path in paths:
            if not path.is_file():
                raise InputError(f"The encoder {name} lacks {path}. Get a fresh copy of it.")
            with path.open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
        return checksum.hexdigest()

    usual = [tokenizer, weights, *sorted(weights.parent.glob(f"{weights.name}?data*"))]
    of_usual = with_files(usual)
    of_all = with_files([path for each in external if (path := weights.parent / each) not in usual])
    return EncoderFiles(name, revision, weights, tokenizer, procedure, of_all, external, of_usual)


def _external_data(weights: Path) -> tuple[str, ...]:
    """ONNX names each such file in a protobuf entry whose key is "location"."""
    content, names = weights.read_bytes(), set()
    for found in re.finditer(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x07])", content):
        size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        name = content[found.end() : found.end() + size].decode(errors="replace")
        if Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"{weights} refers to {name!r}, outside its folder. Choose another.")
        names.add(name)
    return tuple(sorted(names))


def _require_extra() -> None:
    for package in ("onnxruntime", "tokenizers", "huggingface_hub"):
        if find_spec(package) is None:
            raise InputError(f"An encoder needs {package}. Install the extra, guileless[encoder].")


def _weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _fetch(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils import tqdm

    class Silent(tqdm):
        """A progress bar that shows nothing."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

    def snapshot(weights: str, local: bool) -> Path:
        wanted = [*_SETTINGS, weights, f"{weights}?data*"]
        options: dict[str, Any] = {"local_files_only": local, "tqdm_class": Silent}
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=wanted, **options))
        external = _external_data(folder / weights) if (folder / weights).is_file() else ()
        paths = [Path(weights).parent / each for each in external]
        if missing := [path.as_posix() for path in paths if not (folder / path).is_file()]:
            options["local_files_only"] = False
            snapshot_download(name, revision=folder.name, allow_patterns=missing, **options)
        return folder

    # A saved model's revision never changes, so once it is here the hub isn't asked again.
    for weights in _WEIGHTS if revision else ():
        try:
            folder = snapshot(weights, local=True)
        except (OSError, ValueError):
            break
        if (folder / weights).is_file() and (folder / "tokenizer.json").is_file():
            return folder
    try:
        for weights in _WEIGHTS:
            if ((folder := snapshot(weights, local=False)) / weights).is_file():
                break
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"There is no folder {name}, and the Hugging Face hub has no such model open to you. "
            "Check the spelling; for a private or gated model, set HF_TOKEN."
        ) from error
    except Exception as error:  # The hub passes on the errors of whichever HTTP library it uses.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"There is no folder {name}, and it can't be fetched from the Hugging Face hub "
            f"({cause:.200}). Check the name and the network, or download it elsewhere and copy "
            "the folder here."
        ) from error
    return folder


class _Module(msgspec.Struct):
    """An entry of sentence-transformers' modules.json."""

    type: str
    path: str = ""


class _Input(msgspec.Struct):
    """The keys that matter, from whichever file has them."""

    max_seq_length: Length | None = None
    do_lower_case: bool | None = None
    model_max_length: float | None = None
    max_position_embeddings: int | None = None
    truncation: dict[str, Any] | bool | str | None = None  # tokenizer.json's is an object
    prompts: dict[str, str | None] | None = None
    default_prompt_name: str | None = None


def _read(path: Path, shape: type[Shape], absent: bytes = b"{}") -> Shape:
    try:
        return msgspec.json.decode(path.read_bytes() if path.exists() else absent, type=shape)
    except (OSError, ValueError) as error:
        raise InputError(f"Can't read {path}: {error}. Get a fresh copy of the encoder.") from error


def _read_procedure(folder: Path) -> Procedure:
    """A bare export states no pooling, and gets the commonest: the mean, at unit length."""
    modules = _read(folder / "modules.json", list[_Module], b"[]")
    steps = {module.type.rpartition(".")[2]: module.path for module in modules}
    pooling = _read(folder / steps.get("Pooling", "1_Pooling") / "config.json", dict[str, Any])
    own = _read(folder / "sentence_bert_config.json", _Input)
    prompts = _read(folder / "config_sentence_transformers.json", _Input)
    prompt = (prompts.prompts or {}).get(prompts.default_prompt_name or "") or ""
    is_plain = steps.keys() <= {"Transformer", "Pooling", "Normalize"} and (
        pooling.get("include_prompt", True) or not prompt
    )
    return Procedure(
        own.max_seq_length or _max_tokens(folder, is_bare=not modules),
        bool(own.do_lower_case),
        prompt,
        _pooling_modes(pooling) if is_plain else (),
        "Normalize" in steps or not modules,
    )


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    """Older files have a flag for each mode, and newer ones name the modes."""
    if named := config.get("pooling_mode"):
        modes = tuple(named) if isinstance(named, list) else (named,)
        return modes if all(mode in POOLINGS for mode in modes) else ()
    flags = [key.removeprefix("pooling_mode_") for key, is_on in config.items() if is_on is True]
    modes = tuple(m for m in POOLINGS if {m, f"{m}_token", f"{m}_tokens"}.intersection(flags))
    return modes or ("mean",)


def _max_tokens(folder: Path, is_bare: bool) -> int:
    stated = _read(folder / "tokenizer_config.json", _Input).model_max_length
    limits = [
        # A tokenizer with no limit states 1e30.
        stated if stated and stated < 1e6 else _USUAL_MAX_TOKENS,
        _read(folder / "config.json", _Input).max_position_embeddings,
    ]
    if is_bare and isinstance(cut := _read(folder / "tokenizer.json", _Input).truncation, dict):
        limits.append(cut.get("max_length"))
    return int(min(limit for limit in limits if isinstance(limit, int | float) and limit > 2))

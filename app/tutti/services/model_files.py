"""Reads an uploaded model file. Its cost follows the file's size, so a child process does it."""

from pathlib import Path

from tutti.convert.detect import is_artifact, read_model, refusing_damage
from tutti.convert.held_out import with_held_out
from tutti.convert.version import build_model
from tutti.errors import Code, TuttiError
from tutti.model import artifact
from tutti.model.model import Model
from tutti.schemas.models import ImportOptions
from tutti.services.dataset_file import DatasetFile
from tutti.settings import Limits


def read_model_file(
    source: Path | bytes, options: ImportOptions, held_out: DatasetFile | None, limits: Limits
) -> tuple[Model, bytes]:
    """Return the validated model in an artifact or another library's file, and its artifact."""
    data = source if isinstance(source, bytes) else source.read_bytes()
    if is_artifact(data):
        if options.classes or options.dataset or options.target:
            raise TuttiError(
                Code.INVALID_REQUEST,
                "An exported version has its own classes, target and scores. Leave out 'classes', "
                "'dataset' and 'target'.",
            )
        return artifact.load(data), data
    known = [column.name for column in held_out.dataset.columns] if held_out else []
    with refusing_damage():
        model = build_model(read_model(data), options.labels, options.target, known, limits)
        data = artifact.dump(model)
    # Loading validates what the file made, before any of the dataset's rows reach a kernel.
    model = artifact.load(data)
    if held_out is None:
        return model, data
    model = with_held_out(model, held_out.table(), held_out.digest)
    return model, artifact.dump(model)

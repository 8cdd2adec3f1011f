"""MATLAB files as libraries: plain variables, structs, and Eigenvector's DataSet objects.

SciPy opens them. SpectroChemPy's reader, which wraps it, drops text variables and classes, and those are the labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from specwatch_drivers.errors import ReadError
from specwatch_drivers.spectra import Floats, Mask, Origin, Spectra
from specwatch_drivers.tables.axes import is_axis, is_counter, is_even
from specwatch_drivers.tables.fields import Described, Fields, apply_fields, key_of
from specwatch_drivers.vocabulary import names_x_axis, x_unit_of, y_unit_of
from specwatch_models.library.entries import some_of

_MIN_POINTS = 8


@dataclass
class _Matrix:
    name: str
    values: Floats
    x: Floats | None = None
    x_title: str = ""
    column_names: list[str] = field(default_factory=list)
    row_fields: list[tuple[str, list[str]]] = field(default_factory=list)
    included: Mask | None = None


def read_matlab(path: Path, variable: str | None) -> Described:
    """The one matrix that has an x axis, or the one named. Whatever else has an item for each spectrum is a column."""
    from scipy.io import loadmat

    try:
        variables = dict(_flattened({k: v for k, v in loadmat(path).items() if not k.startswith("__")}))
        matrices = [_matrix(name, value) for name, value in variables.items() if _is_matrix(value)]
        vectors = {name: _texts(value) for name, value in variables.items() if _is_vector(value)}
    except NotImplementedError:
        raise ReadError("MATLAB's format 7.3 is not read: save the file with -v7") from None
    except Exception as error:  # SciPy has no one error for a damaged file
        raise ReadError(f"the MATLAB file is damaged, or of a structure that is not known ({error})") from None

    axes = {
        name: value.ravel().astype(float)
        for name, value in variables.items()
        if _is_vector(value) and _is_numeric(value)
    }
    candidates = [matrix for matrix in matrices if variable in (None, matrix.name) and _find_axis(matrix, axes)]
    if not candidates:
        raise ReadError(f"no matrix of spectra with an x axis was found among {some_of(variables, 20)}")
    if len(candidates) > 1:
        names = some_of(matrix.name for matrix in candidates)
        raise ReadError(f"it holds several sets of spectra ({names}): name one, as in {path.name}:{candidates[0].name}")
    return _described(candidates[0], matrices, vectors)


def _described(chosen: _Matrix, matrices: list[_Matrix], vectors: dict[str, list[str]]) -> Described:
    count = len(chosen.values)
    columns = [(name, cells) for name, cells in vectors.items() if len(cells) == count and name != chosen.x_title]
    for other in matrices:
        if other is not chosen and len(other.values) == count and len(other.column_names) == other.values.shape[1]:
            columns += zip(other.column_names, map(_texts, other.values.T), strict=True)
    columns += chosen.row_fields
    rows = np.arange(count) if chosen.included is None else np.flatnonzero(chosen.included)
    fields = Fields([(name, [cells[row] for row in rows]) for name, cells in columns], [f"row {r + 1}" for r in rows])
    stated = {key_of(name): cells[0] for name, cells in vectors.items() if len(cells) == 1}
    notes = (f"{count - rows.size} spectra that the data set excludes are left out.",) if rows.size < count else ()
    spectra = Spectra(
        np.asarray(chosen.x),
        chosen.values[rows],
        x_unit_of(stated.get("xunit", chosen.x_title)),
        y_unit_of(stated.get("yunit", chosen.name), letters=False),
        origin=Origin("MATLAB", proven_complete=True, assumptions=notes),
    )
    return Described(apply_fields(spectra, fields), fields)


def _find_axis(matrix: _Matrix, vectors: dict[str, Floats]) -> bool:
    """Give the matrix its axis, and turn it if the spectra lie in columns."""
    if matrix.x is not None:
        return is_axis(matrix.x)
    fitting = {
        name: x
        for name, x in vectors.items()
        if x.size in matrix.values.shape and x.size >= _MIN_POINTS and is_axis(x) and is_even(x) and not is_counter(x)
    }
    named = [name for name in fitting if names_x_axis(name)] or list(fitting)
    if len(named) != 1:
        return False
    matrix.x_title, matrix.x = named[0], fitting[named[0]]
    if matrix.values.shape[1] != matrix.x.size:
        matrix.values = matrix.values.T
    return True


def _flattened(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1 and not _is_data_set(value):
            yield from _flattened({key: value[key].item() for key in value.dtype.names})
        elif isinstance(value, np.ndarray):
            yield name, value


def _is_data_set(value: Any) -> bool:
    return {"data", "axisscale", "label"} <= set(value.dtype.names or ())


def _is_numeric(value: Any) -> bool:
    return value.dtype.kind in "fiub"


def _is_matrix(value: Any) -> bool:
    return _is_data_set(value) or (_is_numeric(value) and value.ndim == 2 and min(value.shape) > 1)


def _is_vector(value: Any) -> bool:
    return not value.dtype.names and value.size > 0 and value.size == max(value.shape)


def _texts(value: Any) -> list[str]:
    """A vector of numbers, a matrix of characters or a cell array, as cells of a table."""
    cells = []
    for item in np.ravel(value):
        if isinstance(item, np.ndarray):
            cells.append(" ".join(_texts(item)))
        elif isinstance(item, str):
            cells.append(item.strip())
        else:
            cells.append("" if np.isnan(item) else str(float(item)).removesuffix(".0"))
    return cells


def _matrix(name: str, value: Any) -> _Matrix:
    if not _is_data_set(value):
        return _Matrix(name, value.astype(float))
    parts = {key: value[key].item() for key in value.dtype.names}
    matrix = _Matrix(name, parts["data"].astype(float))
    count, points = matrix.values.shape
    for title, scale in _sets(parts["axisscale"], mode=1)[:1]:
        if scale.size == points:
            matrix.x_title, matrix.x = title, scale.ravel().astype(float)
    for _, labels in _sets(parts["label"], mode=1)[:1]:
        matrix.column_names = _texts(labels)

    rows = [(title or "name", _texts(labels)) for title, labels in _sets(parts["label"], mode=0)]
    rows += [(title, _texts(scale)) for title, scale in _sets(parts["axisscale"], mode=0)]
    for number, (title, classes) in enumerate(_sets(parts.get("class"), mode=0, empty_too=True)):
        lookups = parts.get("classlookup", np.empty((0, 0)))
        table = lookups[0, number] if lookups.size and number < lookups.shape[1] else ()
        # Class 0 stands for none.
        names = {"0": ""} | {_texts(key)[0]: " ".join(_texts(text)) for key, text in table if _texts(key) != ["0"]}
        rows.append((title or "label", [names.get(cell, cell) for cell in _texts(classes)]))
    matrix.row_fields = [(title, cells) for title, cells in rows if len(cells) == count]
    if "include" in parts and parts["include"].size:
        matrix.included = np.isin(np.arange(1, count + 1), parts["include"].flat[0])
    return matrix


def _sets(cells: Any, mode: int, empty_too: bool = False) -> list[tuple[str, Any]]:
    """A DataSet object keeps labels, axes and classes in cell arrays of (mode, values or title, set)."""
    if cells is None or not cells.size:
        return []
    values, titles = np.atleast_3d(cells)[mode]
    return [
        (" ".join(_texts(title)), each) for each, title in zip(values, titles, strict=True) if each.size or empty_too
    ]

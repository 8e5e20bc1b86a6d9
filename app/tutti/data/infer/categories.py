"""Inferring columns of words: booleans, categories, identifiers and free text."""

from collections import defaultdict

import polars as pl

from tutti.data.cells import Column, ColumnType
from tutti.data.cells.text import BOOLEAN_PAIRS, BOOLEAN_WORDS, fold, is_missing_level
from tutti.data.infer.identifiers import IDENTIFIER_NOTE, is_key_name
from tutti.data.infer.profile import SchemaContext
from tutti.data.infer.tags import find_tags
from tutti.data.series import normalize_dtype, null_where, read_series
from tutti.errors import counted, listed, quoted

_FEW_SPELLINGS = 20
_MIN_DISTINCT_TEXTS = 20
_MAX_MERGED_LEVELS = 100_000
_MAX_MARKER_BYTES = 8
_REGIONS = ["EU", "EMEA", "APAC", "LATAM", "ASIA", "Europe"]
_INTEGER = r"^(0|-?[1-9][0-9]{0,14})$"


def infer_boolean(
    cells: pl.Series, declared: bool, context: SchemaContext
) -> tuple[Column, pl.Series] | None:
    """Read a column as booleans, or return None if it does not fit and was not declared."""
    markers, spellings = context.options.markers, None
    if cells.dtype == pl.String:
        head = map(str.strip, cells.head(_FEW_SPELLINGS).drop_nulls())
        levels = (fold(word) for word in head if _is_level(word, context))
        if not declared and any(level not in BOOLEAN_WORDS for level in levels):
            return None
        written = _counts(cells, most=2 * _FEW_SPELLINGS)
        counts = dict.fromkeys(map(str.strip, written or ()))
        words = [word for word in counts if _is_level(word, context)]
        pair = _boolean_pair({fold(word) for word in words})
        if pair is None and not declared:
            return None
        if pair is not None and (pair != BOOLEAN_PAIRS[0] or context.raw.typed):
            commonest = {fold(word): word for word in reversed(words)}
            spellings = commonest.get(pair[0], pair[0]), commonest.get(pair[1], pair[1])
        if missing := [word for word in counts if word and word not in words]:
            context.notes.about(cells.name, f"{listed(missing)} is read as missing.")
    column = Column(name=cells.name, type="boolean", markers=markers, spellings=spellings)
    values = read_series(column, cells).values_or_raise(column)
    distinct = values.drop_nulls().n_unique()
    return column.with_changes(missing=values.null_count(), distinct=distinct), values


def _is_level(word: str, context: SchemaContext) -> bool:
    options = context.options
    missing = is_missing_level(word) and word not in options.literals
    return bool(word) and not missing and word not in options.markers


def _boolean_pair(words: set[str]) -> tuple[str, str] | None:
    """Return the words for false and true, if any. A lone F or N is more likely a level."""
    fitting = (pair for pair in BOOLEAN_PAIRS if words and words <= set(pair))
    return next((pair for pair in fitting if len(words) == 2 or pair in BOOLEAN_PAIRS[:2]), None)


def _counts(words: pl.Series, most: int) -> dict[str, int] | None:
    """Count each word, commonest first. Return None if there are more than `most`."""
    counted = words.drop_nulls().alias("word").value_counts()
    if counted.height > most:
        return None
    return dict(counted.sort("count", "word", descending=[True, False]).iter_rows())


def infer_category_or_text(
    cells: pl.Series, declared: ColumnType | None, context: SchemaContext
) -> tuple[Column, pl.Series]:
    """Read a column as tags, a category or text. The last two always fit."""
    name, markers = cells.name, context.options.markers
    # Most columns are clean, which their distinct cells show at a fraction of the cost.
    as_text = Column(name=name, type="text", markers=markers)
    written = normalize_dtype(cells).unique()
    levels = read_series(as_text, written).values
    clean = cells.dtype == pl.String and levels.equals(written)
    words = cells if clean else read_series(as_text, cells).values
    levels = (levels if clean else levels.unique()).drop_nulls()
    if missing := _missing_markers(levels, context):
        keep = f" If it is a level, send literal={missing[0]}."
        context.notes.about(name, f"{listed(missing)} is read as missing.{keep}")
        words = null_where(words, words.is_in(missing))
        levels = levels.filter(~levels.is_in(missing))
    filled, distinct = words.drop_nulls(), len(levels)
    tags, separator = (
        find_tags(levels, bool(declared)) if declared in (None, "tags") else (False, None)
    )
    if tags:
        context.notes.about(name, "read as sets of tags.")
        counts = {"missing": words.null_count(), "distinct": distinct}
        rules = {"type": "tags", "markers": (*markers, *missing), "separator": separator}
        return as_text.with_changes(**counts, **rules), words
    identifier = declared is None and _is_identifier(filled, distinct, context)
    text = declared == "text" or identifier or (declared is None and is_text(filled, distinct))
    if identifier:
        context.notes.about(name, IDENTIFIER_NOTE)
    elif not text and _has_variants(levels):
        words = _merge_variants(words, context)
        distinct = words.drop_nulls().n_unique()
    # A category that was written as numbers gives its labels back as numbers.
    as_numbers = declared == "category" and not (context.raw.typed and cells.dtype == pl.String)
    column = Column(
        name=name,
        type="text" if text else "category",
        missing=words.null_count(),
        distinct=distinct,
        identifier=identifier,
        whole=as_numbers and distinct > 0 and bool(filled.str.contains(_INTEGER).all()),
        markers=(*markers, *missing),
    )
    return column, words


def _missing_markers(levels: pl.Series, context: SchemaContext) -> list[str]:
    short = levels.filter(levels.str.len_bytes() <= _MAX_MARKER_BYTES)
    suspects = short.filter(short.str.contains(r"^[#nN?(<\\]")).sort()
    missing = [word for word in suspects if not _is_level(word, context)]
    if "NA" in missing and not context.raw.na_is_missing and _has_codes_like_na(levels):
        context.notes.about(
            levels.name, "'NA' is kept as a code. If it is missing, send missing=NA."
        )
        missing.remove("NA")
    return missing


def _has_codes_like_na(levels: pl.Series) -> bool:
    """Return whether NA may be a level: Namibia among countries, North America among regions."""
    others = levels.filter(levels != "NA")
    codes = others.str.contains("^[A-Z]{2}$").sum()
    return 2 * codes > len(others) or others.is_in(_REGIONS).any()


def _mean_words(filled: pl.Series) -> float:
    sample = filled.gather_every(len(filled) // 200 + 1).to_list()
    # Scripts without spaces have about one word to three characters.
    lengths = (max(len(text.split()), sum(c >= "\u3040" for c in text[:99]) / 3) for text in sample)
    return sum(lengths) / max(1, len(sample))


def _is_identifier(filled: pl.Series, distinct: int, context: SchemaContext) -> bool:
    """Return whether cells are single words that hardly repeat. A tiny table needs a key's name."""
    if filled.name == context.raw.row_names or is_key_name(filled.name):
        return distinct > 1 and distinct >= 0.95 * len(filled)
    many = distinct >= _MIN_DISTINCT_TEXTS and distinct >= 0.95 * len(filled)
    return many and _mean_words(filled) < 1.5


def is_text(filled: pl.Series, distinct: int) -> bool:
    """Return whether cells are better described by their words than as levels of a category."""
    if distinct >= max(_MIN_DISTINCT_TEXTS, 0.95 * len(filled)):
        return True
    if 2 * distinct > len(filled):
        return _mean_words(filled) >= (1.8 if distinct >= _MIN_DISTINCT_TEXTS else 5)
    return distinct > max(50, len(filled) // 20) and _mean_words(filled) >= 4


def _has_variants(levels: pl.Series) -> bool:
    return len(levels) <= _MAX_MERGED_LEVELS and len(set(map(fold, levels))) < len(levels)


def _merge_variants(words: pl.Series, context: SchemaContext) -> pl.Series:
    """Replace the variant spellings of each level with the commonest one."""
    counts = _counts(words, most=_MAX_MERGED_LEVELS) or {}
    spellings = defaultdict(list)
    for word in counts:
        spellings[fold(word)].append(word)
    groups = [group for group in spellings.values() if len(group) > 1]
    example = " and ".join(map(quoted, groups[0][:2]))
    if _case_has_meaning(groups, counts):
        context.notes.about(words.name, f"short codes such as {example} are kept apart.")
        return words
    main = {variant: group[0] for group in groups for variant in group[1:]}
    context.notes.about(
        words.name,
        f"levels that differ only in case, spaces or Unicode form, such as {example}, are one. "
        f"That changes {counted(sum(counts[variant] for variant in main), 'cell')}.",
    )
    return words.replace(main)


def _case_has_meaning(groups: list[list[str]], counts: dict[str, int]) -> bool:
    """Return whether variants are short and all common, as are the genotypes AA, Aa and aa."""
    if any(len(group[0]) > 2 or not group[0].isascii() for group in groups):
        return False
    usual, other = (sum(counts[group[i]] for group in groups) for i in (0, 1))
    return other >= max(5, usual // 3)

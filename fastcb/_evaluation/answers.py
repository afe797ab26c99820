"""What any report is made of: questions with their answers, as text or as a notebook's page."""

import html
import textwrap
from typing import Any, Literal, NamedTuple, TypeAlias

from fastcb._arguments import coerce
from fastcb._evaluation.estimate import Estimate
from fastcb._tables import NO_MATHEMATICS, as_html, as_text

Table: TypeAlias = dict[str, list[Any]]
SHOWN = 10  # rows of a table in print


class Section(NamedTuple):
    question: str
    answer: str
    cells: list[list[str]] | None = None


class Answers:
    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def _number(self, number: float, sign: str = "") -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        parts = []
        for question, answer, cells in self._sections():
            body = textwrap.fill(answer, 96) + (f"\n\n{as_text(cells)}" if cells else "")
            parts.append(f"{question}\n{textwrap.indent(body, '  ')}")
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [
            f"<h4>{question}</h4><p>{html.escape(answer)}</p>{as_html(cells) if cells else ''}"
            for question, answer, cells in self._sections()
        ]
        return f"<div {NO_MATHEMATICS}>{''.join(parts)}</div>"

    def _span(self, estimate: Estimate) -> str:
        sign = "+" if estimate.is_gain else ""
        value, low, high = (
            self._number(x, sign) for x in (estimate.value, estimate.low, estimate.high)
        )
        return f"{value} [{low}, {high}]"

    @staticmethod
    def _frame(table: Table, library: Literal["pandas", "polars"]) -> Any:
        import narwhals.stable.v2 as nw

        library = coerce("library", library, Literal["pandas", "polars"])
        columns = dict(table)
        for name in {"action", "column"} & columns.keys():
            if len(set(map(type, columns[name]))) > 1:  # a column has one type
                columns[name] = list(map(str, columns[name]))
        return nw.from_dict(columns, backend=library).to_native()


def verdict_on(gain: Estimate, better: str, worse: str) -> str | None:
    return better if gain.low > 0 else worse if gain.high < 0 else None

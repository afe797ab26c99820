"""Tables for a terminal or a notebook. The first row is the header, and every cell stays text."""

import html

# These classes keep a notebook from reading dollar signs as mathematics.
NO_MATHEMATICS = 'class="tex2jax_ignore mathjax_ignore"'


def printable(name: object) -> str:
    return text if (text := str(name)).isprintable() else repr(text)


def as_text(cells: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
        for name, *figures in cells
    )


def as_html(cells: list[list[str]], caption: str = "") -> str:
    rows = [
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
        for i, row in enumerate(cells)
        for tag in ["td" if i else "th"]
    ]
    title = caption and f"<caption>{html.escape(caption)}</caption>"
    return f"<table {NO_MATHEMATICS}>{title}{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

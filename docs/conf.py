"""Sphinx's settings: the manual and the API reference, as one site. `make docs` builds it."""

import fastcb

project = "fastcb"
release = fastcb.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = ["_templates"]

html_theme = "furo"
html_title = f"fastcb {release}"
html_show_copyright = False
myst_heading_anchors = 3

default_role = "py:obj"  # `Learner` in a docstring links to it
autodoc_typehints = "none"  # the docstrings give types and shapes
napoleon_google_docstring = False
# Types such as "array of shape (n, n_actions)" are prose, so Sphinx must not look them up.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
suppress_warnings = ["ref.footnote"]  # a docstring may list a paper without citing it

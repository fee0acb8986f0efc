"""What draws the papers' figures, installed as ``brian_dendmem.builtin_figures``.

Each module is one figure, named as the module with ``-`` for ``_``. Its docstring's first line
describes it, ``draw(sources)`` returns it, and ``NEEDS`` lists any of "recordings" and "networks"
that it cannot do without.
"""

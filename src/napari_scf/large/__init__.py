"""Images larger than memory, as dask graphs. Whichever scheduler is in force runs them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "gaps": ["LazyRepair", "close_gaps_by_parts"],
        "fields": ["solve_tiles"],
        "grey": ["lazy_grey"],
    },
)

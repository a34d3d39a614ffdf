"""Close the gaps in a mask of curves. `close_gaps` does it all; ``__init__.pyi`` lists its steps."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

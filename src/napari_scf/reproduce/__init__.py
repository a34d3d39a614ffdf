"""The figures and tables of Williams et al. (1999) and Hu (2003), computed again."""

import lazy_loader

# Lazy, so that listing the stimuli loads neither matplotlib nor numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

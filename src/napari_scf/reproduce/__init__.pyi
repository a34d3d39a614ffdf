from .report import reproduce as reproduce

from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .fibres import label_fibres as label_fibres
from .network import Measurements as Measurements
from .network import measure as measure
from .regions import label_regions as label_regions

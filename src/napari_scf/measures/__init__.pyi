from .network import Measurements as Measurements
from .network import measure as measure
from .regions import label_regions as label_regions

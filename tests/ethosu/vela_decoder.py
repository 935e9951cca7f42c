"""Run by Vela's Python: decodes each NAME.mlw that is given into NAME.npy, and prints how many
bytes Vela's encoder makes of the same weights. Its decoder exits the process on a bad stream."""

import sys
from pathlib import Path

import numpy as np

from ethosu import mlw_codec

for path in map(Path, sys.argv[1:]):
    weights = mlw_codec.decode(bytearray(path.read_bytes()))
    np.save(path.with_suffix(".npy"), np.array(weights, np.int16))
    print(len(mlw_codec.encode(weights)))

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from daskproto.schema.curves import LINEAR, Curve
from daskproto.schema.encoder import Dimension, Encoder, Number
from daskproto.solver.points import Points
from daskproto.table.chunk import Chunk
from daskproto.table.column import Column


@dataclass(frozen=True)
class Circle(Curve):
    monotone = False

    def forward(self, values):
        return [np.cos(values), np.sin(values)]

    def backward(self, dimensions):
        return np.arctan2(dimensions[1], dimensions[0])


def test_a_column_becomes_several_dimensions_and_comes_back():
    angles, sizes = np.array([0, 1, np.nan, -2]), np.array([5.0, 6, 7, 8])
    numbers = (
        Number(Column("angle", pa.float64()), Circle(), (Dimension(0.5, 2, 0), Dimension(0, 3, 0))),
        Number(Column("size", pa.float64()), LINEAR, (Dimension(6, 0.5, 0),)),
    )
    encoder = Encoder(numbers, (), (), folding=True)
    block = encoder.pack(Chunk({"angle": pa.array(angles), "size": pa.array(sizes)}, 4))
    working = Points.pick(block, np.arange(4)).numbers
    np.testing.assert_allclose(
        working.T, [2 * np.cos(angles) - 1, 3 * np.sin(angles), sizes / 2 - 3], rtol=1e-6
    )
    assert encoder.owners == ["angle", "angle", "size"]
    for number, values in zip(numbers, (angles, sizes), strict=True):
        np.testing.assert_allclose(
            number.decode(encoder.by_number(working)[number.column.name]), values, atol=1e-6
        )

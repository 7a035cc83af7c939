from typing import NamedTuple

import numpy as np
import pytest

from arena import ArenaError, Kernel


class Line(NamedTuple):
    slope: float
    offset: int


class Points(NamedTuple):
    x: np.ndarray
    y: np.ndarray


@Kernel
def draw_line(row, line, scale, points):
    points.y[row] = scale * (line.slope * points.x[row] + line.offset)


@pytest.mark.parametrize("run", [draw_line, draw_line.interpret], ids=["compiled", "interpreted"])
def test_named_tuples_reach_the_body_by_their_field_names(run):
    points = Points(x=np.arange(3, dtype=np.int8), y=np.zeros(3))
    run(3, Line(offset=1, slope=0.5), 2, points)
    assert points.y.tolist() == [2, 3, 4]


def test_tuples_with_the_same_fields_in_another_order_are_not_confused():
    class Swapped(NamedTuple):
        offset: float
        slope: int

    points = Points(x=np.arange(3, dtype=np.int8), y=np.zeros(3))
    draw_line(3, Line(0.5, 1), 2, points)
    draw_line(3, Swapped(0.5, 1), 2, points)
    assert points.y.tolist() == [1, 3, 5]


@pytest.mark.parametrize("line", [(0.5, 1), Line(0.5, Line(1, 2))])
def test_a_bare_or_nested_tuple_is_refused(line):
    with pytest.raises(ArenaError, match=r"Argument 1 of the kernel `draw_line`.*NamedTuple"):
        draw_line(1, line, 2, Points(np.zeros(1), np.zeros(1)))

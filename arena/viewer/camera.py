"""The camera, with which a spectator pans, zooms and follows one agent."""

import math
from dataclasses import dataclass, replace
from typing import Self

from arena.contracts.view import Point, Scene, View

MAX_ZOOM, FOLLOWING_ZOOM = 32.0, 3.0


@dataclass(frozen=True)
class Camera:
    """Which part of a view's picture is shown. By default it is the whole."""

    zoom: float = 1.0
    centre: Point | None = None  # in the view's units
    following: int | None = None  # a seat

    def aimed(self, view: View, scene: Scene) -> Self:
        """Return the camera moved to the seat that it follows, and kept within the picture."""
        spot = None if self.following is None else view.locate(scene, self.following)
        x, y = (
            min(max(float(at), side / 2 / self.zoom), side - side / 2 / self.zoom)
            for at, side in zip(spot or self.centre or (0, 0), view.size, strict=True)
        )
        return replace(self, centre=(x, y))

    def zoomed(self, factor: float, about: Point | None = None) -> Self:
        """Return the camera nearer by a factor, with the point `about` staying where it is."""
        zoom = min(max(self.zoom * factor, 1.0), MAX_ZOOM)
        if not (about and self.centre):
            return replace(self, zoom=zoom)
        x, y = (a + (c - a) * self.zoom / zoom for a, c in zip(about, self.centre, strict=True))
        return replace(self, zoom=zoom, centre=(x, y))

    def panned(self, start: Point, end: Point) -> Self:
        """Return the camera after the picture is dragged. It then follows nobody."""
        x, y = self.centre or (0, 0)
        return replace(self, centre=(x + start[0] - end[0], y + start[1] - end[1]), following=None)

    def following_nearest(self, view: View, scene: Scene, point: Point) -> Self:
        """Return the camera on the seat that is nearest to a point, if the view locates any."""
        spots = {seat: view.locate(scene, seat) for seat in range(len(view.game.spec.seats))}
        gaps = {seat: math.dist(spot, point) for seat, spot in spots.items() if spot}
        if not gaps:
            return self
        seat = min(gaps, key=gaps.__getitem__)
        return replace(self, zoom=max(self.zoom, FOLLOWING_ZOOM), following=seat)

"""Runs of ``inner-bound``."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LightSource
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import ConvexHull

from entrolab.data.vectors import read_weights
from entrolab.information.vectors import Array, entropy_vectors_of_weights
from entrolab.information.volume import cross_section
from entrolab.problems.figures import Picture, Run, Table, add_legend, new_figure
from entrolab.problems.inner_bound.result import TRANSFORM_LABELS, InnerBoundResult

PUBLISHED = {
    "Newton's method": 53.4815,
    "non-isomorphic supports": 57.8,
    "grid method": 62.4774,
    "generative CNN, exact": 66.1340,
    "generative CNN, estimated": 72.0437,
}
PUBLISHED_OUTER = 96.4682

_EARLIEST = 1e-2  # seconds, on a logarithmic axis

# The tetrahedron of the cross-section, apex first.
_NAMES = ("4·x1", "x2+x5", "2(x8+x9)", "x3+x4+x6+x7")
_CORNERS = np.array([[0, 0, 2**0.5], [-(0.75**0.5), -0.5, 0], [0.75**0.5, -0.5, 0], [0, 1, 0]])


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    """The volumes beside the published ones, their growth, and the best run's cross-section."""
    rows = [
        [f"published: {name}", "", f"{value:.4f}", "", "", ""] for name, value in PUBLISHED.items()
    ]
    for run in runs:
        for transform, volume in run.result["volumes"].items():
            points = str(run.result["points"])
            rows.append([run.name, TRANSFORM_LABELS[transform], *_figures(volume), points])
    rows += [[run.name, "outer bound", *_figures(run.result["outer"]), ""] for run in runs]
    rows.append(["published", "outer bound", f"{PUBLISHED_OUTER:.4f}", "", "", ""])
    header = ["source", "bound", "volume (%)", "99% low", "99% high", "points"]
    yield Table("volumes", "Share of the Ingleton-violating pyramid", header, rows)
    yield _volume_against_time(runs)
    yield _cross_section(max(runs, key=lambda run: run.result["volumes"]["all"]["value"]))


def plot(result: InnerBoundResult) -> Figure:
    with Run.of(result) as run:
        return _cross_section(run).figure


def published(run: Run) -> float:
    """The largest published inner bound, in percent of the pyramid."""
    return max(PUBLISHED.values())


def _figures(volume: dict[str, float]) -> list[str]:
    return [f"{volume[key]:.3f}" for key in ("value", "low", "high")]


def _volume_against_time(runs: list[Run]) -> Picture:
    figure = new_figure(10, 4)
    whole, close = figure.subplots(1, 2)
    with_metrics = [run for run in runs if run.metrics]
    for axes in (whole, close):
        for run in with_metrics:
            # A round measures the bound that the round before it left.
            seconds = run.metrics["seconds"].clip(_EARLIEST)
            volumes = np.r_[run.metrics["best"][1:], run.result["value"]]
            axes.plot(seconds, volumes, linewidth=1, marker=".", markevery=[-1], label=run.name)
        axes.set(xscale="log", xlabel="seconds", ylabel="volume (% of the pyramid)")
    add_legend(close)
    for name, value in [*PUBLISHED.items(), ("outer bound", PUBLISHED_OUTER)]:
        whole.axhline(value, color="0.5", linestyle=":", linewidth=1)
        place = whole.get_yaxis_transform()
        whole.text(0.99, value, name, transform=place, ha="right", va="bottom", size=8, color="0.3")
    best = max(run.result["value"] for run in runs)
    whole.set(title="beside the published bounds", ylim=(min(50, best - 5), 100))
    close.set(title="close up", ylim=(best - 1.8, best + 0.2))
    return Picture(
        "volume-against-time", "Volume against time, from each round's fresh samples", figure
    )


def _cross_section(run: Run) -> Picture:
    vectors = entropy_vectors_of_weights(read_weights(run.folder, {"pmfs": 5}))
    weights = np.concatenate([np.eye(4)[1:], cross_section(vectors)])
    places = weights @ _CORNERS
    hull = ConvexHull(places)
    faces = hull.simplices[hull.equations[:, 2] > 0]  # all but the base
    normals = np.cross(*(places[faces[:, i]] - places[faces[:, 0]] for i in (1, 2)))
    faces = np.where(normals[:, 2:] > 0, faces, faces[:, ::-1])  # anticlockwise, for the shading
    heights = weights[:, 0]

    figure = new_figure(10, 4.4)
    solid = figure.add_subplot(1, 2, 1, projection="3d", computed_zorder=False)
    _draw_solid(solid, places, faces, heights)
    _draw_plan(figure, figure.add_subplot(1, 2, 2, aspect="equal"), places, faces, heights)
    caption = f"The symmetric cross-section of {run.name}, in its tetrahedron and from above"
    return Picture("cross-section", caption, figure)


def _draw_solid(solid: Axes3D, places: Array, faces: Array, heights: Array) -> None:
    shades = colormaps["viridis"](heights[faces].mean(1) / heights.max())
    light = LightSource(200, 50)
    solid.add_collection3d(
        Poly3DCollection(
            places[faces],
            facecolors=shades,
            edgecolors=shades,
            linewidths=0.2,
            shade=True,
            lightsource=light,
        )
    )
    for edge in combinations(_CORNERS, 2):
        solid.plot(*np.transpose(edge), color="0.4", linewidth=0.8)
    for name, corner, drop in zip(_NAMES, _CORNERS, (-0.05, 0.14, 0.14, 0.14), strict=True):
        solid.text(*(corner * [1.1, 1.25, 1] - [0, 0, drop]), name, ha="center", size=9)
    solid.view_init(14, -30)
    solid.set_box_aspect((1, 1, 1), zoom=1.2)
    solid.set(xlim=(-0.87, 0.87), ylim=(-0.62, 1.12), zlim=(-0.3, 1.44))
    solid.set_axis_off()


def _draw_plan(figure: Figure, plan: Axes, places: Array, faces: Array, heights: Array) -> None:
    top = heights.max()
    mesh = Triangulation(places[:, 0], places[:, 1], faces)
    shown = plan.tricontourf(mesh, heights, np.linspace(0, top, 16))
    plan.plot(*_CORNERS[[1, 2, 3, 1], :2].T, color="0.4", linewidth=0.8)
    figure.colorbar(shown, shrink=0.7, format="%.2f", label=f"4·x1 / Z, at most {top:.5f}")
    for name, corner in zip(_NAMES[1:], _CORNERS[1:], strict=True):
        x, y = corner[:2] * [0.9, 1.12]
        plan.text(x, y, name, ha="center", va="center", size=9)
    plan.set_axis_off()

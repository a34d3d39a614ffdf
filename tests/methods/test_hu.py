"""The lattice walk of Hu (2003): its chances, and the three methods that follow it."""

import numpy as np
import pytest
from scipy import stats

import napari_scf as scf
from napari_scf.core.angles import plane_angles, to_angles, to_steps, turn
from napari_scf.reproduce.hu import THEORY
from napari_scf.solvers.grouping import group

POINTS = {"position_sd": 0, "angle_sd": 0}
PAIR = scf.Keypoints([[10, 3], [8, 17], [3, 9.5]], [20, 170, 270], ["end", "through", "sink"], [1, 2, 0.5])


def dense_matrix(method, size, sigma2):
    """M for 8 headings, state by state: turn, then move to the neighbour in the new heading."""
    turns, _ = method.chances(sigma2, 8)
    matrix = np.zeros((8, size, size) * 2)
    for new, row, col in np.ndindex(8, size, size):
        down, right = to_steps(45 * new).round().astype(int)
        if 0 <= row + down < size and 0 <= col + right < size:
            matrix[new, row + down, col + right, :, row, col] = turns[new]
    return matrix.reshape(8 * size**2, -1)


@pytest.mark.parametrize("method", [scf.Transition(1, 20), scf.Matrix(1, 20), scf.Matrix(1)], ids=repr)
@pytest.mark.parametrize("table", THEORY)
def test_tables_1_and_2(table, method):
    printed = np.array(THEORY[table])
    source = scf.Keypoints([1, 1], 0, "source")
    visits = scf.solve(source, printed.shape, method, 0.25, 10, 8, **POINTS).source.sum(0)
    assert (abs(visits / visits.max() - printed) <= np.maximum(0.01 * printed, 0.5e-4)).all()


@pytest.mark.parametrize("step", [0.51, 0.8, 1, 1.3066, 1.5])
def test_equations_3_and_4(step):
    straight = min(2 * np.arcsin(1 / (2 * step)), np.pi / 2)
    arcs = np.tile([straight, np.pi / 2 - straight], 4)
    edges = np.r_[0, arcs.cumsum()] - straight / 2 + 2 * np.pi * np.arange(-9, 10)[:, None]
    sd = np.sqrt(0.9 * max(step, 1))
    expected = [np.diff(stats.norm.cdf(edges, j * np.pi / 4, sd)).sum(0) for j in range(8)]
    np.testing.assert_allclose(scf.Transition(step).chances(0.9, 8)[0].T, expected, atol=1e-12)


def test_sixteen_headings_split_between_two_neighbours():
    moves = scf.Transition().chances(0.1, 16)[1]
    np.testing.assert_allclose(moves[0], [[0, 0, 0], [0, 0, 1], [0, 0, 0]], atol=1e-9)
    np.testing.assert_allclose(moves[1], [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]], atol=1e-9)
    np.testing.assert_allclose(moves[10], [[0, 0, 0], [0, 0, 0], [1, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("step", [0.5001, 0.7, 1.5, 1.6, 2.5, 4, 16])
def test_any_step_lands_on_its_ring_along_the_heading(step):
    moves = scf.Transition(step).chances(0.1, 32)[1]
    offsets = np.indices(moves.shape[1:]) - len(moves[0]) // 2
    np.testing.assert_allclose(moves.sum((1, 2)), 1)
    reached = np.hypot(*offsets)[moves.max(0) > 1e-9]
    assert reached.min() >= 1 and abs(reached - step).max() <= 0.71
    mean = np.tensordot(moves, offsets, ((1, 2), (1, 2)))
    assert abs(turn(plane_angles(32), to_angles(mean))).max() < (23 if step < 1 else 8)


@pytest.mark.parametrize("step", [0.6, 2, 5])
def test_other_steps_conserve_mass_and_keep_their_pace(step):
    source = scf.solve(
        scf.Keypoints([20, 10], 0, "source"), (41, 100), scf.Transition(step), 0.001, 10
    ).source
    assert source.sum() == pytest.approx(10, rel=0.01)
    length = max(step, 1)
    assert source.sum((0, 1)) @ np.arange(100) / 10 - 10 == pytest.approx(
        length / np.expm1(length / 10), rel=0.03
    )


@pytest.mark.parametrize(
    ("bending", "energy"),
    [
        ("gaussian", lambda psi: psi**2),
        ("inverse-cosine", lambda psi: 1 / (3 * np.cos(psi)) if abs(psi) < np.pi / 2 else np.inf),
        ("exponential-cosine", lambda psi: np.exp(-3 * np.cos(psi))),
        (abs, abs),
    ],
)
def test_equations_13_and_14(bending, energy):
    turns, _ = scf.Transition(bending=bending, alpha=0.7, beta=2, sharpness=3).chances(1, 8)
    lengths = np.tile([1, np.sqrt(2)], 4)
    chances = np.exp(-0.7 * lengths - [2 * energy(psi) for psi in np.radians(turn(45, plane_angles(8)))])
    np.testing.assert_allclose(turns[:, 1], chances / chances.sum(), atol=1e-8)


@pytest.mark.parametrize("bending", ["gaussian", "inverse-cosine", "exponential-cosine", abs])
def test_automatic_beta_gives_the_variance(bending):
    turns, _ = scf.Transition(step=2, bending=bending).chances(0.002, 36)
    assert turns[:, 18] @ np.radians(plane_angles(36) - 180) ** 2 == pytest.approx(0.004)


@pytest.mark.parametrize("bending", [lambda psi: 1, lambda psi: psi * np.nan, lambda psi: psi + np.inf])
def test_a_bad_bending_function_is_refused(bending):
    with pytest.raises(ValueError, match="bending"):
        scf.solve(PAIR, (16, 21), scf.Transition(bending=bending))


def test_a_one_sided_cost_bends_arriving_walks_the_same_way():
    left = scf.Transition(bending=lambda psi: (psi - 0.1) ** 2, beta=30)
    fields = scf.solve(scf.Keypoints([15, 15], 0, "through"), (31, 31), left, tau=3)
    for field, side in (fields.source, np.s_[:15, 16:]), (fields.sink, np.s_[:15, :15]):
        rightward = field[np.cos(np.radians(fields.angles)) > 0].sum(0)
        assert rightward[side].sum() > 1.3 * rightward[::-1][side].sum()


@pytest.mark.parametrize("options", [{}, {"steps": 5}, {"steps": 25}, {"step": 2.4, "alpha": 0.3}], ids=str)
def test_transition_equals_matrix(options):
    stepped, solved = (
        scf.solve(PAIR, (16, 21), kind(**options), 0.05, 12, 16) for kind in (scf.Transition, scf.Matrix)
    )
    for name in "source", "sink", "completion":
        expected = getattr(solved, name)
        np.testing.assert_allclose(getattr(stepped, name), expected, rtol=1e-4, atol=1e-5 * expected.max())


def test_steady_state_and_stability_against_dense_algebra():
    method, rho = scf.Matrix(step=1), np.exp(-1 / 10)
    matrix = rho * dense_matrix(method, 6, 0.6)
    expected = np.linalg.inv(np.eye(len(matrix)) - matrix)[:, 2 * 6 + 1] * 10 * (1 - rho)
    found = scf.solve(scf.Keypoints([2, 1], 0, "source"), (6, 6), method, 0.6, 10, 8, **POINTS).source
    np.testing.assert_allclose(found.ravel(), expected, rtol=1e-5, atol=1e-12)
    radius = abs(np.linalg.eigvals(matrix)).max()
    assert method.spectral_radius((6, 6), 0.6, 10, 8) == pytest.approx(radius, rel=1e-3)
    assert method.spectral_radius((6, 6), 0, 10, 8) == 0


def test_matrix_refuses_a_large_image_before_any_work():
    reports = []
    with pytest.raises(ValueError, match="transition"):
        scf.solve(PAIR, (256, 256), "matrix", progress=reports.append)
    assert not reports


@pytest.mark.parametrize("kind", [scf.Transition, scf.MonteCarlo])
def test_walkers_that_never_leave_are_reported(kind):
    options = {"lattice": True, "walks": 10} if kind is scf.MonteCarlo else {}
    to_and_fro = kind(bending=lambda psi: np.where(abs(psi) > 3, 0, np.inf), **options)
    with pytest.raises(ValueError, match="tau"):
        scf.solve(scf.Keypoints([2, 2], 0), (5, 5), to_and_fro, tau=1e12, orientations=8, **POINTS)


@pytest.mark.parametrize(("steps", "step"), [(None, 1), (6, 1), (None, 2.4)])
def test_lattice_walks_agree_within_their_sampling_error(steps, step):
    def sums(method):
        fields = scf.solve(PAIR, (16, 21), method, 0.05, 12, 16)
        return np.array([fields.source.sum(0), fields.sink.sum(0)])

    expected = sums(scf.Transition(step, steps))
    runs = np.array([sums(scf.MonteCarlo(step, steps, lattice=True, walks=6000, seed=n)) for n in range(16)])
    busy = expected > 0.02 * expected.max()
    scores = (runs.mean(0) - expected)[busy] / stats.sem(runs)[busy]
    assert abs(scores.mean()) < 0.5 and 0.8 < scores.std() < 1.4


def test_a_seed_repeats_its_walks():
    first, again, other = (
        scf.solve(PAIR, (16, 21), scf.MonteCarlo(walks=500, seed=seed)).completion for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_continuous_walks_refuse_the_lattice_s_energies():
    with pytest.raises(ValueError, match="lattice=True"):
        scf.MonteCarlo(bending="gaussian")


def test_grouping_sums_before_it_multiplies():
    pair = scf.Keypoints([[8, 1], [8, 18]], [45, 315], ["source", "sink"])
    fields = scf.solve(pair, (17, 20), "transition", 0.05, 10, 16, **POINTS)
    source, sink = (
        np.pad(field, ((0, 0), (0, 1), (0, 1))).reshape(16, 6, 3, 7, 3).sum((2, 4))
        for field in (fields.source, fields.sink)
    )
    grouped = group(fields)
    np.testing.assert_allclose(grouped.source, source, rtol=1e-5)
    np.testing.assert_allclose(grouped.completion, source * sink * 16 / (2 * np.pi), rtol=1e-4, atol=1e-25)


def test_grouping_brings_back_no_completion_on_the_spot():
    grouped = group(scf.solve(scf.Keypoints([10, 10], 0, "through"), (21, 21), "transition", 0.002, 10))
    assert grouped.completion.sum() < 1e-6 * (grouped.source * grouped.sink).sum()

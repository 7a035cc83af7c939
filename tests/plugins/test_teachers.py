"""Tasks that differ within a batch, the teachers that choose them, and how runs are judged."""

import numpy as np
import pytest

import arena
import arena_league
from arena import ArenaError, Lesson
from arena.formats.replay import Replay
from arena.play.classroom import Classroom, TaskSpace
from arena.play.replays import step_through
from arena.play.training import LiveContext
from arena_agents.ppo.agent import PPO
from arena_league.assessment.tasks import interval, lifelong, normalised
from arena_teachers import alp_gmm, fixed, plr, xland
from tests.league.runs import TAUGHT


def lesson(memory, seed=0, progress=0.0, play=None, earlier=(), dimensions=2):
    return Lesson(
        ordered=np.ones(dimensions, bool),
        memory=memory,
        generator=np.random.default_rng(seed),
        progress=progress,
        play=play,
        earlier=earlier,
    )


def test_level_replay_weighs_ranks_and_staleness():
    errors, ages = np.array([0.1, 0.9, 0.5]), np.array([3, 0, 1])
    assert plr.priorities(errors, ages, 1, 0) == pytest.approx(np.array([2, 6, 3]) / 11)
    assert plr.priorities(errors, ages, 1, 0.5) == pytest.approx([0.4659, 0.2727, 0.2614], abs=1e-4)


def test_generated_levels_lie_between_fixed_ones_and_stay_only_if_solved():
    teacher, memory = plr.LevelReplay(levels=2, generated=1), {}
    assert len(np.unique(teacher.propose(lesson(memory), 50), axis=0)) == 2
    tasks = teacher.propose(lesson(memory, progress=1), 200)
    shares = (tasks - memory["originals"][0]) / np.diff(memory["originals"], axis=0)
    assert shares[:, 0] == pytest.approx(shares[:, 1])
    teacher.observe(lesson(memory), tasks, 1.0 * (shares[:, 0] > 0.5), np.ones(200))
    kept = (memory["tasks"] - memory["originals"][0])[:, 0] / np.diff(memory["originals"][:, 0])
    assert ((kept > 0.5) | (kept == 0)).all()
    assert len(kept) > 20


def improving_in(corner, skill):
    """A pupil whose score near a corner is `skill`, and 0 elsewhere."""
    return lambda tasks, games=1, _=False: (
        (np.abs(tasks - corner).max(axis=1, keepdims=True) < 0.3) * np.full(games, skill)
    )


def taught_by_alp_gmm(corner, skills, earlier=()):
    teacher, memory = alp_gmm.AlpGmm(every=500), {}
    for turn, skill in enumerate(skills):
        pupil = improving_in(corner, skill)
        now = lesson(memory, turn, turn / 20, pupil, earlier)
        tasks = teacher.propose(now, 500)
        teacher.observe(now, tasks, pupil(tasks)[:, 0], np.zeros(500))
    return memory, (np.abs(tasks - corner).max(axis=1) < 0.3).mean()


@pytest.mark.slow
def test_alp_gmm_gathers_where_the_pupil_improves_and_follows_an_earlier_one_like_it():
    (low, share), (high, _) = (taught_by_alp_gmm(corner, [0.2, 0.4, 0.6, 0.8]) for corner in (0, 1))
    assert share > 0.4  # of an area of 0.09
    assert taught_by_alp_gmm(1, [0.2, 0.4, 0.6], [low, high])[0]["model"] == 1


def test_xlands_filter_refuses_trivial_and_impossible_tasks():
    def play(tasks, games, untrained):
        hardness = tasks[:, :1]
        return np.where(
            hardness < 0.3, 1, (hardness < 0.6) * (not untrained) * (np.arange(games) % 2)
        )

    tasks = xland.TaskFilter(exploration=0).propose(lesson({}, play=play), 500)
    assert 0.3 <= tasks[:, 0].min() < 0.32 < 0.58 < tasks[:, 0].max() < 0.6


def test_a_sequence_replays_only_the_past():
    tasks = fixed.Sequence(parts=3, replay=0.25).propose(lesson({}, progress=0.5), 4000)
    assert np.bincount((3 * tasks[:, 0]).astype(int)) / 4000 == pytest.approx(
        [0.25, 0.75], abs=0.03
    )


def test_lifelong_measures():
    found = lifelong(np.array([[10.0, 10], [80, 20], [60, 90]]))
    assert (found["forward_transfer"], found["backward_transfer"], found["maintenance"]) == (
        2,
        0.75,
        -20,
    )


def test_scores_are_normalised_by_what_a_mixture_is_sure_of():
    table = np.stack([np.eye(2) + 1, 10 * np.eye(2) + 10, np.zeros((2, 2))], axis=2)
    assert normalised(table) == pytest.approx(np.full((2, 2), 1 / 1.5))


def test_an_interval_resamples_tasks_although_the_runs_agree():
    low, high = interval(np.tile(np.arange(100) % 2, (5, 1)), seed=0)
    assert (low, high) == pytest.approx((0.402, 0.598), abs=0.015)


@pytest.mark.slow
def test_each_game_has_its_own_task_and_a_level_fixes_the_map():
    env = arena.make_env(arena.load_game("dungeon"), 4)
    env.set_tunables({"level": [7, 7, 8], "monsters": [3, 3, 5]})
    env.reset(0)
    rooms = [env.state(slot) for slot in range(4)]
    assert [np.count_nonzero(room.lairs[:, 0]) for room in rooms] == [3, 3, 5, 3]
    assert [np.array_equal(room.cells, rooms[0].cells) for room in rooms] == [
        True,
        True,
        False,
        True,
    ]
    for values, cause in (({"levl": [1]}, "'level'"), ({"level": [1], "goal": [0, 1]}, "as many")):
        with pytest.raises(ArenaError, match=cause):
            env.set_tunables(values)


@pytest.mark.slow
def test_a_teacher_hears_each_games_own_task_and_score():
    class Listener(fixed.Uniform):
        uses_errors = True

        def observe(self, lesson, tasks, scores, errors):
            heard.append(np.c_[tasks[:, 0], scores, errors])

    game, heard = arena.load_game("dungeon,distance=1,lava=0,monsters=0"), []
    learner = PPO(num_envs=256, width=8).learner(game, 0)
    classroom = Classroom(Listener(), TaskSpace(game, {"trials": (1, 2)}), {})
    context = LiveContext(
        game, "main", learner, {}, {("main",): 1}, steps=1, seed=0, classroom=classroom
    )
    for _ in range(8):
        context.collect(256 * 30)
    tasks, scores, errors = np.vstack(heard).T
    assert len(tasks) == sum(result.games for result in context.results())
    assert (set(scores[tasks < 0.5]), set(scores[tasks >= 0.5])) == ({0, 1}, {0, 0.5, 1})
    assert errors[scores == 1].mean() > 2 * errors[scores == 0].mean() > 0


@pytest.mark.slow
def test_a_taught_league_resumes_exactly_and_is_judged_and_drawn(cli, tmp_path):
    settings = TAUGHT | {"tasks.teacher": "plr", "schedule_rounds": 2}
    whole = arena_league.run("dungeon", out="whole", rounds=2, settings=settings)
    arena_league.run("dungeon", out="halves", rounds=1, settings=settings)
    arena_league.resume("halves", rounds=2)
    judged = cli.json(
        "tasks", "whole", "halves", "--count", "30", "--games", "2", "--save", "games"
    )
    first, second = judged["teachers"][0]["scores"]
    assert first == second
    assert min(judged["tasks"]["level"]) == 1_000_001
    replay = Replay.read(tmp_path / "games" / "game-3.replay")
    assert replay.tunables["distance"] == judged["tasks"]["distance"][2]
    assert len(list(step_through(arena.load_game("dungeon"), replay))) == 1 + len(replay.actions)
    assert "Where the teacher went" in arena_league.report("whole").read_text()

    later = {"tasks.teacher": "sequence", "tasks.earlier": ["whole"]}
    assert (
        arena_league.run("dungeon", out="later", rounds=2, settings=TAUGHT | later).steps
        == whole.steps
    )
    assert "maintenance" in cli("tasks", "later", "--count", "10").stdout


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        ({"space": {"lave": [0, 1]}}, "Did you mean 'lava'"),
        ({"space": {"lava": [0, 0.9]}}, "0.5"),
        ({"space": {"lava": [0.4, 0.1]}}, "lowest, highest"),
        ({"space": {"players": [1, 2]}}, "no such tunable"),
        ({"space": {"goal": [0, 2]}, "teacher": "plrr"}, "Did you mean 'plr'"),
    ],
)
def test_wrong_tasks_are_refused_by_their_key(tasks, cause, tmp_path):
    scenario = {"game": "dungeon", "method": "self_play", "agent": {"name": "ppo"}, "tasks": tasks}
    with pytest.raises(ArenaError, match=f"tasks.*{cause}"):
        arena_league.run(scenario, out=tmp_path / "run", rounds=1)

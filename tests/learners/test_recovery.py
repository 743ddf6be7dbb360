"""Every learner that chooses among arms comes back after an outage, and follows change."""

import numpy as np
import pytest
from msgspec.structs import replace

from regretless.learners.codec import is_finite
from regretless.learners.interface import NEW_ARM
from regretless_client.sim.production import PRODUCTION, latencies
from tests.learners.tables import (
    TableEpisode,
    adapted,
    build,
    changes,
    coins,
    import_round,
    noisy,
    play,
    reloaded,
    shares,
    trained,
    unanswered,
)
from tests.support import play as loop

BANDIT, CONTEXTUAL, BLEND, DUEL = "auto/bandit", "contextual/bandit", "auto/blend", "auto/duel"
FULL = "auto/full"
MONITORED = [BANDIT, CONTEXTUAL, "linear/bandit", "auto/slate", "auto/graph", "auto/switching"]
ERROR_RATES = np.array([0.05, 0.25, 0.3, 0.35, 0.4])
LATENCIES = np.array([200.0, 300.0, 330.0, 400.0, 420.0])


def waits(rounds, load=1.0, seed=1):
    means = np.broadcast_to(np.multiply.outer(load, LATENCIES), (rounds, len(LATENCIES)))
    return latencies(means, np.random.default_rng(seed)).losses


def in_batches(problem, table, eligible=lambda t: None):
    """Which arms were played in each round, when decisions are made 20 at a time."""
    episode = TableEpisode(problem, table, eligible, lambda t: None)
    loop.play(loop.ServicePlayer(problem, episode), episode, len(table), batch=20)
    return episode.played


@pytest.mark.parametrize("key", [*MONITORED, DUEL, BLEND, FULL])
@pytest.mark.parametrize("failure", ["errors", "timeouts"])
def test_the_best_arm_loses_its_traffic_in_an_outage_and_leads_again_after_it(key, failure):
    if key == BLEND:
        table = noisy([0.0] * 5, 3800, deviation=[0.3, 1, 1, 1, 2])
        table[1000:1800, 0] += 3 if failure == "errors" else 300
    else:
        table = coins(ERROR_RATES, 3800) if failure == "errors" else waits(3800)
        table[1000:1800, 0] = 1 if failure == "errors" else 5000
    first = in_batches(build(key, 5, unit=table.std()), table)[:, 0]
    assert first[700:1000].mean() > 0.6
    assert first[1400:1800].mean() < 0.2
    assert first[3500:].mean() > 0.6


@pytest.mark.parametrize("key", MONITORED)
def test_an_arm_regains_its_share_where_nothing_else_ever_fails(key):
    table = np.zeros((3800, 3))
    table[1000:1800, 0] = 1
    first = in_batches(build(key, 3), table)[:, 0]
    assert first[1400:1800].mean() < 0.15 < first[2800:].mean()


@pytest.mark.parametrize("timeouts", [1.0, 0.3])
def test_full_feedback_is_not_left_cautious_by_timeouts_that_came_late(timeouts):
    table = waits(2300)
    table[1000:1800, 0] += 5000 * coins([timeouts], 800)[:, 0]
    assert in_batches(build(FULL, 5), table)[2200:, 0].mean() > 0.9


def test_full_feedback_stays_cautious_when_spells_of_timeouts_keep_coming():
    table, problem = np.tile([0.0, 1.0], (6000, 1)), build(FULL, 2)
    is_down = np.arange(6000) % 300 >= 270
    table[is_down, 0] = 100
    first = in_batches(problem, table)[:, 0]
    assert first[is_down].mean() < 0.25


def test_an_arm_whose_clicks_stop_for_a_while_comes_back():
    table = -coins([0.3, 0.18, 0.15, 0.1], 4800)
    table[2000:2800, 0] = 0
    first = in_batches(build(BANDIT, 4), table)[:, 0]
    assert first[2500:2800].mean() < 0.3 < 0.7 < first[4400:].mean()


def test_a_model_is_probed_with_the_requests_that_it_used_to_win():
    topics = np.random.default_rng(0).integers(4, size=4000)
    table = coins(np.where(topics[:, None] == np.arange(4), 0.1, 0.7))
    table[1200:2000, 0] = 1
    played = play(
        build(CONTEXTUAL, 4), table, context=lambda t: {"topic": "abcd"[topics[t]]}
    ).played
    first = np.where(topics == 0, played[:, 0], np.nan)
    assert np.nanmean(first[1600:2000]) < 0.3 < 0.8 < np.nanmean(first[3500:])


@pytest.mark.parametrize("key", MONITORED)
def test_a_poor_arm_that_becomes_the_best_is_found(key):
    table = np.vstack(
        [noisy([0.2, 0.3, 0.4, 0.4], 1000, 0.3), noisy([0.2, 0.3, 0.4, -0.3], 2500, 0.3)]
    )
    assert play(build(key, 4), table).played[-300:, 3].mean() > 0.8


@pytest.mark.parametrize("key", MONITORED)
@pytest.mark.parametrize("case", ["burst", "wild first losses"])
def test_a_few_timeouts_do_no_lasting_harm(key, case):
    table = waits(2000)
    if case == "burst":
        table[500:520, 0] = 5000
    else:
        table[:2] = [[1e9], [3e9]]
    assert play(build(key, 5, unit=100.0), table).played[-300:, 0].mean() > 0.7


@pytest.mark.parametrize("timeouts", [0.05, 0.1, 0.25])
@pytest.mark.parametrize("seed", range(2))
def test_an_arm_that_timed_out_only_now_and_then_comes_back(timeouts, seed):
    table = waits(4200, seed=seed)
    table[1400:2200, 0] += 8000 * coins([timeouts], 800, seed)[:, 0]
    assert in_batches(build(BANDIT, 5, seed=seed), table)[3900:, 0].mean() > 0.8


@pytest.mark.parametrize("key", [CONTEXTUAL, "linear/bandit"])
def test_scattered_timeouts_are_not_blamed_on_the_context_or_the_features_for_good(key):
    table, topics = waits(4200), np.random.default_rng(0).integers(3, size=4200)
    table[1400:2200, 0] += 8000 * coins([0.1], 800)[:, 0]
    played = play(build(key, 5), table, context=lambda t: {"topic": "abc"[topics[t]]}).played
    assert played[3900:, 0].mean() > 0.8


def test_a_leader_that_came_back_and_was_then_overtaken_is_not_retried():
    table = noisy([0.2, 0.3, 0.4, 0.4], 3600, 0.3)
    table[600:900, 0] += 3
    table[1500:, 1] -= 0.6
    assert in_batches(problem := build(BANDIT, 4), table)[3000:, 1].mean() > 0.9
    assert problem.state.monitor.checkpoint.retried == 0


def test_an_arm_whose_first_requests_all_gave_errors_is_found():
    table = coins([0.02, 0.1, 0.12, 0.15], 2800)
    table[:800, 0] = 1
    assert in_batches(build(BANDIT, 4), table)[2500:, 0].mean() > 0.6


def test_an_arm_that_goes_on_timing_out_now_and_then_is_tried_ever_more_seldom():
    table = waits(7000)
    table[1000:, 0] += 8000 * coins([0.1], 6000)[:, 0]
    assert in_batches(build(BANDIT, 5), table)[3000:, 0].mean() < 0.1


@pytest.mark.parametrize("seed", [1004, 1014])
def test_an_arm_that_has_always_stalled_now_and_then_is_not_retried(seed):
    """On these seeds it leads at first and looks quiet. Retrying it would lose over 280,000."""
    assert loop.regret(PRODUCTION["stalls"], 20_000, seed) < 200_000


def test_a_duel_of_two_arms_notices_that_its_leader_has_failed():
    table = noisy([0.0, 1.0], 3800)
    table[3000:, 0] = 5
    assert in_batches(build(DUEL, 2), table)[3600:, 0].mean() < 0.2


def test_a_blend_gets_over_two_wild_first_errors():
    table = noisy([0.0] * 3, 400, deviation=[0.3, 1, 2])
    table[:2] = [[1e9], [-1e7]]
    assert play(build(BLEND, 3), table).played[-1, 0] > 0.75


def test_an_outage_is_told_from_a_daily_cycle():
    table = waits(9000, load=1 + 0.4 * np.sin(np.arange(9000) * 2 * np.pi / 2000))
    table[6300:6900, 0] = 2000
    first = in_batches(problem := build(BANDIT, 5), table)[:, 0]
    assert first[6400:6900].mean() < 0.1 < 0.9 < first[8000:].mean()
    assert changes(problem) == 2


def test_two_arms_may_fail_at_once():
    table = waits(3000)
    table[1000:1600, :2] = 5000
    played = in_batches(build(BANDIT, 5), table)
    assert played[1200:1600, :2].sum(axis=1).mean() < 0.1 < 0.9 < played[2600:, 0].mean()


@pytest.mark.parametrize("earlier", [1, 6])
def test_an_arm_comes_back_from_an_outage_just_like_earlier_ones_of_all_arms(earlier):
    table = waits(6500)
    for start in range(500, 500 + 400 * earlier, 400):
        table[start : start + 150] = 5000
    table[3500:4500, 0] = 5000
    first = in_batches(build(BANDIT, 5), table)[:, 0]
    assert first[4200:4500].mean() < 0.2 < 0.5 < first[6000:].mean()


@pytest.mark.parametrize("seed", range(6))
def test_one_outage_is_two_changes_whatever_the_draws(seed):
    table = waits(3600, seed=seed)[:, [0, 1, 3]]
    table[1000:1600, 0] = 5000
    assert in_batches(problem := build(BANDIT, 3, seed=seed), table)[3300:, 0].mean() > 0.8
    assert changes(problem) == 2


@pytest.mark.parametrize("before", ["nothing", "history", "upgrade"])
def test_an_outage_that_began_before_the_monitor_did_ends_too(before):
    problem, table = build(BANDIT, 5), waits(4000)
    if before == "history":
        for losses in waits(100, seed=2):
            for arm, loss in enumerate(losses.tolist()):
                import_round(problem, arm=str(arm), loss=loss)
    elif before == "upgrade":
        problem.state = replace(trained(problem, waits(2000, seed=2)).state, monitor=None)
    table[:800, 0] = 5000
    first = in_batches(problem, table)[:, 0]
    assert first[100:800].mean() < 0.1 < 0.8 < first[3500:].mean()


def test_the_leader_leads_soon_after_every_arm_has_timed_out():
    table = waits(2400)
    table[1500:1900] = 5000
    assert in_batches(problem := build(BANDIT, 5), table)[2100:, 0].mean() > 0.9
    assert changes(problem) == 0


def test_an_arm_that_flaps_is_avoided_while_it_is_down_and_leads_in_the_end():
    table, rounds = waits(5000), np.arange(5000)
    is_down = (rounds // 200 % 2 == 1) & (rounds > 1000) & (rounds < 3000)
    table[is_down, 0] = 5000
    first = in_batches(build(BANDIT, 5), table)[:, 0]
    assert first[is_down].mean() < 0.2 < 0.9 < first[4500:].mean()


def test_a_failed_arm_that_is_kept_out_until_it_is_mended_leads_again_at_once():
    table = waits(6400)
    table[1000:2000, 0] = 5000
    played = in_batches(build(BANDIT, 5), table, lambda t: range(1200 <= t < 6000, 5))
    assert played[6200:, 0].mean() > 0.8


def test_an_outage_is_found_while_the_best_arm_is_kept_out():
    table = waits(3600)
    table[1500:2100, 1] = 5000
    played = in_batches(build(BANDIT, 5), table, lambda t: range(t >= 500, 5))
    assert played[1700:2100, 1].mean() < 0.1 < 0.5 < played[3200:, 1].mean()


def test_the_only_eligible_arm_is_served_although_it_is_down():
    table = waits(600)
    table[500:, 0] = 5000
    problem = trained(build(BANDIT, 5), table)
    assert problem.state.down() == [0]
    assert shares(problem, eligible=[0]) == pytest.approx([1])


def test_a_trial_ends_although_one_arm_is_never_heard_from():
    problem = trained(build(BANDIT, 3), noisy([0.1, 0.4, 0.5], 300))
    for losses in noisy([1.1, 1.4, 1.5], 5000, seed=2):
        [(decision_id, fields)] = unanswered(problem, [losses], eligible=[0, 1])
        problem.answer(decision_id, fields)
    assert problem.state.monitor.trial is None
    assert shares(problem)[0] > 0.9


@pytest.mark.parametrize("key", MONITORED)
def test_nothing_is_forgotten_or_reported_when_all_arms_move_together(key):
    problem, level = build(key, 4), np.repeat([0.0, 1.0, 0.3], 500)[:, None]
    play(problem, noisy([0.1, 0.4, 0.5, 0.6], 1500) + level)
    assert changes(problem) == 0
    assert shares(problem)[0] > 0.9


@pytest.mark.parametrize("origin", [[2, 0], [1, 2], [0, 1, 2, NEW_ARM]])
@pytest.mark.parametrize("later", [[0.7, 0.8, 1.0, 1.0], [1.5, 0.2, 0.4, 0.6]], ids=["all", "one"])
def test_arms_may_change_in_the_middle_of_a_trial_or_an_outage(origin, later):
    problem, later = trained(build(BANDIT, 3), noisy([0.1, 0.2, 0.4], 500, 0.05)), np.array(later)
    for losses in noisy(later[:3], 30, 0.05):
        monitor = reloaded(problem).state.monitor
        if not (monitor.falls if later[0] > 1 else monitor.trial):
            play(problem, [losses])
    assert monitor.trial or monitor.falls
    changed = adapted(problem, build(BANDIT, len(origin)), origin)
    play(changed, noisy(later[origin], 400, 0.05))
    assert shares(changed).argmax() == later[origin].argmin()


def test_a_change_is_reported_with_the_time_at_which_it_began():
    problem, table, times = build(BANDIT, 3), noisy([0.1, 0.4, 0.5], 900), []
    table[500:, 0] += 1
    for losses in table:
        times.append(problem.work.time)
        play(problem, [losses])
    count, began = problem.learner.changes(problem.state)
    assert count == 1
    assert times[500] <= began <= times[503]


def test_two_changes_in_quick_succession_are_both_reported():
    table = noisy([0.1, 0.4, 0.7], 1200, 0.05)
    table[500:, 0] += 1
    table[580:, 1] += 1
    assert changes(trained(build(BANDIT, 3), table)) == 2


def test_a_rise_of_all_arms_that_lasts_is_not_ended_by_one_lucky_outcome():
    table = coins(np.repeat([[0.002, 0.02, 0.02], [0.9, 0.99, 0.99]], 1500, axis=0))
    problem = trained(build(BANDIT, 3), table)
    assert problem.state.monitor.budget.restarted == 0
    assert shares(problem)[0] > 0.8


def test_an_arm_that_slows_down_by_degrees_is_probed_when_it_has_lost_the_lead():
    means = np.tile([140.0, 250.0, 260.0, 300.0], (6000, 1))
    means[1500:3500, 0] = np.linspace(140, 700, 2000)
    for seed in range(4):
        table = latencies(means, np.random.default_rng(seed)).losses
        assert in_batches(build(BANDIT, 4, seed=seed), table)[5500:, 0].mean() > 0.8


def test_clicks_on_a_level_that_jumps_are_not_taken_for_wins_of_different_sizes():
    level = np.repeat([0.0, 0.875, 0.0, 0.875], [100, 150, 250, 500])
    state = trained(build(BANDIT, 4), coins(np.add.outer(level, [0, 0.1, 0.1, 0.1]))).state
    assert state.wins.counts.sum() > 10
    assert state.wins.probes(state.monitor.records, state.scale) is None


@pytest.mark.parametrize("arms", [5, 30])
def test_the_one_arm_that_stays_up_is_found_when_all_others_fail(arms):
    table = coins(np.linspace(0.05, 0.4, arms), 3200)
    table[1000:1800, :-1] = 1
    played = in_batches(build(BANDIT, arms), table)
    assert played[1500:1800, -1].mean() > 0.5 > played[2900:, -1].mean()


def test_many_arms_that_never_change_report_no_change():
    assert changes(trained(build(BANDIT, 300), coins(np.linspace(0.3, 0.7, 300), 6000))) == 0


def test_a_brief_burst_is_not_reported_as_a_change():
    table = noisy([0.1, 0.4, 0.5], 1500)
    table[500:510, 0] = 1.0
    assert changes(trained(build(BANDIT, 3), table)) == 0


def test_one_enormous_order_on_a_worse_arm_does_no_lasting_harm():
    problem = trained(build(BANDIT, 2), -20 * coins([0.1, 0.03], 3000))
    [(decision_id, _)] = unanswered(problem, [[0.0, 0.0]], eligible=[1])
    problem.answer(decision_id, {"loss": -1e7})
    assert play(problem, -20 * coins([0.1, 0.03], 5000, seed=2)).played[3000:, 0].mean() > 0.85


def test_an_arm_with_no_order_yet_keeps_a_share_but_one_with_no_click_does_not():
    wins = coins([0.1, 0.0], 1000)
    orders = wins * np.random.default_rng(0).lognormal(3, 0.8, wins.shape)
    played = [play(build(BANDIT, 2), -table).played[:, 1].sum() for table in (orders, wins)]
    assert played[0] > 250 > 2 * played[1]


@pytest.mark.slow
def test_rare_large_orders_are_found_more_often_than_not():
    tables = (PRODUCTION["jackpot"].draw(50_000, seed).losses for seed in range(8))
    assert np.mean([in_batches(build(BANDIT, 2), table)[:, 1].mean() for table in tables]) > 0.55


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("key", [*MONITORED, DUEL])
@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_changes_leaves_a_valid_plan_and_a_finite_state(key, seed):
    rng, problem = np.random.default_rng(seed), build(key, 4, seed=seed)
    means, unit = rng.random(4), 10.0 ** rng.choice([-300, -8, 0, 8])
    for _ in range(12):
        changed = rng.random(4) < rng.choice([0.3, 1.0])
        means = np.where(changed, rng.choice([0.0, 1.0, 50.0, -1e6]) + rng.random(4), means)
        table = unit * rng.normal(means, rng.choice([0.0, 0.1]), (rng.choice([5, 80, 200]), 4))
        eligible = np.sort(rng.permutation(4)[: rng.integers(2, 5)])
        play(problem, table, eligible=lambda t, arms=eligible: arms, delay=rng.choice([0, 3]))
        if rng.random() < 0.2:
            adapted(problem, problem, [0, 2, 3, NEW_ARM])
        plan = shares(reloaded(problem))
        assert is_finite(problem.state)
        assert 0 <= plan.min() <= plan.max() <= 1 + 1e-9
        assert plan.sum() == pytest.approx(problem.learner.setup.choose)

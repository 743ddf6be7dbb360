"""An experiment's verdict and a metric's limit, as the page shows them."""

from playwright.sync_api import expect

from tests.support.api import Problem


def test_the_winner_appears_when_it_is_known(visit, server):
    def outcome(number, decision):
        return {"loss": number % 2 + (decision["arm"] == "old"), "metrics": {"cost": 1.5}}

    problem = Problem(server.http)
    problem.create(["old", "<b>new"], experiment={}, metrics={"cost": {"at_most": 2}})
    tiles = visit(server.url, f"#{problem.name}", server.key).locator("#tiles .tile")
    winner = tiles.filter(has_text="Winner")
    expect(winner).to_contain_text("Not known yet")

    problem.play(outcome, 1000, step=100)
    expect(winner.locator(".value")).to_have_text("<b>new")
    expect(winner).to_contain_text("<b>new against old: -1")
    expect(tiles.filter(has_text="Mean cost")).to_contain_text("1.5Limit: at most 2")

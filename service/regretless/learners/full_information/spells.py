"""Spells of unusually large losses, such as one arm's timeouts.

With late feedback such a spell adds far more to the mixability gap than ordinary rounds ever do,
and would leave the learner cautious for thousands of rounds. So when it has ended, the gap goes
back to what it was. Spells that keep coming could make that lose every time. Unless the learner is
ahead of every single arm, it therefore first waits until it is half as old again as the last time.
"""

from regretless.learners.interface import State

LARGE = 4.0
"""Times the usual spread."""
SHORTEST = 100
"""The score that makes a spell. A round adds `LARGE_ROUND` if it is large, and else takes off 1."""
LARGE_ROUND = 10
MEMORY = 2000
SPACING = 1.5


class Spells(State, frozen=True):
    rounds: int
    """Those in which the arms' losses differed."""
    usual_spread: float
    score: int
    is_under_way: bool
    former_gap: float
    """From when the score was last 0."""
    last_undone: int
    """A count of rounds."""

    def after(self, spread: float, gap: float, is_ahead: bool) -> tuple["Spells", float]:
        """Also returns the mixability gap to go on with."""
        if not spread:
            return self, gap
        rounds, undone = self.rounds + 1, self.last_undone
        step = LARGE_ROUND if 0 < LARGE * self.usual_spread < spread else -1
        score = max(0, min(self.score + step, SHORTEST))
        if self.is_under_way and not score and (is_ahead or rounds > SPACING * undone):
            gap, undone = min(gap, self.former_gap or gap), rounds
        usual = self.usual_spread + (spread - self.usual_spread) / min(rounds, MEMORY)
        is_under_way = score == SHORTEST or (self.is_under_way and score > 0)
        former = self.former_gap if score else gap
        return Spells(rounds, usual, score, is_under_way, former, undone), gap


NO_SPELLS = Spells(0, 0.0, 0, False, 0.0, 0)

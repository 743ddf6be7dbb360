"""Following change, in one way for every learner that sees only some arms' outcomes.

A `Monitor` runs beside the learner. It keeps each arm's plain mean loss, and the odds that the arm
is now better than that mean says. Three things raise the odds:

- time, because any arm may improve unseen;
- a rise in the losses of an arm being played, because the others may not have risen with it;
- having fallen, because outages end.

Each arm is probed in proportion to its odds, and its outcomes then raise or lower them. Nothing
is forgotten on a suspicion. Only when some arm's odds are high does the monitor revise its means,
and the learner start again from them.

The words used here:

- An arm's *record* is its plain mean above the *level*, which all arms share.
- Its *challenge* is the case that it is better than its record, and the odds of that.
- A rise starts a *trial* of the *suspect*, the arm that rose: did it rise alone?
- An arm that did has a *fall*. If the fall is deep, the arm is *down*.

The constants were tuned together, on worlds drawn at random from the families of the scoreboard.
"""

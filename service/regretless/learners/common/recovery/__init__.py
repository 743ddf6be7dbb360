"""Following change, in one way for every learner that sees only some arms' outcomes.

A `Monitor` runs beside the learner. It keeps each arm's plain mean loss, and the odds that the arm
is now better than that mean says. Three things raise the odds:

- time, because any arm may improve unseen;
- a rise in the losses of an arm being played, because the others may not have risen with it;
- having fallen, because outages end.

Each arm is probed in proportion to its odds, and its outcomes then raise or lower them. Nothing
is forgotten on a suspicion. Only when some arm's odds are high does the monitor revise its means,
and the learner start again from them.

The constants were tuned together, on worlds drawn at random from the families of the scoreboard.
"""

"""The table of kinds: each pair of an action space and a feedback model that a problem can have.

Nothing else names a kind, apart from its own modules. A learner says which kind it is for.
"""

from msgspec import Struct

from regretless.core.action_spaces.held_arm import HeldArm
from regretless.core.action_spaces.interface import ActionSpace
from regretless.core.action_spaces.mixture import Mixture
from regretless.core.action_spaces.one_arm import OneArm
from regretless.core.action_spaces.pair import Pair
from regretless.core.action_spaces.point import PointInRanges
from regretless.core.action_spaces.slate import Slate
from regretless.core.errors import invalid_settings
from regretless.core.feedback_models.bandit import BanditFeedback
from regretless.core.feedback_models.forecast import ForecastFeedback
from regretless.core.feedback_models.full import FullFeedback
from regretless.core.feedback_models.gradient import GradientFeedback
from regretless.core.feedback_models.graph import GraphFeedback
from regretless.core.feedback_models.interface import FeedbackModel
from regretless.core.feedback_models.preference import PreferenceFeedback
from regretless.core.feedback_models.semi_bandit import SemiBanditFeedback
from regretless.core.feedback_models.trial import TrialFeedback
from regretless.core.problems.definition import Settings


class Kind(Struct, frozen=True, kw_only=True):
    name: str
    action_space: type[ActionSpace]
    feedback_model: type[FeedbackModel]
    feedback: str
    """The `feedback` setting that asks for it."""
    setting: str | None = None
    """Another setting that must be given too, where several kinds share a `feedback`.

    It is a number, which is fixed for a problem's life. 0 counts as not given.
    """
    learners_of: str | None = None
    """Another kind whose learners it uses, if it has none of its own."""

    # The rest are words for reports and the dashboard.
    title: str
    purpose: str
    setting_label: str = ""
    round: str = "decision"
    shares: str = "Traffic share"
    even_split: str = "an even split"
    how_to_read: str = ""

    @property
    def learner_kind(self) -> str:
        return self.learners_of or self.name

    @property
    def asked_by(self) -> str | None:
        """The setting that asks for it, besides `feedback`."""
        return self.setting or self.action_space.setting


KINDS = (
    Kind(
        name="bandit",
        action_space=OneArm,
        feedback_model=BanditFeedback,
        feedback="bandit",
        title="Bandit",
        purpose="Choose one arm, and see its outcome",
    ),
    Kind(
        name="full",
        action_space=OneArm,
        feedback_model=FullFeedback,
        feedback="full",
        title="Full feedback",
        purpose="Choose one arm, and see every arm's outcome",
        round="round",
    ),
    Kind(
        name="slate",
        action_space=Slate,
        feedback_model=SemiBanditFeedback,
        feedback="bandit",
        setting="choose",
        title="Slate",
        purpose="Show the best few of many",
        setting_label="Arms in each decision",
        round="slate",
        shares="Share of the slate's slots",
        even_split="a random slate",
        how_to_read="An arm's mean is for one slot, averaged over all. Gain and regret add up "
        "the slots, and the rivals are in random order, so a good order can make regret negative. "
        "They assume that an arm's outcome does not depend on its neighbours.",
    ),
    Kind(
        name="duel",
        action_space=Pair,
        feedback_model=PreferenceFeedback,
        feedback="duel",
        title="Duel",
        purpose="Compare two arms by preference",
        round="duel",
        shares="Share of the duels' sides",
        even_split="a random arm",
        how_to_read="A win rate is against the opponents that the service picked. A tie counts as "
        "half a win, and so does an arm's duel with itself.",
    ),
    Kind(
        name="graph",
        action_space=OneArm,
        feedback_model=GraphFeedback,
        feedback="graph",
        title="Graph",
        purpose="One outcome reveals others",
        how_to_read="An outcome is weighted by its chance of being seen, whichever arm "
        "revealed it.",
    ),
    Kind(
        name="switching",
        action_space=HeldArm,
        feedback_model=BanditFeedback,
        feedback="bandit",
        setting="switching_cost",
        title="Switching cost",
        purpose="Changing arm is costly",
        setting_label="Cost of a switch",
        how_to_read="Gain and regret leave out what switching cost.",
    ),
    Kind(
        name="blend",
        action_space=Mixture,
        feedback_model=ForecastFeedback,
        feedback="blend",
        title="Blend",
        purpose="Blend forecasts",
        round="forecast",
        shares="Weight in the blend",
        even_split="the plain mean",
        how_to_read="The even split is the plain mean of the predictions. Regret is negative when "
        "the blend beats every single forecaster.",
    ),
    Kind(
        name="parameters",
        action_space=PointInRanges,
        feedback_model=TrialFeedback,
        feedback="bandit",
        title="Parameters",
        purpose="Tune parameters over ranges",
        round="trial",
        how_to_read="An effect is the learner's estimate along one parameter, with the others as "
        "recommended. It and the recommendation are today's, whatever the report's range.",
    ),
    Kind(
        name="gradient",
        action_space=PointInRanges,
        feedback_model=GradientFeedback,
        feedback="gradient",
        title="Gradient",
        purpose="Tune parameters by their gradients",
        round="step",
        how_to_read="A slope is the mean of the recent gradients. It tends to 0, unless the best "
        "value is at an end of the range. The outcome is known only where feedback includes it.",
    ),
)

DEFAULT_FEEDBACK = KINDS[0].feedback
FEEDBACK_NAMES = tuple(dict.fromkeys(kind.feedback for kind in KINDS))
KIND_SETTINGS = tuple(kind.setting for kind in KINDS if kind.setting)
_BY_SETTINGS = {(kind.feedback, kind.asked_by): kind for kind in KINDS}
_ASKING = tuple(dict.fromkeys(kind.asked_by for kind in KINDS if kind.asked_by))


def kind_of(settings: Settings) -> Kind:
    given = [name for name in _ASKING if getattr(settings, name) is not None]
    if len(given) > 1:
        raise invalid_settings(f"{' and '.join(given)} do not combine: no learner here does both.")
    setting = given[0] if given else None
    if (settings.feedback, setting) not in _BY_SETTINGS:
        if setting is None:
            wanted = {kind.feedback: kind.asked_by for kind in KINDS}[settings.feedback]
            raise invalid_settings(f"{settings.feedback} feedback needs {wanted}, and not arms.")
        needed = " or ".join(kind.feedback for kind in KINDS if kind.asked_by == setting)
        raise invalid_settings(f"{setting} needs {needed} feedback, not {settings.feedback!r}.")
    return _BY_SETTINGS[settings.feedback, setting]

"""Every constant of the learner that was set by experiment. Each round logs them.

`python -m benchmarks.tuning` moves each up and down, on the data that is set aside for tuning.
"""

from dataclasses import dataclass

# Limits of policy, which no experiment moves.
FEWEST_DAYS = 5  # positive days that a rule or an item must catch
FEWEST_PATIENTS = 3  # from whom they must come
MOST_ITEMS = 15  # of a score, which must fit on a card


@dataclass(frozen=True)
class Tuning:
    """Lengths and evidence are in nats. A witness is a visit, or a patient in a plain table."""

    # Conditions
    plain_length: float = 0.5  # of saying that a condition is on today's value, or is an expert's
    derived_length: float = 1.5  # of saying that it is a trend, a term or a time after a drug
    own_evidence: float = 3.0  # alone, for a family to join a score, or a conjunction if its direction is a guess
    own_share: float = 0.2  # of the strongest family's, if that is less
    other_tail: float = 6.0  # evidence that the far end of a measure is alarming too
    beyond_measured: float = 3.0  # evidence that a cut says more than that the measure was taken
    most_meeting: float = 0.67  # the share of a sparse measure's values that may meet a cut
    exception_evidence: float = 2.0  # that a longer phrase takes the alarm out of a term
    longest_episode: float = 4.0  # days; more positives than that in one episode are separate witnesses

    # Conjunctions
    beam: int = 6
    passes: int = 2  # of optimisation
    brevity: float = 0.12  # the weight of description length against cost
    rule_evidence: float = 0.85  # the share of its length that a rule must save
    condition_evidence: float = 0.7  # the share of its length that each condition must save by itself
    at_least_length: float = 3.0  # of saying that not every condition is needed
    doubt: float = 1.5  # flattens the belief about a threshold, which was chosen on the same days
    usual_ratio: float = 10.0  # above this cost of a miss, its rules are a second start

    # Point scores
    gate: float = 2.0  # the evidence that the best condition may lack, for a score to be tried at all
    pool: int = 100  # families of conditions that a score chooses from
    cuts_in_pool: int = 10  # of each family
    straight: float = 0.75  # the share of the ridge model that boosted steps start from
    steps: int = 15
    step_size: float = 0.2
    step_ridge: float = 5.0
    blend: float = 0.85  # the weight of that model's risks, against the labels
    sharpness: float = 1.5  # the power that the odds are raised to, around the risk at which an alert pays
    ridge: float = 1.0  # on an item's weight
    item_evidence: float = 0.02  # the share of its length that an item must save
    item_share: float = 0.002  # and the share of all that the score explains
    alike: float = 0.85  # two items that share this much of their days would read as one, said twice
    most_points: int = 5  # of one item, or from one band to the next
    top_band: float = 2.0  # times that

    # The choice between them
    folds: int = 5
    unexplained: float = 2.0  # beside sharp rules, a score is tried if one more condition has this much evidence
    unexplained_share: float = 0.01  # and explains this share of what they leave
    margin: float = 1.5  # standard errors by which another form must beat the best before it
    sharp: float = 80.0  # the odds ratio from which conjunctions count as a syndrome
    few: float = 0.2  # if they fire on at most this many days for each other day
    same_alerts: float = 0.8  # the share of joint days from which a score only spells out the conjunctions
    proof: float = 1.5  # standard errors that a form must save, if no one condition stands out


TUNING = Tuning()

"""All that a tracker remembers, as records. This is also the schema of the state file.

Lengths in the view are in the units of the view, and are called spreads once they have been
divided by a cluster's standard deviation. Every array's length is fixed when a model is made.
"""

from typing import Annotated, Any, TypeAlias

from slayer_edge.core.settle import Settled

# Each name after `Any` is a size in `Memory`. An array's length is their product.
ByChannel: TypeAlias = Annotated[Any, float, "channels"]
CountByChannel: TypeAlias = Annotated[Any, int, "channels"]
ByDirection: TypeAlias = Annotated[Any, float, "directions"]
BySlot: TypeAlias = Annotated[Any, float, "slots"]
Matrix: TypeAlias = Annotated[Any, float, "directions", "channels"]

NOWHERE = -1  # in place of a cluster's slot

# The owners of clusters that belong to no class. Classes count from 1.
FORMING = -2  # a group that has too few samples yet
UNUSED = -1
UNNAMED = 0  # a group that no label has named


class View:
    """What calibration chose to look at. Only a blank node's lessons change it afterwards."""

    still: int  # 0, or one of the reasons below why drift may not be followed
    seeded: int  # clusters that calibration made, which are numbered first
    confused: int  # 1 if it mistakes classes for whole runs, and not only for noisy samples
    is_clear: int  # 1 if it has room for a second opinion, and needs none
    gate: float  # the squared distance past which a sample fits no cluster
    least_leave: float
    colour: float  # so many samples tell as much as one with independent noise
    origin: ByChannel  # subtracted from a reading,
    gain: ByChannel  # which is then multiplied by this to give a value
    axes: Matrix  # from values to a point in the view
    limit: ByChannel  # the lasting gap from a cluster, in its noises, past which a sample is odd
    least_noise: ByChannel
    role: CountByChannel  # one of the roles below
    patience: CountByChannel  # repeats after which the channel is stuck; 0 for never


OVERLAP = 1
ONE_CLASS = 2
LEVELS = 3  # the classes are ranges of one channel's level

RELIED_ON = 0
CONSTANT = 1
ALIKE = 2  # in every class, and steady
WANDERS = 3  # this and the role below may move as they like
TOTAL = 4


class Class:
    standing: int  # one of the standings below
    prior: float  # the chance that a fresh draw picks it
    belief: float  # its probability at the last sample
    share: float  # of recent answers
    unlabelled: float  # samples since its last label


VACANT = 0
FOUND = 1  # without labels, so the first label renames it
HEARSAY = 2  # a name that labels have not confirmed. It gives up its slot to a new one.
ESTABLISHED = 3
PUPIL = 4  # being calibrated on a device, so that labels add to its lesson


class Cluster:
    owner: int  # its class, or one of the owners above
    number: int  # never used twice, so that a person can point to a group
    moved: int  # 1 if it was last seen away from its proven place
    claimant: int  # the owner that it will go to, given enough votes
    votes: float  # recent samples for the claimant, less those for the owner
    samples: float  # that it has taken
    part: float  # of its class's samples
    clarity: float  # how sure its recent samples were, each taken on its own
    peak: float  # its density at the centre, times `part`
    size: float  # the mean of the variances in use
    doubt: float  # the Kalman covariance, in squared spreads: of position,
    coupling: float  # of position with velocity,
    velocity_doubt: float  # and of velocity
    count: float  # the weight of this mini-batch's samples
    centre: ByDirection
    velocity: ByDirection  # for each mini-batch
    own: ByDirection  # how far it has moved on its own, while it was not free
    proven: ByDirection  # the centre when two classes last agreed on the drift
    home: ByDirection  # the centre at calibration
    shape: ByDirection  # the variances at calibration, with room for drift
    scatter: ByDirection  # the variances of recent samples
    slope: ByDirection  # of each direction's residual on that of the direction before
    precision: ByDirection  # one over the variances in use, `doubt` included
    residuals: ByDirection  # the weighted sum of this mini-batch's
    usual: ByChannel  # its values lately,
    first: ByChannel  # and at calibration
    noise: ByChannel  # their standard deviation
    missed: ByChannel  # the drift that other clusters have shown since it was last seen


class Feature:
    """For the second opinion. Row 2j is channel j's level, and the next its restlessness."""

    bend: float  # a level is log(1 + bend * value), or the value itself if this is 0
    scale: float  # then multiplied by this, to spread by 1 within a class
    vote: float  # its weight, by how well it parts the classes
    value: float  # at the last sample
    mean: BySlot
    slope: BySlot  # of each cluster's discriminant


class Traits:
    """What teaching has shown a blank node of its channels, in the readings' own units."""

    kinds: int  # features for each channel of a window, the first its mean and the next its log RMS
    is_stale: int  # 1 if the model is older than these
    rows: float  # samples that count in the running means
    runs: float  # times that teaching went on to another class
    run: float  # samples since the last of those
    chance: float  # the trend's variance, over that of noise with no colour
    longest: CountByChannel  # repeats of one reading
    least: ByChannel  # the least spread to assume, which the export sets
    last: ByChannel  # reading
    quantum: ByChannel  # the least step from one reading to the next, or 0 if there was none
    moves: ByChannel  # steps,
    rise: ByChannel  # and those up less those down
    trend: ByChannel  # the mean of the run's last few readings, from the origin
    slow: ByChannel  # the variance of that about the class's level,
    quick: ByChannel  # that of readings about the trend,
    steps: ByChannel  # and that of their steps
    unrest: ByChannel  # the running mean of the steps' sizes
    weight: ByChannel  # for any function to work in
    noise: Annotated[Any, float, "slots", "channels"]  # of each class
    products: Annotated[Any, float, "pairs"]  # the covariances within the classes, as a triangle


class Unrest:
    """For a blank node's second opinion. Row 2j is of channel j's unrest, the next of its root."""

    mean: BySlot  # in each class


class Drift:
    """What the clusters share: their motion, and the evidence for going back."""

    doubt: float  # the Kalman variance of the shared position, in squared spreads
    loudness: float  # the variance of the noise, over that at calibration; at least 1
    misfit: float  # of recent samples to the centres,
    proven_misfit: float  # to the proven places,
    home_misfit: float  # and to the homes
    swapped: int  # 1 while `proven` holds the places that were given up for it
    drifting: int  # samples until the last proof, swap or label is too old to explain a move
    disputed: int  # 1 while the class on view is nearer to another's proven place, or too fast
    shown: ByChannel  # drift that the absent classes have not yet been given room for


class Stream:
    """How the stream has behaved lately."""

    follows: int  # 0 if the model is still or frozen, so that only labels change it
    fill: int  # samples in this mini-batch so far
    batches: int  # since the last density check
    top: int  # cluster slots from here on have never been used,
    class_top: int  # and class slots likewise
    numbered: int  # the last cluster number that was given out
    forming: int  # the slot of the group that is forming, or NOWHERE
    pupil: int  # the class of the last lesson, or NOWHERE; 0 if new names get no lessons
    held: int  # the label of the sample before
    streak: int  # how often it has agreed with the model while it was held
    stuck: int  # channels that are stuck
    leave: float  # the chance that a sample draws its class anew
    freedom: float  # from 0 while one class is on view at a time, to 1 while all are
    power: int  # the exponent in Student's density: the lower, the longer its tails
    alarm: float  # the share of the last few samples that were odd
    strain: float  # grows with the last few hundred that were odd, and lowers all confidence
    values: ByChannel  # the last sample
    distance: float  # the mean of the last few answers' distances from this cluster
    mean: ByDirection  # of the last few points
    deviation: ByChannel  # the mean gap of the last few samples from their clusters
    repeats: CountByChannel


class Answer:
    label: int
    cluster: int  # the likeliest of the named ones
    group: int  # the unnamed group that an odd sample is in, or NOWHERE
    odd: int  # 1 if the sample is unknown, or has left its cluster by a smaller step
    unknown: int
    changed: int  # 1 if this sample changed the settled state
    confidence: float
    distance: float  # from the nearest cluster of the label's class, in spreads


class Fit:
    """Scratch: how the current sample sits with one cluster."""

    distance: float  # squared, in its spreads
    likelihood: float  # times the cluster's part, and up to a factor that all share
    weight: float  # the probability that the sample is its
    shortlist: int  # the first rows list the clusters that lie near enough to matter


class Scratch:
    """Nothing here outlasts a step, so none of it is saved."""

    listed: int  # clusters on the shortlist. The others have no likelihood and no weight.
    point: ByDirection  # the current sample in the view
    work: ByDirection  # for any function that needs a point of its own


class Notice:
    """The last thing that happened which a person should hear of. A host clears it."""

    kind: int  # one of the kinds below, or 0
    cluster: int
    other: int  # a second class


RELABELLED = 1
JUMPED = 2
NEW_CLASS = 3
NEW_GROUP = 4
COLLISION = 5
LOST = 6
STUCK = 7
MOVED = 8
SCATTERED = 9


class Lookout:
    """For hosts: what a person has been told so far."""

    budget: int  # spent on label requests, in density checks
    adrift: int  # density checks in a row at which most samples were odd
    stuck: int  # channels


class Told:
    """For hosts: what a person has been told of one cluster."""

    number: int  # the cluster that this is about
    collided: int  # density checks until its last collision counts as over
    distance: float  # from its home, in spreads
    scatter: float  # the sum of its variances
    seen: float  # samples in `recent`
    recent: ByChannel  # the mean of its latest values: a measurement, which its centre is not


class Memory:
    channels: int
    directions: int
    slots: int  # for clusters, and for classes, UNNAMED included
    batch: int  # samples in a mini-batch
    senses: int  # features: two for each channel, or none if there is no second opinion
    blank: int  # 1 for a node that chooses its own view
    pairs: int  # of channels, each with itself too, if it is blank
    view: View
    drift: Drift
    stream: Stream
    answer: Answer
    settled: Settled
    notice: Notice
    classes: Annotated[list[Class], "slots"]
    clusters: Annotated[list[Cluster], "slots"]
    features: Annotated[list[Feature], "senses"]
    lessons: Annotated[list[Traits], "blank"]
    unrests: Annotated[list[Unrest], "blank", "senses"]
    scratch: Scratch
    fits: Annotated[list[Fit], "slots"]
    lookout: Lookout
    told: Annotated[list[Told], "slots"]


UNSAVED = ("scratch", "fits")
BLANK_ONLY = ("lessons", "unrests")
HOST_ONLY = ("lookout", "told")  # last in `Memory`, so that a board can leave them off

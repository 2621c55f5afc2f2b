"""The one set of defaults, for every stream. docs/method.md uses the same words.

Lengths are in spreads and times in samples. A value that ends in FREE takes the place of the one
before it as the stream earns freedom.
"""

# How long things are remembered
ALARM_MEMORY = 6.0  # that samples were unknown, to tell a spike from a new state
DEVIATION_MEMORY = 5.0  # how far samples are from their clusters, by channel
USUAL_MEMORY = 100.0  # where a cluster reads, in its own samples
NOISE_MEMORY = 400.0  # and with what noise
SHORT_MEMORY = 200.0  # how often the class changes, how clear samples are, and which places fit
SHAPE_MEMORY = 300.0  # the shape of a free cluster, in its own samples
LONG_MEMORY = 700.0  # how loud the noise is, and how many samples were unknown
SHARE_MEMORY = 2700.0  # how common each class is
PROOF_MEMORY = 4000.0  # that drift is under way, so that a class on the move is not wear

# Weighing a sample
TAILS = 10.0  # Student's degrees of freedom
TAILS_FREE = 70.0
LEAST_LEAVE = 0.002  # the least chance that a sample draws its class anew
FREE_FROM = 0.1  # the chance of that at which freedom starts,
FREE_AT = 0.3  # and at which it is complete
MOST_STRAIN = 0.2  # the share of unknown samples at which the stream has earned nothing
LEAST_SHARE = 0.004
STRAY_PULL = 0.3  # the most that an unknown sample counts for

# Drift. The first four are standard deviations of the change in one sample.
SHARED_DRIFT = 0.007
OWN_DRIFT = 0.0028
OWN_DRIFT_FREE = 0.0046
ACCELERATION = 3e-05  # of a free cluster
MOMENTUM = 3300.0  # samples for which a cluster that is not seen keeps its velocity
FASTEST_DRIFT = 0.005  # in one sample. Anything faster is followed, but may be a fault.
UNSEEN_DOUBT = 0.15  # of the squared distance that a cluster is carried while it is not seen
TETHER = 2000.0  # samples in which a class that is not free goes back to its place among the rest
CLEARLY_BETTER = 0.18  # the lower misfit for which it goes back to earlier places

# Gaps in one channel, in the cluster's own noise
ORDINARY = 3.0  # for one sample
STEP = 6.0  # past which a lasting one is unknown
NOISE_OVER_GAP = 1.25  # a Gaussian's standard deviation, over its mean absolute gap
ROOM = 3.0  # that an absent class gets, over the drift that it has missed
UNEVEN = 0.25  # of a jump of the whole sensor, by which one class may differ
MOST_ROOM = 30.0  # in values
ODD_PULL = 0.0
ODD_STRAIN = 0.5
ALL_VOTE = 0
HOLD2 = 0.35
SHRINK = 0.7
YOUNG = 200.0
AGREE_PULL = 1.0
LAG = 0.4
LEAVE_ODD = 1
PRESENT = 0.25
RIVAL = 6.0
HOLD = 0.6
ASIDE = 1.2
CARRY = 0.0
DEAD = 0.6
SETTLING = 60

# Shapes, as variances over those at calibration
LOUDEST = 5.0  # for all clusters together
THINNEST = 0.06  # for a free cluster
STRETCH = 1.5  # at which a free cluster splits

# Distances between clusters
TWINS = 0.7  # two of one class merge within this
SAME_PLACE = 1.2  # a cluster has not moved, or stands where another stood
APART = 3.0  # a group or a new name can be told from the classes

# Groups and labels
GROUP_SAMPLES = 30.0  # unknown samples in one place that make a group
LABEL_PULL = 0.7  # of the way to its sample, for a label that comes alone
LABEL_GAP = 12.0  # samples since a class's last label, for the next to count in full
VOTES_TO_RELABEL = 2.5
LONG_HOLD = 100.0  # samples of a held label that count as one more vote

# Pace
STRIDE = 4  # the slower checks look at one sample in so many
CHECK_EVERY = 5  # mini-batches between density checks

# Events
FIRST_DRIFT = 3.0  # the distance from home that is first reported
RECENT_MEMORY = 30.0  # samples that show where a cluster reads now
REQUEST_GAP = 50  # density checks between label requests,
REQUEST_BURST = 3  # after this many at once

LARGEST_READING = 1e30
LARGEST_VALUE = 1e6  # so that squares stay finite

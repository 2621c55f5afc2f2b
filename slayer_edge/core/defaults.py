"""The one set of defaults, for every stream.

Lengths are in spreads. Where there are two values, the first holds while one class is on view at
a time, the second while all are, and `freedom` blends them.
"""

# How a sample is weighed
TAILS = 8.0  # Student's degrees of freedom
TAILS_FREE = 60.0
LEAST_LEAVE = 0.002  # the least chance that a sample draws its class anew
LEAVE_MEMORY = 200.0  # samples
FREE_FROM = 0.2
FREE_AT = 0.5  # and at which it is complete
SHARE_MEMORY = 1000.0  # samples
LEAST_SHARE = 0.0084

# Confidence
CLARITY_MEMORY = 200.0  # samples of a cluster
STRAIN_MEMORY = 600.0  # samples
ALARM_MEMORY = 6.0  # samples

# Drift, as the standard deviation of its change in one sample
SHARED_DRIFT = 0.006
SHARED_DRIFT_FREE = 0.02
OWN_DRIFT = 0.003
OWN_DRIFT_FREE = 0.0035
ACCELERATION = 0.00003  # of a free cluster
MOMENTUM = 4200.0  # samples for which a velocity lasts
FASTEST_DRIFT = 0.01  # of a sample. Anything faster is a change of state.
UNSEEN_DOUBT = 0.2  # of the distance that a cluster is carried while it is not seen
TETHER = 1000.0  # samples in which a class that is not free goes back to its place among the others
MOST_DOUBT = 1.0
SHAPE_MEMORY = 60.0  # samples of a cluster
LEFTOVER_MEMORY = 40.0  # samples
STRIDE = 4  # the slower checks look at one sample in so many
X_STRAY = 0.3
X_STRANGE = 0.3
LOUDEST = 5.0
LOUDNESS_MEMORY = 700.0
X_LSHARED = 0.2
X_AGREE = 1.0
X_FITS = 0.5
X_DOUBTSEEN = 0.035

# Going back
MISFIT_MEMORY = 100.0  # samples
CLEARLY_BETTER = 0.15  # in log likelihood for each sample
SAME_PLACE = 1.2
PROOF = 1.2  # the drift that two classes must show

# Groups and the density check
CHECK_EVERY = 5  # mini-batches
GROUP_SAMPLES = 30.0  # misfits in one place that make a group
STRETCH = 1.6  # the growth in variance that splits a free cluster
TWINS = 1.2  # clusters of one class merge within this distance

# Labels
LABEL_PULL = 0.7  # of the way to its sample, for a label that comes alone
LABEL_GAP = 12.0  # samples since a class's last label, for the next to count in full
VOTES_TO_RELABEL = 2.5
LONG_HOLD = 100.0  # samples of a held label that count as one more label

# Events, with times in density checks
FIRST_DRIFT = 3.0
RECENT_MEMORY = 30.0  # samples
REQUEST_GAP = 50
REQUEST_BURST = 3

LARGEST_READING = 1e30
X_LOWN = 0.6

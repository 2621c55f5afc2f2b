"""What the paper leaves open. docs/paper-method.md gives the reason for each value."""

BATCH_SIZE = 300  # unless the user gives one
MINI_BATCHES = 3  # M
SMALLEST_BATCH = 20
EPSILON = 0.5  # change in log density, for each channel, that resets the forgetting factors
FORGETTING = 0.02  # the constant of equation 3, in spreads
MOST_MEMORY = 0.9  # the largest forgetting factor; at 1 a centroid would never move again

# The elbow: the share of the within-cluster variation that a cluster must explain...
WORTH_ADDING = 0.35
WORTH_KEEPING = 0.15
PURER = 0.02  # ...or, at the start, the share of the labelled samples that it must put right
CLUSTERS_PER_CLASS = 4  # on average, at most, with room for one class more
ITERATIONS = 20  # of K-means, at most

# The Kalman filter, in spreads and mini-batches.
ACCELERATION_NOISE = 1e-4
FIRST_COVARIANCE = (1.0, 0.0, 0.1)  # of position, of both, of velocity

VOTE_MEMORY = 0.98  # what is left of a cluster's votes after each new label
UNKNOWN_RADII = 1.5  # a sample this far from its nearest cluster fits no class
FARTHEST = 1e6  # spreads; readings are clipped there, so that float32 state stays finite

# The integers in `ints`: clusters in use, rows of the batch so far, and whether the last changed.
SIZE, FILL, CHANGED = range(3)

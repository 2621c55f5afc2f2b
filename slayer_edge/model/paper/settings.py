"""What the paper leaves open, chosen by the results on its streams.

- Units are each channel's spread within a class at calibration, so no sensor's units matter.
- M: the shortest streams have batches of 152. With 5 mini-batches, the centroids of 2CHT and 5CVT
  are noisy enough to lose classes.
- Density is compared as log Q - D log R, since R^D overflows and a difference of densities has
  units. EPSILON asks a radius to change by about 65%, as R is a maximum and so noisy. Half or
  twice that hardly changes the results.
- Equation 3 is FORGETTING / mean step. Memory makes a centroid lag, and the filter smooths already.
- The filter has constant velocity, one step a mini-batch, position noise a third of the velocity's
  and measurement noise 1 / N. With a third of this noise, 5CVT's turns are lost. It forecasts the
  middle of the next batch, as one centroid must serve all of it.
- K-means starts from the forecast, so it is deterministic and clusters keep their identity.
- The elbow: splitting a round cluster in two channels explains 32% of it. The gap between the two
  thresholds stops the count from flickering.
- The first clusters start from the class means. Without PURER, the elbow misses clusters of
  FG_2C_2D and 1CSurr. If a class is then the majority of no cluster, each class gets its mean.
"""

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

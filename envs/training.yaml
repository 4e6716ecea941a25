# The interpreter for training.txt, whose last wheels are for Python 3.12. ortsmith's own may be newer.
dependencies:
  - python=3.11

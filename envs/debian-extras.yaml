# What Debian's source packages lack. Its Eigen 3.4.0 cannot propagate NaN in Min and Max.
dependencies:
  - eigen=5.0.1
  - libboost-headers=1.91
  - libprotobuf=3.21.12

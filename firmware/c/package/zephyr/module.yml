name: lenc
build:
  cmake: zephyr

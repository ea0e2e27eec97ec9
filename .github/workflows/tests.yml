name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  current:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install what the tests of video need
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends libosmesa6 libgl1 libgl1-mesa-dri xvfb xauth
      - run: make install lint
      - run: make test test-slow TESTS=--durations=20

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: make image
      - run: docker run --rm --init --shm-size=1g baselines_imit:legacy make test-legacy TESTS=--durations=20

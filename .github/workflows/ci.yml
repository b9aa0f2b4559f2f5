name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # The tests use Debian's builds of WordPress, Chromium and Firefox.
    container:
      image: python:3.11-bookworm
      options: --init --shm-size 1g
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

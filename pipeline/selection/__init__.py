"""Choose the threads and comments that are trained on, analysed and published. See docs/selecting.md."""

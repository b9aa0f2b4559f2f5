"""Choose the threads and posts that are trained on, analysed and published."""

"""The features of posts, of pairs of posts and of the predicted tree."""

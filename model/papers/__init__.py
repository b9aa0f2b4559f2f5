"""Implement the methods of Balali et al. (2014) and Aumayr et al. (2011), and their baselines."""

"""Training of the cascade: data, augmentation, optimisation and calibration."""

"""From labelled bags to a model: folds, fitting, selection and calibration."""
